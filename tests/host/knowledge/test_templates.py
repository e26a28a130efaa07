"""Templates, starting formulas and error bars."""

import numpy as np
import pytest
import sympy
from scipy.optimize import curve_fit

from cocgp import Settings, SymbolicRegressor, fit
from cocgp.formula.constants import jacobian
from cocgp.formula.evaluate import evaluate
from cocgp.knowledge.matching import filling
from cocgp.knowledge.reader import read_template
from cocgp.search.guided.fits import Fit

T = np.linspace(0, 4000, 60)
NOISE = np.random.default_rng(0).normal(size=60)
DECAY = "a*exp(-k*t) + c"


def decay(t, a, k, c):
    return a * np.exp(-k * t) + c


def constants(facts):
    return np.array([(each["value"], each["error"]) for each in facts["constants"]]).T


def test_constants_and_errors_are_those_of_curve_fit_from_the_truth(cocgp, write_table):
    y = decay(T, 3e5, 1.3e-3, 4e4) + 2e3 * NOISE
    write_table({"t": T, "y": y})
    facts = cocgp("fit data.csv --json --template", DECAY).json
    values, covariance = curve_fit(decay, T, y, (3e5, 1.3e-3, 4e4))
    assert [each["name"] for each in facts["constants"]] == ["a", "k", "c"]
    assert constants(facts) == pytest.approx(np.array([values, covariance.diagonal() ** 0.5]), 1e-4)
    assert facts["generations"] < 2000  # it stops once restarts gain nothing


@pytest.mark.parametrize(
    "template", [("--template", DECAY), ("--generations", 3000, "--max-size", 8)]
)
def test_error_bars_give_chi_squared_and_the_errors(cocgp, write_table, template):
    sigma = np.linspace(3e3, 500, 60)
    y = decay(T, 3e5, 1.3e-3, 4e4) + sigma * NOISE[::-1]
    write_table({"t": T, "bar": sigma, "y": y})
    facts = cocgp("fit data.csv --json --sigma bar --report r.html", *template).json
    values, covariance = curve_fit(decay, T, y, (3e5, 1.3e-3, 4e4), sigma, absolute_sigma=True)
    least = np.square((y - decay(T, *values)) / sigma).sum()
    assert facts["chi_squared"] == pytest.approx(least, abs=0.1), facts["formula"]
    assert facts["degrees_of_freedom"] == 57 and facts["features"] == ["t"]
    errors = np.sort(constants(facts)[1])
    assert errors == pytest.approx(np.sort(covariance.diagonal() ** 0.5), 0.01)


@pytest.mark.parametrize("energy", [12_000, 18_000])
def test_error_bars_over_many_decades_give_the_law(energy):
    x = np.linspace(300, 600, 30)
    exact = 1e13 * np.exp(-energy / x)
    y, settings = exact * (1 + 0.03 * NOISE[:30]), Settings(generations=4000)
    model = fit(x[:, None], y, settings, sigma=0.03 * exact).model
    assert model.predict(x[:, None]) == pytest.approx(exact, rel=0.05, abs=0)


def test_a_bar_of_zero_is_named(cocgp, write_table):
    write_table({"t": T, "bar": np.arange(60) != 4, "y": T})
    assert "line 6" in cocgp("fit data.csv --sigma bar").refusal


def test_a_template_over_many_decades_is_fitted_on_every_row():
    x = np.linspace(300, 600, 60)
    y = 1e13 * np.exp(-12000 / x + 0.03 * NOISE)
    model = SymbolicRegressor(template="A*exp(-E/x0)").fit(x[:, None], y)
    assert "relative" in model.noise_ and np.abs(model.predict(x[:, None]) / y - 1).max() < 0.1


def test_a_constant_that_the_rows_cannot_fix_says_so():
    model = SymbolicRegressor(template="a*b*x0 + c").fit(T[:, None], 2 * T + NOISE)
    assert [np.isfinite(constant.error) for constant in model.constants_] == [False, False, True]


def test_a_threshold_is_placed_though_a_wrong_one_fits_most_rows_exactly():
    X = np.random.default_rng(1).uniform(0, 4, (200, 2))
    y = np.where(X[:, 0] > 0.8, 2 * X[:, 1] + 1, 0)
    model = SymbolicRegressor(template="(p*x1 + q)*step(x0 - c)").fit(X, y)
    assert model.predict(X) == pytest.approx(y)


