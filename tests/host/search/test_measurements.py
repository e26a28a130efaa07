"""What a laboratory produces, fitted with the default settings."""

import re

import numpy as np
import pytest
import sympy
from scipy.optimize import curve_fit

from cocgp import Settings, fit
from cocgp.fitting.sample import Sample
from cocgp.fitting.tape import to_tape
from cocgp.formula.printed import to_form
from cocgp.formula.terms import Atom, of_atom
from cocgp.knowledge.reader import read_template
from cocgp.readable import readable
from cocgp.search.auto.wildness import Wildness, has_unseen_peak


def found(X, y, generations=6000, **settings):
    X = np.reshape(X, (len(y), -1))
    return fit(X, y, Settings(generations=generations, **settings), features=[*"xab"][: X.shape[1]])


def bare(node):
    """With every number but whole exponents written as c."""
    if node.is_number:
        return sympy.Symbol("c")
    if node.is_Pow and node.exp.is_Integer:
        return bare(node.base) ** node.exp
    return node.func(*map(bare, node.args)) if node.args else node


def form(result):
    return bare(result.model.sympy())


def form_of(text):
    expression = read_template("start", text, ["x"], "y", {}).expression
    return to_form(expression, [of_atom(Atom("positive", 0))])


def same_form(result, text):
    return form(result) == sympy.sympify(text)


@pytest.fixture
def rng():
    return np.random.default_rng(4)


def test_relative_noise_over_many_decades_and_a_useless_column(rng):
    X = 10 ** rng.uniform([20, 5, -1], [24, 8, 1], (150, 3))
    result = found(X, 6.7e-11 * X[:, 0] / X[:, 1] ** 2 * rng.normal(1, 0.02, 150))
    assert same_form(result, "c*x/a**2")
    noise = result.model.formula.uncertainty
    assert (noise.kind, noise.sigma) == ("relative", pytest.approx(0.02, rel=0.2))


def test_relative_noise_on_both_signs(rng):
    X = 10 ** rng.uniform(-2, 2, (150, 2)) * rng.choice([-1, 1], (150, 2))
    result = found(X, 3.3 * X.prod(axis=1) * rng.normal(1, 0.01, 150))
    assert same_form(result, "c*x*a")


def test_counts_with_zeros(rng):
    x = np.linspace(0, 20, 200)
    y = rng.poisson(900 * np.exp(-0.4 * x)).astype(float)
    result = found(x, y)
    assert (y == 0).any() and result.model.formula.uncertainty.kind == "counts"
    assert result.model.predict(x[:100, None]) == pytest.approx(900 * np.exp(-0.4 * x[:100]), 0.06)


def test_rounding_is_not_chased(rng):
    x = rng.uniform(1, 9, 100)
    result = found(x, np.round(1.37 * np.sqrt(x), 2))
    assert result.model.formula.size == 5
    assert result.model.formula.uncertainty.kind == "rounding"


@pytest.mark.parametrize("factor", [1000, 10, 1.2, 0.1])
def test_a_wrong_row_is_named_and_bends_nothing(rng, factor):
    X = rng.uniform(1, 5, (100, 2))
    y = X @ [3.4, 2.2] + rng.normal(0, 0.05, 100)
    y[41] *= factor
    result = found(X, y, 3000)
    between = rng.uniform(1, 5, (2000, 2))
    assert result.outliers == (41,)
    assert result.model.predict(between) == pytest.approx(between @ [3.4, 2.2], abs=0.06)


def test_outliers_are_counted_among_the_callers_rows(rng):
    x = rng.uniform(1, 5, (20_000, 1))
    y = 3.4 * x[:, 0] + rng.normal(0, 0.05, len(x))
    y[[700, 15_000]] += 2
    weights = np.r_[np.zeros(10), np.ones(len(x) - 10)]
    assert fit(x, y, Settings(generations=400), weights=weights).outliers == (700, 15_000)


def test_a_peak_shows_its_centre_and_width(rng):
    x = np.linspace(500, 600, 120)
    result = found(x, 20 + 90 * np.exp(-((x - 531) ** 2) / (2 * 4.5**2)) + rng.normal(size=120))
    values = sorted(abs(constant.value) for constant in result.model.constants)
    assert values == pytest.approx([4.5, 20, 90, 531], rel=0.02)


def test_nine_rows_of_growth_give_a_logistic():
    x = np.array([2.0, 5, 9, 13, 18, 22, 26, 31, 36])
    y = 60 / (1 + 15 * np.exp(-0.16 * x)) + [0.5, -0.7, 0.3, 0.9, -0.8, 0.1, -0.6, 0.8, -0.3]
    assert same_form(found(x, y, 30_000), "c/(c + c*exp(c*x))")


