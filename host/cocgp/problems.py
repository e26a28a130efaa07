"""The five benchmark functions of Šikulová and Sekanina (2012), at 200 equidistant points."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import cos, exp, pi, sin

from cocgp.arrays import Floats


class Problem(NamedTuple):
    X: Floats
    y: Floats
    tolerance: float


def _sampled(law: Callable[[Floats], Floats], low: float, high: float, tolerance: float) -> Problem:
    x = np.linspace(low, high, 200)
    return Problem(x[:, None], law(x), tolerance)


PROBLEMS = {
    "F1": _sampled(lambda x: x**2 - x**3, -10, 10, 0.5),
    "F2": _sampled(lambda x: exp(abs(x)) * sin(x), -10, 10, 0.5),
    "F3": _sampled(lambda x: x**2 * exp(sin(x)) + x + sin(pi / x**3), -10, 10, 1.5),
    "F4": _sampled(
        lambda x: exp(-x) * x**3 * sin(x) * cos(x) * (sin(x) ** 2 * cos(x) - 1), 0, 10, 0.025
    ),
    "F5": _sampled(lambda x: 10 / ((x - 3) ** 2 + 5), -2, 8, 0.025),
}
