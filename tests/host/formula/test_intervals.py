import numpy as np
import pytest

from cocgp.circuits.parts import ARGUMENT as U
from cocgp.circuits.parts import values
from cocgp.formula.expression import call, number
from cocgp.formula.intervals import overshoot
from cocgp.operators import OPERATORS

WAVE = call("mul", number(0.9), call("sin", call("mul", number(7), U)))


@pytest.mark.parametrize("name", sorted(OPERATORS.keys() - {"step"}))
def test_the_overshoot_bounds_what_a_dense_look_finds(name):
    inner = call("add", WAVE, number(1)) if name in ("log", "sqrt", "pow") else WAVE
    function = call(name, *[inner, call("add", U, number(0.2))][: OPERATORS[name].arity])
    stretches = np.linspace(0, 1.99, 3000)[:, None] + np.linspace(0, 0.01, 33)
    found = values(function, [stretches])
    ends = np.sort(found[:, [0, -1]])
    seen = max((found.max(1) - ends[:, 1]).max(), (ends[:, 0] - found.min(1)).max())
    assert 0 < seen <= overshoot(function, 0, 2, 0.01) < 0.1


def test_a_monotonic_curve_has_none_and_a_jump_has_no_bound():
    assert overshoot(call("sub", call("sqrt", U), call("mul", number(0.1), U)), 0, 4, 0.01) == 0
    assert overshoot(call("step", WAVE), 0, 2, 0.01) == np.inf
