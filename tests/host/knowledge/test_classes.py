import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import check_estimator

from cocgp import SymbolicClassifier
from cocgp.export import TARGETS


def test_a_target_of_labels_is_classified_saved_and_exported(cocgp):
    iris = load_iris(as_frame=True)
    names = iris.target_names[iris.target].tolist()
    iris.data.assign(species=names).to_csv("data.csv", index=False)
    fit = "fit data.csv --target species --generations 2000 --out m.json"
    assert "\nAccuracy = 0.9" in cocgp(fit, "--report", "r.html").out
    facts = cocgp(fit, "--resume", "--json").json
    predicted = cocgp("predict m.json data.csv --json").json
    assert np.mean(np.equal(predicted["predictions"], names)) == facts["accuracy"] > 0.95
    assert np.sum(predicted["probabilities"], axis=1) == pytest.approx(1)
    assert cocgp("predict m.json data.csv").out.splitlines()[1].endswith(",setosa")

    indices = [facts["classes"].index(name) for name in predicted["predictions"]]
    sources = {to: cocgp(f"export m.json --to {to} --json").json["text"] for to in TARGETS}
    exec(sources["python"], module := {})
    assert module["formula"](*iris.data.to_numpy().T).tolist() == indices
    rows = ",".join("{" + ",".join(map(str, row)) + "}" for row in iris.data.to_numpy())
    main = f"double X[][4] = {{{rows}}};\nint main() {{ for (int r = 0; r < 150; r++) "
    Path("m.c").write_text(
        f'#include <stdio.h>\n{sources["c"]}{main}printf("%g ", formula(X[r])); }}'
    )
    subprocess.run(["cc", "m.c", "-lm"], check=True)
    assert [*map(int, subprocess.check_output(["./a.out"]).split())] == indices
    assert "not of classes" in cocgp("fit data.csv --target species --positive").refusal


def test_a_curved_boundary_and_its_probabilities_are_found():
    rng = np.random.default_rng(0)
    X, fresh = rng.normal(size=(2, 500, 3))
    y = np.where(rng.random(500) < 1 / (1 + np.exp(-4 * X[:, 0] * X[:, 1])), "yes", "no")
    model = SymbolicClassifier(max_generations=15_000).fit(X, y)
    chances = 1 / (1 + np.exp(-4 * fresh[:, 0] * fresh[:, 1]))
    assert np.abs(model.predict_proba(fresh)[:, 1] - chances).mean() < 0.04


def test_scikit_learns_checks():
    sampled = {"check_sample_weight_equivalence_on_dense_data": "the search samples rows"}
    check_estimator(SymbolicClassifier(max_generations=50), expected_failed_checks=sampled)
