"""Elementary functions on vectors of either precision, by range reduction and Taylor series.

They are good to a few units in the last place, which suits searching and fitting. Printed scores
and predictions use NumPy's.
"""

import math

from cocgp.numerics.simd import (
    Vector,
    binary_exponent,
    inlined,
    is_double,
    multiply_add,
    nearest,
    negate_if_odd,
    polynomial,
    two_to_the,
    where,
)

_EXP = tuple(1 / math.factorial(n) for n in range(14))
_SIN = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(11))
_ATANH = tuple(2 / (2 * n + 1) for n in range(10))
_EXP_SINGLE, _SIN_SINGLE, _ATANH_SINGLE = _EXP[:7], _SIN[:6], _ATANH[:4]

# Each constant in parts whose leading ones are short enough to multiply exactly.
_PI = (3.140625, 0.0009675025939941406, 1.5099579909783765e-07)
_LN2 = (0.693359375, -0.00021219444005469057)


@inlined
def _clamp(x: Vector, low: float, high: float) -> Vector:
    x = where(x < low, low, x)
    return where(x > high, high, x)


@inlined
def exp(x: Vector) -> Vector:
    # The ends map to the exponent fields of zero and of infinity.
    x = _clamp(x, -709.0, 710.0) if is_double(x) else _clamp(x, -88.0, 89.0)
    whole = nearest(x * (1 / math.log(2)))
    rest = multiply_add(whole, -_LN2[1], multiply_add(whole, -_LN2[0], x))
    series = polynomial(rest, _EXP) if is_double(x) else polynomial(rest, _EXP_SINGLE)
    return series * two_to_the(whole)


@inlined
def log(x: Vector) -> Vector:
    """Of |x|. Zero gives the log of the least normal number, and infinity gives NaN."""
    least = 2.0**-1022 if is_double(x) else 2.0**-126
    x = where(abs(x) < least, least, abs(x))
    whole = binary_exponent(x * math.sqrt(2))
    mantissa = x * two_to_the(0.0 - whole)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    series = polynomial(s * s, _ATANH) if is_double(x) else polynomial(s * s, _ATANH_SINGLE)
    return multiply_add(whole, math.log(2), s * series)


@inlined
def _sin_past(x: Vector, half_turns: Vector) -> Vector:
    rest = multiply_add(half_turns, -_PI[0], x)
    rest = multiply_add(half_turns, -_PI[2], multiply_add(half_turns, -_PI[1], rest))
    rest = _clamp(rest, -1.6, 1.6)  # a huge x has no digits left to reduce
    square = rest * rest
    return rest * (polynomial(square, _SIN) if is_double(x) else polynomial(square, _SIN_SINGLE))


@inlined
def sin(x: Vector) -> Vector:
    whole = nearest(x * (1 / math.pi))
    return negate_if_odd(_sin_past(x, whole), whole)


@inlined
def cos(x: Vector) -> Vector:
    whole = nearest(multiply_add(x, 1 / math.pi, 0.5))
    return negate_if_odd(_sin_past(x, whole - 0.5), whole)


@inlined
def tanh(x: Vector) -> Vector:
    return 1.0 - 2.0 / (exp(x + x) + 1.0)