def test_a_hill_curve_from_a_dose_of_zero():
    x = np.r_[0, np.geomspace(0.1, 40, 50)]
    result = found(x, x**2.3 / (x**2.3 + 17.5), 60_000)
    assert result.model.text() == "x**2.3/(x**2.3 + 17.5)"


def test_a_wave_over_many_cycles_is_one_sine():
    x = np.linspace(0, 150, 400)
    assert found(x, np.sin(1.37 * x), 60_000).model.text() == "sin(1.37*x)"


def test_a_smooth_numerical_error_is_not_chased():
    x = np.linspace(1, 3, 600)
    result = found(x, 2.6 * x**2 + 3e-4 * np.sin(7 * x) * np.exp(np.cos(3 * x)))
    assert result.model.formula.size == 5


@pytest.mark.parametrize("seed", range(3))
def test_copied_rows_of_noise_are_no_evidence(seed):
    table = np.random.default_rng(seed).normal(size=(30, 4)).repeat(10, axis=0)
    assert found(table[:, :3], table[:, 3], 3000).model.formula.size == 1


def test_repeated_measurements_are_evidence(rng):
    x = np.repeat([1.0, 2, 3, 4], 500)
    y = np.round(0.1 * x + rng.normal(size=2000))  # many rows are equal by chance
    predicted = found(x, y, 1200).model.predict(np.array([[1.0], [4.0]]))
    assert predicted[1] - predicted[0] == pytest.approx(0.3, abs=0.15)


def test_squared_loss_is_least_squares_with_scipys_errors(rng):
    x = np.linspace(0, 8, 60)
    y = 7.3 * np.exp(-0.43 * x) + rng.normal(0, 0.05, 60)
    result = found(x, y, loss="squared")
    best, covariance = curve_fit(lambda t, a, k: a * np.exp(k * t), x, y, [7, -0.4])
    model, errors = result.model, np.sqrt(np.diag(covariance))
    assert [c.value for c in model.constants] == pytest.approx(abs(best), rel=1e-4)
    assert [c.error for c in model.constants] == pytest.approx(errors, rel=1e-3)
    slopes = np.c_[np.exp(best[1] * x), best[0] * x * np.exp(best[1] * x)]
    variances = np.einsum("ri,ij,rj->r", slopes, covariance, slopes)
    variances += np.square(y - model.predict(x[:, None])).sum() / 58
    assert model.std(x[:, None]) == pytest.approx(np.sqrt(variances), rel=1e-3)


def test_constants_keep_only_useful_digits_and_are_the_formulas_own(rng):
    x = np.linspace(300, 500, 40)
    model = found(x, 2.4e8 * np.exp(-7100 / x) * rng.normal(1, 0.02, 40)).model
    scale, energy = (constant.value for constant in model.constants)
    assert all(float(f"{value:.5g}") == value for value in (scale, energy))
    assert model.predict(x[:, None]) == pytest.approx(scale * np.exp(-energy / x), rel=1e-12)


@pytest.mark.parametrize(
    "law",
    [
        "x/(1 + x*(1 - cos(a))/b**2)",
        "sqrt(x - a + 7*b**2)",
        "3*exp(-(x - a)**2/(2*b**2))/b",
        "x*tanh(4*a/b)",
    ],
)
def test_a_hard_law_splits_into_easier_ones(rng, law):
    X, law = rng.uniform(0.7, 3, (200, 3)), sympy.sympify(law)
    result = found(X, sympy.lambdify([*"xab"], law)(*X.T), 400_000)
    fresh = rng.uniform(0.7, 5, (50, 3))
    assert result.solved and result.model.formula.size <= 22
    assert result.model.predict(fresh) == pytest.approx(sympy.lambdify([*"xab"], law)(*fresh.T))


def test_a_curve_that_saturates_from_zero_has_two_constants(rng):
    x = np.linspace(0, 12, 60)
    model = found(x, 7.3 * (1 - np.exp(-0.41 * x)) + rng.normal(0, 0.05, 60), 20_000).model
    assert [c.value for c in model.constants] == pytest.approx([7.3, 0.41], rel=0.02)


@pytest.mark.parametrize("seed", range(2))
def test_a_few_levels_get_no_wave_that_swings_between_them(seed):
    rng, levels = np.random.default_rng(seed), np.array([1.0, 2, 3, 4, 5, 6])
    x, effects = levels.repeat(20), rng.normal(size=6)
    model = found(x, effects.repeat(20) + rng.normal(0, 0.3, 120)).model
    for wave in model.sympy().atoms(sympy.sin, sympy.cos):
        phases = sympy.lambdify(sympy.Symbol("x"), wave.args[0])(levels)
        assert np.median(np.diff(np.sort(phases))) <= 1


