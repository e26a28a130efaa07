from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cocgp import SymbolicRegressor
from cocgp.export import TARGETS
from cocgp.knowledge.groups import Groups

RNG = np.random.default_rng(0)
RATES = {"a b": 0.3, "=c": 1.1, "d": 2.4}
TABLE = pd.DataFrame({"sample": np.repeat([*RATES], 30), "t": RNG.uniform(0, 3, 90)})
TABLE["y"] = 5.2 * np.exp(-TABLE["sample"].map(RATES) * TABLE.t) + RNG.normal(0, 0.02, 90)


@pytest.mark.parametrize("how", [("--generations", 15_000), ("--template", "c0*exp(-c1*t)")])
def test_labels_share_one_constant_and_differ_in_another(cocgp, how):
    TABLE.to_csv("data.csv", index=False)
    facts = cocgp("fit data.csv --group sample --json --holdout 0.2", *how).json
    truth = {"c0": 5.2} | {f"c1[{label}]": rate for label, rate in RATES.items()}
    assert {each["name"] for each in facts["constants"]} == truth.keys()
    for each in facts["constants"]:
        assert abs(abs(each["value"]) - truth[each["name"]]) < 4 * each["error"] < 0.1
    assert facts["holdout_r2"] > 0.999


def test_a_saved_model_predicts_exports_and_names_a_new_label(cocgp):
    TABLE.to_csv("data.csv", index=False)
    ran = cocgp("fit data.csv --group sample --template A*exp(-k*t) --out m.json --report r.html")
    assert "Constants of A*exp(-k*t)" in ran.out and "k[a b] = 0.30" in ran.out
    assert all(text in Path("r.html").read_text() for text in ("k[=c]", "sample: =c, a b"))
    Path("new.csv").write_text("t,sample\n1,d\n1,zinc\n1,\n")
    ran = cocgp("predict m.json new.csv --json")
    assert ran.json["predictions"] == [pytest.approx(5.2 * np.exp(-2.4), 0.03), None, None]
    assert "never saw: 'zinc'" in ran.err
    sources = {to: cocgp(f"export m.json --to {to} --json").json["text"] for to in TARGETS}
    exec(sources["python"], module := {})
    assert module["COLUMNS"] == ["t", "sample==c", "sample=a b", "sample=d"]
    assert module["formula"](1, 0, 0, 1) == pytest.approx(ran.json["predictions"][0])


def test_a_column_that_was_left_out_is_suggested(cocgp):
    TABLE.assign(shift=RNG.choice(["day", "night"], 90)).to_csv("data.csv", index=False)
    told = cocgp("fit data.csv --generations 400 --quiet").err
    assert "try --group sample" in told and "shift" not in told


def test_labels_that_may_be_one_are_named(caplog):
    cells = np.array(["foam", "Foam.", "caf\u00e9", "cafe\u0301", 1, 1.0], object)
    assert Groups.of("cup", cells).labels == ("1", "Foam.", "café", "foam")
    assert "'Foam.' and 'foam' are taken as two" in caplog.text


def test_the_estimator_takes_a_column_of_categories_or_groups():
    X, model = TABLE[["sample", "t"]], SymbolicRegressor(template="A*exp(-k*t)")
    predicted = model.fit(X, TABLE.y).predict(X)
    assert np.std(predicted - TABLE.y) < 0.025 and X["sample"][0] == "a b"
    with pytest.warns(UserWarning, match="never saw: 'e'"):
        new = model.predict(pd.DataFrame({"sample": ["d", "e"], "t": 0.0}))
    assert new[0] == pytest.approx(5.2, 0.01) and np.isnan(new[1])
    model.fit(X[["t"]], TABLE.y, groups=X["sample"])
    assert model.predict(X[["t"]], groups=X["sample"]) == pytest.approx(predicted)
    with pytest.raises(ValueError, match="needs a label"):
        model.predict(X[["t"]])
