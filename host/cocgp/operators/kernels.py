"""How each built-in operator is computed, on a vector of either precision."""

import math
from collections.abc import Callable
from typing import NamedTuple

from cocgp.numerics import simd
from cocgp.numerics.elementary import cos, exp, log, sin, tanh
from cocgp.numerics.simd import Vector, where


class Kernel(NamedTuple):
    value: Callable[..., Vector]
    slope: Callable[[Vector, Vector], Vector] | None = None  # given x and the value; for a `Shape`


_ERF_SLOPE = 2 / math.sqrt(math.pi)

KERNELS = {
    "add": Kernel(lambda a, b: a + b),
    "sub": Kernel(lambda a, b: a - b),
    "mul": Kernel(lambda a, b: a * b),
    "div": Kernel(lambda a, b: where(b == 0.0, 1.0, a / b)),
    "sin": Kernel(lambda x: sin(x), lambda x, y: cos(x)),
    "cos": Kernel(lambda x: cos(x), lambda x, y: 0.0 - sin(x)),
    "exp": Kernel(lambda x: exp(x), lambda x, y: y),
    "log": Kernel(lambda x: where(x == 0.0, 0.0, log(x)), lambda x, y: 1.0 / x),
    "sqrt": Kernel(lambda x: simd.sqrt(x)),
    "square": Kernel(lambda x: x * x),
    "abs": Kernel(lambda x: abs(x), lambda x, y: where(x < 0.0, -1.0, simd.like(x, 1.0))),
    "tanh": Kernel(lambda x: tanh(x), lambda x, y: 1.0 - y * y),
    "pow": Kernel(lambda a, b: where(a < 0.0, math.nan, exp(b * log(a)))),
    "tan": Kernel(lambda x: sin(x) / cos(x), lambda x, y: 1.0 + y * y),
    "atan": Kernel(lambda x: simd.each(math.atan, x), lambda x, y: 1.0 / (1.0 + x * x)),
    "asin": Kernel(lambda x: simd.each(math.asin, x), lambda x, y: 1.0 / simd.sqrt(1.0 - x * x)),
    "erf": Kernel(lambda x: simd.each(math.erf, x), lambda x, y: _ERF_SLOPE * exp(0.0 - x * x)),
    "sigmoid": Kernel(lambda x: 1.0 / (1.0 + exp(0.0 - x)), lambda x, y: y * (1.0 - y)),
    "step": Kernel(lambda x: where(x > 0.0, 1.0, 0.0 * x), lambda x, y: 0.0 * x),
    "min": Kernel(lambda a, b: where(a < b, a, b)),
    "max": Kernel(lambda a, b: where(a > b, a, b)),
    "ramp": Kernel(lambda x: where(x < 0.0, 0.0, x), lambda x, y: where(x > 0.0, 1.0, 0.0 * x)),
}
