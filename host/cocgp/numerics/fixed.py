"""The golden model's arithmetic: bit for bit what `cocgp_hdl.units` computes."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numpy.typing import NDArray

from cocgp.numerics.jit import leaf
from cocgp_hdl.number import Format
from cocgp_hdl.opcodes import Opcode
from cocgp_hdl.tables import Curve, Tables

Words = NDArray[np.int64]

_ADD, _SUB, _MUL, _DIV, _SIN, _COS, _EXP, _LOG = map(int, Opcode)
_RECIPROCAL_CURVE, _LOG_CURVE, _SINE_CURVE, _EXP_CURVE = map(int, Curve)


class Arithmetic(NamedTuple):
    """A `Format` and its `Tables`, in a form that kernels can take."""

    integer: int
    fraction: int
    lowest: int
    highest: int
    index_bits: int
    value_bits: int
    argument_bits: int
    offset_bits: int
    turn_bits: int
    two_over_pi: int
    log2_e_bits: int
    log2_e: int
    ln_2_bits: int
    ln_2: int
    entries: Words  # of every curve in turn
    exp_lowest: int  # past these two arguments, exp is surely zero or saturated
    exp_highest: int


@cache
def arithmetic(format: Format) -> Arithmetic:
    tables = Tables(format)
    return Arithmetic._make(
        [
            *(getattr(format, name) for name in Arithmetic._fields[:4]),
            *(getattr(tables, name) for name in Arithmetic._fields[4:-3]),
            np.concatenate([tables.entries(curve) for curve in Curve]),
            round(math.log(2) * (-format.fraction - 1.5) * format.one),
            round(math.log(2) * (format.integer - 0.5) * format.one),
        ]
    )


@leaf
def apply_rows(q: Arithmetic, opcode: int, a: Words, b: Words, out: Words) -> None:
    """Set `out[i]` to `opcode(a[i], b[i])` for every row of `out`. Unary functions ignore `b`."""
    rows = range(len(out))
    if opcode == _ADD:
        for i in rows:
            out[i] = _saturate(q, a[i] + b[i])
    elif opcode == _SUB:
        for i in rows:
            out[i] = _saturate(q, a[i] - b[i])
    elif opcode == _MUL:
        for i in rows:
            out[i] = product(q, a[i], b[i])
    else:
        # Table look-ups don't vectorise, but rounding does in a loop of its own.
        if opcode == _DIV:
            for i in rows:
                out[i] = _divide(q, a[i], b[i])
        elif opcode == _EXP:
            for i in rows:
                out[i] = max(min(a[i], q.exp_highest), q.exp_lowest)
            for i in rows:
                out[i] = _exp(q, out[i])
        elif opcode == _LOG:
            for i in rows:
                out[i] = _log(q, a[i])
        else:
            for i in rows:
                out[i] = _sine(q, a[i], opcode - _SIN)
        for i in rows:
            out[i] = _round(q, out[i])


@leaf
def product(q: Arithmetic, a: int, b: int) -> int:
    return _round(q, _multiply(q, a, b))


@leaf
def logarithm(q: Arithmetic, a: int) -> int:
    return _round(q, _log(q, a))


# The next five give half LSBs, rounded down. Flipping such a value's bits negates it.


@leaf
def _multiply(q: Arithmetic, a: int, b: int) -> int:
    if q.integer + q.fraction <= 32:
        return int(np.int64(np.int32(a)) * np.int32(b) >> q.fraction - 1)
    # The whole product would pass 64 bits.
    whole, part = b >> q.fraction - 1, b & (1 << q.fraction - 1) - 1
    return a * whole + (a * part >> q.fraction - 1)


@leaf
def _divide(q: Arithmetic, a: int, b: int) -> int:
    if b == 0:
        return 2 << q.fraction
    exponent, mantissa = _normalise(q, b)
    minus_reciprocal = _curve(q, _RECIPROCAL_CURVE, mantissa) - (2 << q.value_bits)
    return (a * minus_reciprocal >> q.value_bits + exponent - q.fraction) ^ (~b >> 63)


@leaf
def _log(q: Arithmetic, a: int) -> int:
    if a == 0:
        return 0
    exponent, mantissa = _normalise(q, a)
    log2 = (exponent - q.fraction << q.value_bits) + _curve(q, _LOG_CURVE, mantissa)
    return log2 * q.ln_2 >> q.ln_2_bits + q.value_bits - q.fraction - 1


@leaf
def _sine(q: Arithmetic, a: int, quarter_turns_ahead: int) -> int:
    # The product may wrap: only whole turns are lost.
    phase = a * q.two_over_pi >> q.turn_bits + q.fraction - q.argument_bits
    quadrant = (phase >> q.argument_bits) + quarter_turns_ahead
    angle = (phase ^ -(quadrant & 1)) & (1 << q.argument_bits) - 1
    size = _curve(q, _SINE_CURVE, angle) >> q.value_bits - q.fraction - 1
    return size ^ -(quadrant >> 1 & 1)


@leaf
def _exp(q: Arithmetic, a: int) -> int:
    power = a * q.log2_e >> q.log2_e_bits + q.fraction - q.argument_bits
    mantissa = (1 << q.value_bits) + _curve(q, _EXP_CURVE, power & (1 << q.argument_bits) - 1)
    return mantissa << 32 >> 31 + q.value_bits - q.fraction - (power >> q.argument_bits)


@leaf
def _normalise(q: Arithmetic, a: int) -> tuple[int, int]:
    """The place of the leading one of |a|, and the bits after it."""
    size = abs(a)
    exponent = 63 - leading_zeros(size)
    return exponent, size << q.argument_bits >> exponent & (1 << q.argument_bits) - 1


@leaf
def _curve(q: Arithmetic, curve: int, argument: int) -> int:
    entry = q.entries[np.uint64((curve << q.index_bits) + (argument >> q.offset_bits))]
    base, slope = entry & (1 << q.value_bits) - 1, entry >> q.value_bits
    rise = slope * (argument & (1 << q.offset_bits) - 1) >> q.offset_bits - 1
    return base + rise if argument else 0


@leaf
def _round(q: Arithmetic, halves: int) -> int:
    return _saturate(q, halves + 1 >> 1)


@leaf
def _saturate(q: Arithmetic, value: int) -> int:
    return max(min(value, q.highest), q.lowest)