TEXTBOOK = {  # a range, and a share of noise at which odd formulas fit as well
    "3e9*exp(-7800/x)": (300, 380, 0.04),
    "0.0021*exp(1830/x)": (273, 370, 0.015),
    "900*exp(-0.071*x) + 35": (0, 58, 0.05),
    "80*exp(-5*exp(-0.3*x))": (0, 25, 0.02),
    "40*exp(-0.6*x) + 12*exp(-0.08*x)": (0, 30, 0.02),
}


@pytest.mark.parametrize("law", TEXTBOOK)
def test_thirty_noisy_rows_give_the_textbooks_curve(rng, law):
    low, high, noise = TEXTBOOK[law]
    x, law = np.linspace(low, high, 30), sympy.sympify(law)
    y = sympy.lambdify(sympy.Symbol("x"), law)(x) * rng.normal(1, noise, 30)
    assert form(found(x, y, 20_000)) == bare(law)


@pytest.mark.parametrize("seed", range(3))
def test_a_rough_table_gets_a_wave_only_for_a_real_one(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 10, (600, 3))
    y = X[:, 0] + 3 * np.abs(X[:, 1] - 3) ** 0.7 - X[:, 2] + rng.normal(0, 2.5, 600)
    assert not found(X, y).model.sympy().has(sympy.sin, sympy.cos)
    y = X[:, 0] + 3 * np.sin(2.6 * X[:, 1]) + rng.normal(0, 2.5, 600)
    assert found(X, y).model.sympy().has(sympy.sin, sympy.cos)


def test_finite_differences_leave_a_laws_simple_constants():
    t = np.linspace(0, 12, 500)
    x, a = np.cos(t), np.cos(0.7 * t) ** 3
    integral = 3 * np.sin(t) - (3 * np.sin(0.7 * t) / 0.7 + np.sin(2.1 * t) / 2.1) / 2
    assert found(np.c_[x, a][1:-1], np.gradient(integral, t)[1:-1]).model.text() == "-2*a + 3*x"


@pytest.mark.parametrize(
    ("text", "is_seen"),
    [
        ("exp(-(x - 5)**2/8)", True),
        ("exp(-(x - 5)**2/0.1)", False),
        ("1/((x-5)**2 + 0.1)", False),
    ],
)
def test_a_peak_on_one_level_of_a_column_is_unseen(text, is_seen):
    x = np.arange(10.0).repeat(8)
    sample = Sample.of(x[None], x, None, False)
    assert has_unseen_peak(form_of(text), sample) != is_seen


def test_a_faint_pole_just_outside_the_table_is_straying():
    x = np.linspace(1, 5, 64)
    wildness = Wildness(Sample.of(x[None], x, None, False), np.array([[1.0, 5]]), np.array([0]))
    near, far = (wildness.stray(to_tape(form_of(f"x + 1e-6/(x - {at})"))) for at in (5.3, 50))
    assert near > 0 == far


FAR_FROM_ZERO = {
    "21 + 60*exp(-0.00213*(x - 1700000000))": (1.7e9, 1.7e9 + 1800),
    "120*exp(0.051*(x - 1990))": (1990, 2025),
    "90/(1 + exp(-0.31*(x - 2008.4)))": (1990, 2025),
}


@pytest.mark.parametrize("law", FAR_FROM_ZERO)
def test_an_exponential_of_years_or_time_stamps_counts_from_an_origin(rng, law):
    x = np.linspace(*FAR_FROM_ZERO[law], 50)
    y = eval(law, {"x": x, "exp": np.exp})
    model = found(x, y * rng.normal(1, 0.002, 50), 20_000).model
    predicted, shown = model.predict(x[:, None]), readable(model)
    assert predicted == pytest.approx(y, rel=0.004)
    assert re.sub(r"[\d.]+", "c", shown) == re.sub(r"[\d.]+", "c", law)
    assert all(constant.error < 0.02 * constant.value for constant in model.constants)
    assert eval(shown, {"x": x, "exp": np.exp}) == pytest.approx(predicted)
    for formula in model.sympy(), sympy.sympify(model.text()):
        assert sympy.lambdify(sympy.Symbol("x"), formula)(x) == pytest.approx(predicted)


def test_a_rate_that_equals_its_columns_origin_is_still_a_constant():
    x = np.linspace(2, 4, 40)
    constants = found(x, 7.3 * np.exp(-2 * x)).model.constants
    assert sorted(constant.value for constant in constants) == pytest.approx([2, 7.3])
