"""What version 0.1.0 saved still opens, predicts the same, and goes on."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from cocgp.export import TARGETS
from cocgp.storage import load

SAVED = Path(__file__).parent / "data" / "0.1.0"
PREDICTIONS = json.loads((SAVED / "predictions.json").read_text())  # at the first three rows


@pytest.fixture(autouse=True)
def saved(tmp_path):
    shutil.copytree(SAVED, tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("name", PREDICTIONS)
def test_a_model_predicts_as_it_did(cocgp, name):
    chosen, front = PREDICTIONS[name].values()
    model, X = load(f"{name}.json").model, np.loadtxt("table.csv", delimiter=",", skiprows=1)
    assert len(model.front) == len(front)
    for index, expected in enumerate(front):
        assert model.predict(X[:3, :2], index) == pytest.approx(expected, rel=1e-12)
    printed = cocgp(f"predict {name}.json table.csv --json").json["predictions"]
    assert printed[:3] == pytest.approx(front[chosen], rel=1e-12)


@pytest.mark.parametrize("to", TARGETS)
def test_a_model_exports(cocgp, to):
    assert cocgp(f"export fixed.json --to {to} --json").json["text"]


@pytest.mark.parametrize("name", PREDICTIONS)
def test_a_search_goes_on_from_what_it_had_found(cocgp, name):
    before = load(f"{name}.json")
    started = json.loads(before.run.checkpoint)["counters"]
    assert started["generations"]
    more, holdout = before.run.generations + 100, "--holdout 0.25" * (name == "auto")
    fit = f"fit table.csv {holdout} --out {name}.json --resume --json --generations {more}"
    after = cocgp(fit).json
    assert after["generations"] == load(f"{name}.json").run.generations == more
    assert after["node_evaluations"] > started["node_evaluations"]
    # The checkpoint lies a little before the model, and the search since may take other turns.
    assert max(entry["r2"] for entry in after["front"]) > before.model.formula.r2 - 0.05


@pytest.mark.parametrize(
    ("study", "options"),
    [
        ("coevolution", "--problems F4 --generations 300"),
        ("eacp", "--problems factorial --methods mgg,eacp --generations 10"),
    ],
)
def test_a_study_keeps_its_runs_and_does_the_rest(cocgp, study, options):
    header, *finished = Path(study, "runs.csv").read_text().splitlines()
    facts = cocgp(f"reproduce {study} {options} --runs 2 --jobs 1 --out {study} --json").json
    lines = Path(study, "runs.csv").read_text().splitlines()
    assert facts["runs"] == 2 * len(finished) == len(lines) - 1
    assert {header, *finished} < set(lines) and Path(study, "report.html").exists()
