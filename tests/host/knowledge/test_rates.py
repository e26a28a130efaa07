from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy
from scipy.integrate import solve_ivp

from cocgp import SymbolicRegressor
from cocgp.report.curves import solution
from cocgp.storage import load_model


def series(law, start, end, rows):
    rng = np.random.default_rng(0)
    t = np.sort(rng.uniform(0, end, rows))
    exact = solve_ivp(law, (0, end), start, t_eval=t, rtol=1e-9, atol=1e-9).y
    return t, exact, exact + rng.normal(size=exact.shape) * 0.01 * exact.std(axis=1, keepdims=True)


def test_an_equation_is_found_and_its_solution_follows_the_series(cocgp, write_table):
    t, exact, (x, v) = series(lambda t, s: (s[1], -0.3 * s[1] - 2 * s[0]), (2, 0), 15, 300)
    write_table({"t": t[::-1], "x": x[::-1], "v": v[::-1]})
    fit = "fit data.csv --rate t --generations 3000 --out m.json --report r.html --json"
    facts = cocgp(fit).json
    found = sympy.sympify(facts["formula"]).as_coefficients_dict()
    expected = {sympy.Symbol("v"): -0.3, sympy.Symbol("x"): -2}
    assert {term: float(c) for term, c in found.items()} == pytest.approx(expected, 0.04)
    assert facts["target"] == "dv/dt" and "integrated" in Path("r.html").read_text()
    times, values = solution(load_model("m.json"), np.c_[t, exact.T])
    assert np.interp(t, times, values) == pytest.approx(exact[1], abs=0.03)
    rates = cocgp("predict m.json data.csv --json").json["predictions"]
    assert rates[::-1] == pytest.approx(-0.3 * v - 2 * x, abs=0.05)


def growth(rows):
    rng = np.random.default_rng(1)
    t = np.sort(rng.uniform(0, 12, rows))
    exact = 50 / (1 + 49 * np.exp(-0.8 * t))
    return t, 0.02 * exact, exact * rng.normal(1, 0.02, rows)


def test_error_bars_and_a_holdout_apply_to_a_series(cocgp, write_table):
    write_table(dict(zip(("t", "bar", "n"), growth(200), strict=True)))
    facts = cocgp(
        "fit data.csv --rate t --sigma bar --holdout 0.2 --json --template r*n*(1-n/K)"
    ).json
    assert facts["chi_squared"] / facts["degrees_of_freedom"] == pytest.approx(1, abs=0.3)
    assert facts["holdout_rows"] == 40 and facts["holdout_r2"] > 0.98
    for each, truth in zip(facts["constants"], (0.8, 50), strict=True):
        assert abs(each["value"] - truth) < 3 * each["error"] < 0.1 * truth
    assert "only estimated" in cocgp("fit data.csv --rate t --max-error 1").refusal


@pytest.mark.parametrize(
    "loss", [None, "relative", "absolute", lambda y, p: np.log1p((y - p) ** 2)]
)
def test_a_wrong_row_does_not_sway_a_rate(loss):
    t, _, n = growth(200)
    n[60] *= 3 if loss != "relative" else 1
    model = SymbolicRegressor(rate="t", template="r*n*(1 - n/K)", loss=loss)
    model.fit(pd.DataFrame({"t": t}), pd.Series(n, name="n"))
    assert [each.value for each in model.constants_] == pytest.approx([0.8, 50], 0.04)
    assert model.outliers_ == [60] * (loss is None)
    assert ("relative" in model.noise_) == (loss in (None, "relative"))
    assert model.predict(pd.DataFrame({"t": [0], "n": [25]})) == pytest.approx(10, 0.04)


def test_a_long_series_is_thinned():
    t, _, n = growth(30_000)
    model = SymbolicRegressor(rate="x0", template="r*x1*(1 - x1/K)").fit(t[:, None], n)
    assert [each.value for each in model.constants_] == pytest.approx([0.8, 50], 0.01)


def test_several_series_share_a_template():
    rates, tables = (0.5, 0.9), []
    for r in rates:
        t, _, (n,) = series(lambda t, n, r=r: r * n * (1 - n / 40), (1,), 16, 80)
        tables.append(np.c_[t, n])
    X, units = np.vstack(tables), "x0=h,x1=g"
    model = SymbolicRegressor(rate="x0", template="r*x1*(1 - x1/K)", units=units)
    found = model.fit(X, X[:, 1], groups=np.repeat(["a", "b"], 80)).constants_
    assert [(c.name, c.unit) for c in found] == [("r[a]", "1/h"), ("r[b]", "1/h"), ("K", "g")]
    assert [c.value for c in found] == pytest.approx([*rates, 40], 0.03)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frames_names_and_labels_are_kept(library):
    t, jar = np.tile(np.linspace(0, 2, 20), 2), ["a"] * 20 + ["b"] * 20
    n = np.exp(-np.repeat([1, 2], 20) * t)
    table = library.DataFrame({"jar": jar, "t": t, "n": n})
    model = SymbolicRegressor(rate="t", template="-k*n").fit(table[["jar", "t"]], table["n"])
    assert [each.name for each in model.constants_] == ["k[a]", "k[b]"]
    new = library.DataFrame({"jar": ["b", "a"], "t": [0, 0], "n": [0.5, 0.5]})
    assert model.model_.target == "dn/dt" and model.predict(new) == pytest.approx([-1, -0.5], 0.01)
