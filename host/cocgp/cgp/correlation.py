"""The core's scale-free score, bit for bit: the log of the share of the target left unexplained.

With q = weight × output, and with the weight and the target as unit vectors at right angles,

    spread = Σq² − (Σ q·weight)²        left = spread − (Σ q·target)²

and left / spread is 1 − r², for the best scaling and shift of the output. Every rounding makes r²
smaller, so evolution can't breed rounding errors into a good score.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from cocgp.arrays import Floats, Indices
from cocgp.numerics import fixed
from cocgp.numerics.fixed import Arithmetic, Words
from cocgp.numerics.simd import inlined
from cocgp_hdl.number import Format
from cocgp_hdl.opcodes import BEST_CORRELATION

LEAST_SHARE = 1e-4  # a target this much short of unit length keeps `left` above zero
_LIMB = 18  # sums of squares pass 64 bits in wide formats, so they are kept in two parts


def unit_words(
    format: Format, values: Floats, weight: Floats | None, subset: Indices
) -> tuple[Words, Words]:
    """The target and the weight at each of the pool's rows, as unit vectors over the subset."""
    repeats = np.bincount(subset)
    rows = len(repeats)
    weight = np.ones(rows) if weight is None else weight[:rows]
    # A weight a little short of unit length leaves a constant output some spread.
    weights = _unit(weight, repeats, format.one**2 - format.one / 16)
    values = np.where(repeats, values[:rows], 0)
    along = (repeats * weights) @ values / max((repeats * weights) @ weights, 1)
    return _unit(values - along * weights, repeats, format.one**2 * (1 - LEAST_SHARE)), weights


def _unit(vector: Floats, repeats: Indices, square: float) -> Words:
    """Whole numbers in proportion, whose squares sum as nearly to `square` as doesn't pass it."""
    sizes = np.where(repeats, np.abs(vector), 0)
    if not 0 < (largest := sizes.max()) < math.inf:
        return np.zeros(len(vector), np.int64)
    sizes = sizes / largest
    sizes *= math.sqrt(square / (repeats @ sizes**2))
    words = sizes.astype(np.int64)
    order = np.argsort(words - sizes, kind="stable")[: np.count_nonzero(sizes)]
    growth = np.cumsum((repeats * (2 * words + 1))[order])
    words[order[growth <= square - repeats @ words**2]] += 1
    return np.where(vector < 0, -words, words)


@inlined
def correlation(q: Arithmetic, output: Words, target: Words, weight: Words) -> int:
    """BEST_CORRELATION + log(left / spread), or 0 if that is less."""
    mean = match = high = low = 0
    for i in range(len(output)):
        value = fixed.product(q, output[i], weight[i])
        mean += value * weight[i]
        match += value * target[i]
        high, low = _add_product(high, low, value, value)
    high, low = _less_square(q, high, low, mean)
    step = (q.integer + q.fraction + 1) // 2
    length: int = 64 + _LIMB - leading_zeros(high) if high else 64 - leading_zeros(low)
    shift = max(length - q.integer - q.fraction + step, 0) // step * step
    spread = _log(q, high, low, shift)
    high, low = _less_square(q, high, low, match)
    return max((BEST_CORRELATION << q.fraction) + _log(q, high, low, shift) - spread, 0)


@inlined
def _add_product(high: int, low: int, a: int, b: int) -> tuple[int, int]:
    low += a * (b & (1 << _LIMB) - 1)
    return high + a * (b >> _LIMB) + (low >> _LIMB), low & (1 << _LIMB) - 1


@inlined
def _less_square(q: Arithmetic, high: int, low: int, total: int) -> tuple[int, int]:
    size = (total >> q.fraction ^ total >> 63) & q.highest  # never more than |total|
    return _add_product(high, low, size, -size)


@inlined
def _log(q: Arithmetic, high: int, low: int, shift: int) -> int:
    """Of the word that starts at bit `shift`, made odd so that it isn't zero."""
    bits = high >> shift - _LIMB if shift > _LIMB else high << _LIMB - shift | low >> shift
    spare = 64 - q.integer - q.fraction
    return fixed.logarithm(q, bits << spare >> spare | 1)
