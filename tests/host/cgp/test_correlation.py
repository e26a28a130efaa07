"""The core's scale-free score, against least squares."""

import numpy as np
import pytest

from cocgp.cgp.genome import Grid, Program
from cocgp.devices import Loss, Rules, Target, open_device

FIRST_INPUT = Program(np.zeros(4, np.int16))


def score(output, values, weight, format="Q16.16", subset=None):
    device = open_device("model", format=format)
    device.set_rules(Rules(Grid(1, columns=1), loss=Loss.PROJECTED))
    device.load_inputs(output[None])
    device.load_target(Target(values, weight))
    device.push_subset(np.arange(len(values)) if subset is None else subset)
    return device.score([FIRST_INPUT])[0]


def least_squares(output, values, weight):
    bases = [weight, weight * output], [weight]
    left, whole = (np.linalg.lstsq(np.array(basis).T, values)[1][0] for basis in bases)
    return np.log(left / whole)


@pytest.mark.parametrize("format", ["Q16.16", "Q16.20", "Q14.22"])
@pytest.mark.parametrize("scale", [-2000, -1, 0.1, 1, 30])
@pytest.mark.parametrize("noise", [0.2, 3])
def test_the_score_is_that_of_the_best_scaling_and_shift(format, scale, noise):
    rng = np.random.default_rng(0)
    part, weight, error = rng.normal(size=(3, 100))
    values, rows = 1e-7 * (weight * (part + 4) + noise * error), rng.integers(100, size=150)
    output = scale * (part + 1)
    expected = least_squares(output[rows], values[rows], weight[rows])
    assert score(output, values, weight, format, rows) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("format", ["Q16.16", "Q8.8", "Q4.12", "Q24.12"])
def test_rounding_never_makes_a_flat_output_look_good(format):
    rng = np.random.default_rng(1)
    for level in [0, *rng.choice([-1, 1], 200) * 10 ** rng.uniform(-5, 8, 200)]:
        values, weight = rng.normal(size=(2, 128))
        assert score(np.full(128, level), values, weight ** rng.integers(3), format) > -0.2


def test_an_exact_match_and_an_empty_target_have_finite_scores():
    x = np.linspace(1, 5, 64)
    assert score(x, 3 - 1e9 * x, None) == -8
    assert score(x, 0 * x, None) == score(x, x, 0 * x) == 0
