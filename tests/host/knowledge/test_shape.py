import numpy as np
import pytest
from scipy.optimize import nnls

from cocgp import SymbolicRegressor
from cocgp.formula.evaluate import evaluate
from cocgp.formula.intervals import is_above_zero
from cocgp.formula.printed import to_form
from cocgp.formula.terms import Atom, of_atom
from cocgp.knowledge.reader import read_template
from cocgp.knowledge.shape import Shape, slope
from cocgp.operators import OPERATORS

ATOMS, RANGES = [Atom("positive", 0), Atom("input", 1)], np.array([[0, 4.0], [-1, 1]])


def read(text):
    expression = read_template("", text, "xz", "y", {}).expression
    return expression, to_form(expression, [*map(of_atom, ATOMS)])


@pytest.mark.parametrize(
    ("text", "rises"),
    [
        ("x^2.7/(x^2.7 + 29)", True),
        ("sqrt(x)*(2 + z)", True),
        ("x + 0.9*sin(x)", True),
        ("1/(1 + exp(3 - 2*x))", True),
        ("step(x - 1) + min(x, 2)", True),
        ("x*z", False),
        ("x - 0.001*exp(-((x - 1.2345)/0.0001)^2)", False),  # no sample would see the dip
        ("x - 0.01*step(x - 2)", False),
        ("1/(2.1 - x)", False),
    ],
)
def test_rising_is_proved_over_the_whole_range(text, rises):
    assert Shape(((0, 1),), False).holds(read(text)[1], ATOMS, RANGES) == rises


@pytest.mark.parametrize(("floor", "positive"), [(1e-9, True), (-1e-9, False)])
def test_positive_is_proved_over_the_whole_range(floor, positive):
    form = read(f"(x - 1.2345)^2*(2 + z) + {floor}")[1]
    assert Shape((), True).holds(form, ATOMS, RANGES) == positive


@pytest.mark.parametrize("name", [n for n, f in OPERATORS.items() if f.shape and n != "step"])
def test_slopes_are_those_of_differences(name):
    from cocgp.formula.printed import to_expression

    expression, form = read(f"x*{name}(0.3*x^2 + 0.1*z)^2")
    X, step = np.array([[0.9, 0.4], [1.3, -0.7]]), np.array([1e-6, 0])
    expected = (evaluate(expression, X + step) - evaluate(expression, X - step)) / 2e-6
    assert evaluate(to_expression(slope(form, ATOMS[0])), X) == pytest.approx(expected, 1e-6)


@pytest.mark.parametrize("more", [{}, {"units": "x0=s,y=m"}, {"template": "f(x0) + c"}])
def test_every_formula_of_the_front_has_the_shape(more):
    x = np.linspace(0, 6, 60)[:, None]
    y = x[:, 0] + 1.5 * np.sin(2 * x[:, 0]) - 0.5
    model = SymbolicRegressor(increasing="x0", positive=True, max_generations=6000, **more).fit(
        x, y
    )
    assert model.score(x, y) > 0.5
    for index in range(len(model.front_)):
        curve = model.predict(np.linspace(0, 6, 5000)[:, None], index)
        assert curve.min() > 0 and np.diff(curve).min() >= -1e-12


def test_a_template_is_fitted_at_the_edge_of_its_shape():
    x = np.linspace(0, 6, 80)
    y, powers = x + 1.5 * np.sin(2 * x), np.vander(x, 6)
    template = "a*x0^5 + b*x0^4 + c*x0^3 + d*x0^2 + e*x0 + g"
    model = SymbolicRegressor(template=template, increasing="x0").fit(x[:, None], y)
    assert np.diff(model.predict(np.linspace(0, 6, 50_000)[:, None])).min() >= 0
    # Least squares with slopes of no less than zero at the rows, through its dual
    q, r = np.linalg.qr(powers)
    slopes = np.vander(x, 5) * np.arange(5, 0, -1) @ np.linalg.inv(r)[:5]
    best = q @ (q.T @ y + slopes.T @ nnls(slopes.T, -q.T @ y)[0])
    assert np.std(model.predict(x[:, None]) - y) == pytest.approx(np.std(best - y), 0.005)


def test_an_exact_fit_gives_way_to_the_shape():
    x = np.linspace(-2, 2, 41)
    model = SymbolicRegressor(template="a*x0^3 + b*x0", increasing="x0").fit(x[:, None], x**3 - x)
    best = (x**3 - x) @ x**3 / (x**3 @ x**3)
    assert [each.value for each in model.constants_] == pytest.approx([best, 0], abs=0.005)


@pytest.mark.parametrize(("floor", "above"), [(1e-4, True), (-1e-4, False)])
def test_terms_that_nearly_cancel_are_proved_closely(floor, above):
    expression, _ = read(f"x^4 - 8*x^3 + 22*x^2 - 24*x + 9 + z^2 + {floor}")  # (x − 1)²(x − 3)²
    assert is_above_zero(expression, RANGES) == above


def test_a_wrong_column_is_named(cocgp, write_table):
    write_table({"dose": np.arange(9.0), "y": np.arange(9.0) ** 2})
    assert "did you mean 'dose'" in cocgp("fit data.csv --increasing does").refusal
    assert "both" in cocgp("fit data.csv --increasing dose --decreasing dose").refusal
