"""What a fit tells of its noise, its constants and its outliers."""

import re

import numpy as np
import pytest
import sympy

from cocgp import SymbolicRegressor
from cocgp.export import export
from cocgp.storage import load_model

RNG = np.random.default_rng(0)
NM = np.linspace(520, 570, 120)
PEAK = 20 + 100 * np.exp(-((NM - 546.3) ** 2) / (2 * 4.2**2)) + RNG.normal(0, 0.5, 120)


def test_a_peak_shows_its_centre_and_width_with_their_errors(cocgp, write_table, tmp_path):
    write_table({"nm": NM, "y": PEAK})
    fit = "fit data.csv --generations 20000 --jobs 1 --out m.json"
    text, facts = cocgp(fit, "--report", "r.html").out, cocgp(fit, "--resume", "--json").json
    centre, width = re.search(r"\(nm - (\S+)\)\*\*2/\(2\*(\S+)\*\*2\)", facts["formula"]).groups()
    errors = {each["value"]: each["error"] for each in facts["constants"]}
    assert abs(float(centre) - 546.3) < 3 * errors[float(centre)] < 0.1
    assert abs(float(width) - 4.2) < 3 * errors[float(width)] < 0.1
    assert facts["size"] == len(list(sympy.preorder_traversal(sympy.sympify(facts["formula"]))))
    assert "equal" in facts["noise"] and facts["outliers"] == []

    assert text.splitlines()[0] == f"y = {facts['formula']}"
    named = sympy.sympify(re.search("Constants of (.*), with", text)[1])
    filled = named.subs(dict(re.findall(r"  (c\d) = (\S+) ±", text)))
    misses = PEAK - sympy.lambdify("nm", filled)(NM)
    assert np.abs(misses).max() == pytest.approx(facts["worst_error"])
    assert f"{width}^{{2}}" in export(load_model("m.json"), "latex")
    assert f"<td>{centre} ± " in (tmp_path / "r.html").read_text()


def test_an_outlier_is_named_by_its_line(cocgp, write_table, tmp_path):
    a, b = RNG.uniform(1, 5, (2, 60))
    y = 3 * a + 2 * b + RNG.normal(0, 0.05, 60)
    y[17] *= 10
    write_table({"a": a, "b": b, "y": y})
    facts = cocgp("fit data.csv --generations 2000 --json --report r.html").json
    assert facts["outliers"] == [19] and facts["without_outliers"]["r2"] > 0.999 > facts["r2"]
    assert "left out of the fit: line 19\n" in cocgp("fit data.csv --generations 2000").out
    assert "by line: 19." in (tmp_path / "r.html").read_text()
    assert SymbolicRegressor(max_generations=2000).fit(np.c_[a, b], y).outliers_ == [17]


def test_the_estimator_gives_constants_and_a_band():
    x = np.geomspace(0.01, 1e4, 300)
    y, fresh = 3.4 * x**0.72 * np.exp(RNG.normal(0, 0.05, (2, 300)))
    model = SymbolicRegressor(max_generations=2000).fit(x[:, None], y)
    assert "relative" in model.noise_
    for (_, value, error, *_), truth in zip(model.constants_, (3.4, 0.72), strict=True):
        assert abs(value - truth) < 3 * error < 0.02 * truth
    predicted, std = model.predict(x[:, None], return_std=True)
    assert 0.9 < np.mean(np.abs(fresh - predicted) < 1.96 * std) < 0.99


def test_a_formula_that_the_error_bars_reject_is_called_so(cocgp, write_table):
    x = np.linspace(1, 5, 30)
    write_table({"x": x, "y": x**2 + RNG.normal(0, 0.1, 30), "bar": np.full(30, 0.1)})
    fit = "fit data.csv --sigma bar --template"
    assert "too high" in cocgp(fit, "a*x + b").out
    right = cocgp(fit, "k*m*x^2").out  # whose two constants count as one
    assert "on 29 degrees of freedom\n" in right and "Constants of k*m*x**2," in right


def test_error_bars_may_be_a_column_but_no_name():
    x, model = np.arange(1.0, 9)[:, None], SymbolicRegressor(template="a*x0")
    assert "on 7 degrees" in model.fit(x, 2 * x[:, 0], sigma=x / 10).noise_
    with pytest.raises(ValueError, match="one for each row"):
        model.fit(x, 2 * x[:, 0], sigma="error")
