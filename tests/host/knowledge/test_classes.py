import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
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


RNG = np.random.default_rng(0)
DOSES = pd.DataFrame({"dose": RNG.uniform(0, 10, 400), "age": RNG.uniform(1, 2, 400)})
DOSES["sex"] = RNG.choice(["f", "m"], 400)
ODDS = np.exp(1.5 * (DOSES.dose - np.where(DOSES.sex == "f", 4, 6)) + 2 * (DOSES.age - 1.5))
DIES = RNG.random(400) < ODDS / (1 + ODDS)


def test_a_template_gives_the_odds_of_plain_logistic_regression():
    model = SymbolicClassifier(template="k*(dose - half)").fit(X := DOSES[["dose"]], DIES)
    peer = LogisticRegression(C=np.inf, tol=1e-9).fit(X, DIES)
    assert model.predict_proba(X) == pytest.approx(peer.predict_proba(X), abs=2e-3)
    table, variances = np.c_[X, np.ones(400)], peer.predict_proba(X).prod(axis=1)
    error = np.linalg.inv(table.T * variances @ table)[0, 0] ** 0.5
    assert model.constants_[0].error == pytest.approx(error, 0.01)


def test_each_of_several_classes_has_its_own_constants():
    X, y = RNG.normal(size=(300, 2)), RNG.integers(3, size=300)
    X[:, 0] += y
    model = SymbolicClassifier(template="a*x0 + b*x1 + c").fit(X, y)
    peer = LogisticRegression(C=np.inf, tol=1e-9).fit(X, y)
    assert model.predict_proba(X) == pytest.approx(peer.predict_proba(X), abs=2e-3)
    assert [each.name for each in model.constants_[2:4]] == ["c_1", "a_2"]
    assert SymbolicClassifier(template="x0 - 1").fit(X, X[:, 0] > 1).score(X, X[:, 0] > 1) == 1
    with pytest.raises(ValueError, match="two classes"):
        SymbolicClassifier(increasing="x0").fit(X, y)


@pytest.mark.parametrize("template", [None, "f(dose) + b*age + c"])
def test_groups_and_a_shape_apply_to_classes(template):
    model = SymbolicClassifier(max_generations=1000, decreasing="age", template=template)
    grid = pd.DataFrame({"dose": 5, "age": [1, 2, 1, 1], "sex": [*"ffm", "new"]})
    with pytest.warns(UserWarning, match="never saw: 'new'"):
        young, old, male, unseen = model.fit(DOSES, DIES).predict_proba(grid)[:, 1]
    assert old <= young and male < 0.3 and young > 0.7 and unseen == 0.5


def test_units_find_the_group_that_divides_the_classes():
    X = np.exp(RNG.uniform(-1, 1, (150, 4)))
    y = X[:, 0] * X[:, 1] * X[:, 2] / X[:, 3] * RNG.normal(1, 0.1, 150) > 1
    units = "x0=kg/m^3, x1=m/s, x2=m, x3=Pa*s"
    assert "x0*x1*x2/x3" in SymbolicClassifier(max_generations=300, units=units).fit(X, y).formula_


def test_a_start_gives_its_terms_to_the_scores():
    X = RNG.uniform(0, 3, (300, 2))
    model = SymbolicClassifier(max_generations=1, start="sin(9*x0*x1)")
    assert model.fit(X, y := np.sin(9 * X[:, 0] * X[:, 1]) > 0.2).score(X, y) > 0.97


def test_scikit_learns_checks():
    sampled = {"check_sample_weight_equivalence_on_dense_data": "the search samples rows"}
    check_estimator(SymbolicClassifier(max_generations=50), expected_failed_checks=sampled)


def test_numbers_may_be_labels(cocgp, write_table):
    x = np.linspace(0, 3, 60, endpoint=False)
    write_table({"x": x, "grade": 5 * np.floor(x)})
    facts = cocgp("fit data.csv --classify --generations 400 --out m.json --json").json
    assert facts["classes"] == ["0", "5", "10"] and facts["accuracy"] > 0.9
    assert cocgp("predict m.json data.csv").out.splitlines()[-1].endswith(",10")


def test_overlapping_noughts_and_ones_are_no_exact_step(cocgp, write_table):
    x = np.linspace(-3, 3, 200)
    write_table({"x": x, "y": 1.0 * (x + np.random.default_rng(0).normal(0, 0.3, 200) > 0)})
    ran = cocgp("fit data.csv --generations 3000 --json")
    assert not ran.json["outliers"] and not ran.json["solved"] and "--classify" in ran.err


def test_columns_that_a_found_term_makes_useless_are_dropped():
    rng = np.random.default_rng(0)
    X = rng.uniform([0, 20, -1, -1], [10, 90, 1, 1], (300, 4))
    y = X[:, 0] * X[:, 1] + rng.normal(0, 30, 300) > 280
    model = SymbolicClassifier(max_generations=400, start="x0*x1").fit(X, y)
    assert "x0*x1" in model.formula_ and model.front_[model.model_.chosen].size <= 11
