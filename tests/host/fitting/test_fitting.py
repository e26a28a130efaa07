import numpy as np
import pytest
from scipy.optimize import curve_fit

from cocgp.fitting.least_squares import fit
from cocgp.fitting.poles import is_bounded
from cocgp.fitting.sample import Sample
from cocgp.fitting.snapping import tighten
from cocgp.fitting.tape import CALLS, FIXED, FREE, RESTING, STATE, VALUE, to_sum, to_tape
from cocgp.fitting.views import linearise
from cocgp.formula.evaluate import evaluate
from cocgp.formula.printed import to_expression
from cocgp.formula.terms import Atom, Sum, add, call, multiply, of_atom, power, scale

ATOMS = [Atom("positive", 0), Atom("positive", 1)]
x, z = map(of_atom, ATOMS)
X = np.random.default_rng(0).uniform(0.5, 3, (300, 2))


def plus(form, offset):
    return add(form, Sum((), offset))


def values(tape):
    return evaluate(to_expression(to_sum(tape, ATOMS)), X)


def freed(form):
    tape = to_tape(form)
    tape[tape[:, STATE] == RESTING, STATE] = FREE
    return tape


@pytest.mark.parametrize("name", CALLS)
def test_derivatives_match_finite_differences(name):
    inner = add(power(x, 1.3), z, 0.4 if name == "log" else -0.8)
    inner = scale(inner, 0.2) if name in ("asin", "tan") else inner
    tape = freed(multiply(call(name, inner), power(plus(multiply(x, z), 0.7), -2)))
    jacobian, *_ = linearise(tape, Sample.of(X.T, X[:, 0], None, False), 320, np.zeros(0, int))
    assert jacobian[-1, :300] == pytest.approx(X[:, 0] - values(tape))
    for row, place in zip(jacobian, np.flatnonzero(tape[:, STATE] == FREE), strict=False):
        up, down = tape.copy(), tape.copy()
        up[place, VALUE] += 1e-6
        down[place, VALUE] -= 1e-6
        slopes = (values(up) - values(down)) / 2e-6
        assert np.nan_to_num(slopes - row[:300]) == pytest.approx(0, abs=1e-5)


def test_weighted_fit_agrees_with_scipy():
    rng = np.random.default_rng(1)
    y, weights = (
        2 * np.exp(-0.7 * X[:, 0]) + 0.3 + rng.normal(0, 0.02, 300),
        rng.uniform(0.1, 1, 300),
    )
    tape = to_tape(plus(scale(call("exp", scale(x, -0.4)), 1.5), 0.1))
    fit(tape, Sample.of(X.T, y, weights, False), 300, 50, np.inf)

    def law(t, a, b, c):
        return a * np.exp(b * t) + c

    best, _ = curve_fit(law, X[:, 0], y, [2, -1, 0], sigma=weights**-0.5)
    assert values(tape) == pytest.approx(law(X[:, 0], *best), abs=1e-3)


def test_absolute_loss_ignores_outliers():
    y = 3 * X[:, 0] + 1
    y[::10] += 50
    tape = to_tape(plus(scale(x, 2), 2))
    fit(tape, Sample.of(X.T, y, None, True), 300, 50, np.inf)
    assert values(tape) == pytest.approx(3 * X[:, 0] + 1, abs=0.1)


def test_tightening_sheds_what_the_data_does_not_need():
    y = X[:, 0] ** 2 + np.random.default_rng(2).normal(0, 0.01, 300)
    tape = freed(plus(add(scale(multiply(power(x, 1.8), power(z, 0.1)), 1.2), z, 0.3), 0.5))
    sample = Sample.of(X.T, y, None, False)
    tight, _ = tighten(tape, sample, 300, fit(tape, sample, 300, 30, np.inf), 0.03)
    assert to_sum(tight, ATOMS) == power(x, 2)
    assert FIXED not in tight[tape[:, STATE] == FREE, STATE]


@pytest.mark.parametrize(
    ("form", "bounded"),
    [
        (power(add(x, z, -1), -1), False),
        (power(plus(add(x, z, -1), 2.6), -1), True),
        (power(plus(add(power(x, 2), x, -3), 2.3), -1), True),  # least value 0.05
        (power(plus(add(power(x, 2), x, -3), 2.2), -1), False),
        (call("log", call("sin", x)), True),
        (call("log", call("cos", x)), False),
        (power(plus(x, -1), 0.5), False),
        (call("exp", call("exp", call("exp", x))), False),
        (power(call("abs", plus(x, -1)), -1), False),
        (power(plus(call("abs", plus(x, -1)), 0.01), -1), True),
        (power(plus(call("tanh", x), -0.5), -1), False),  # tanh(0.5) = 0.462
        (power(plus(call("tanh", x), -0.46), -1), True),
    ],
)
def test_poles_are_found(form, bounded):
    assert is_bounded(to_tape(form), np.array([[0.5, 3.0], [0.5, 3.0]])) == bounded