def test_only_the_part_is_searched_for():
    t, u, v = np.random.default_rng(1).uniform(0.5, 3, (3, 150))
    y = 4 * np.exp(-1.7 * t) + u / v**2
    settings = Settings(generations=40_000, template="a*exp(-k*t) + f(u, v)")
    model = fit(np.c_[t, u, v], y, settings, features="tuv").model
    assert sympy.sympify(model.text()) == sympy.sympify("4*exp(-1.7*t) + u/v**2")
    assert [constant[:2] for constant in model.constants] == [("a", 4), ("k", 1.7)]


def test_a_start_is_improved_on():
    X = np.random.default_rng(2).uniform(0.5, 3, (200, 3))
    y = 2.2 * np.arctan(X[:, 0] * np.sin(3.1 * X[:, 1])) + X[:, 2] ** 2
    start = "2*atan(x0*sin(3*x1))"
    model = SymbolicRegressor(start=start, max_generations=20_000).fit(X, y)
    assert model.results_[0].solved and model.predict(X) == pytest.approx(y, abs=1e-8)


@pytest.mark.parametrize(
    ("template", "start", "values", "parts"),
    [
        (DECAY, "-2 + exp(-t/50)*3", (3, 0.02, -2), []),
        (DECAY, "exp(t)", (1, -1, 0), []),
        ("a*exp(-(t - m)^2/(2*s^2))", "5*exp(-(t + 7)^2/18)", (5, -7, 3), []),
        ("a*sin(w*t) + b*t^p", "4*sqrt(t) + 2*sin(30*t)", (2, 30, 4, 0.5), []),
        ("u^2*f(t) + c", "u^2*t/(1 + t) - 1", (-1,), ["t/(1 + t)"]),
        ("2*f(u*t)", "6*exp(u*t)", (), ["3*exp(t)"]),
    ],
)
def test_a_start_fills_a_template_in(template, start, values, parts):
    def read(text):
        return read_template("", text, "tu", "y", {})

    filled = filling(read(template), read(start))
    assert filled.values == pytest.approx(values)
    X = np.array([[0.3], [1.7]])
    for own, text in zip(filled.parts, parts, strict=True):
        assert evaluate(own, X) == pytest.approx(evaluate(read(text).expression, X))


def test_a_start_leads_a_template_to_a_narrow_optimum(cocgp, write_table):
    t = np.random.default_rng(4).uniform(0, 4000, 60)
    write_table({"t": t, "u": T, "y": 2 * np.sin(31.7 * t) + NOISE / 10})
    fit = "fit data.csv --json --template a*sin(w*t) --start"
    assert constants(cocgp(fit, "sin(31.7001*t)").json)[0] == pytest.approx([2, 31.7], 0.02)
    assert "must be the template with numbers" in cocgp(fit[:12] + fit[19:], "sin(3*u)").refusal


def test_what_cannot_be_fitted_is_refused(cocgp, write_table):
    write_table({"t": T, "y": NOISE})
    assert "defined on every row" in cocgp("fit data.csv --template a*log(t-5)").refusal
    assert "auto preset" in cocgp("fit data.csv --template a*t --preset paper").refusal


@pytest.mark.parametrize("knowledge", [("--template", "a*t + f(u)"), ("--units", "y=m,u=m,t=s")])
def test_a_resumed_search_ends_as_an_unbroken_one(cocgp, write_table, knowledge):
    u = np.random.default_rng(3).uniform(1, 3, 60)
    write_table({"t": T + 100, "u": u, "y": T / 1e3 + np.sin(2 * u) + NOISE / 20})
    whole = cocgp("fit data.csv --json --generations 6000", *knowledge).json
    cocgp("fit data.csv --out m.json --generations 3500", *knowledge)
    resumed = cocgp("fit data.csv --json --out m.json --resume --generations 6000").json
    assert resumed["front"] == whole["front"]


def test_slopes_agree_with_those_of_the_written_formula():
    text = "a*tanh(b*x)**2/(c + x**a) + max(x, b)"
    fitted = Fit(read_template("", text, "x", "y", {}).expression, ((1.3,), (0.4, 0.9), (2.1,)))
    x, codes = np.linspace(0.1, 2, 9)[:, None], np.arange(9) % 2
    expression, places = fitted.written(1)
    expected = jacobian(expression, places, np.c_[x, codes == 0, codes == 1])
    assert fitted.linearised(x, codes)[1] == pytest.approx(expected, abs=1e-6)
