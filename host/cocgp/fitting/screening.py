"""Scores many parts at once, by how much of a linearised formula's residual each would explain.

A basis here is orthonormal, and its last row is the residual. Rows are whole blocks long.
"""

import math

import numpy as np

from cocgp.arrays import Floats
from cocgp.fitting.least_squares import workspace
from cocgp.fitting.sweep import BLOCK, forward
from cocgp.fitting.tape import Tape
from cocgp.fitting.views import copy_block
from cocgp.numerics.jit import kernel, leaf
from cocgp.numerics.simd import DOUBLES, inlined, like, load, multiply_add, store, total

SPANNED = 1e-24  # a vector with less of its square outside a span is in it, but for rounding
NOVELTY = 1e-12  # a part with less of its square outside the basis has no digits left there


@inlined
def dot(a: Floats, row: int, b: Floats, other: int) -> float:
    width = a.shape[1]
    even = odd = like(load(a, 0), 0.0)
    for r in range(0, width, 2 * DOUBLES):
        i, j = row * width + r, other * width + r
        even = multiply_add(load(a, i), load(b, j), even)
        odd = multiply_add(load(a, i + DOUBLES), load(b, j + DOUBLES), odd)
    return total(even + odd)


@leaf
def explained(parts: Floats, row: int, basis: Floats, last: int) -> float:
    """The share of the residual `basis[last]` that a part explains, beside the rows before it."""
    width = parts.shape[1]
    whole = novel = dot(parts, row, parts, row)
    for j in range(0, last - 3, 4):
        a = b = c = d = like(load(parts, 0), 0.0)
        for r in range(0, width, DOUBLES):
            x, at = load(parts, row * width + r), j * width + r
            a = multiply_add(x, load(basis, at), a)
            b = multiply_add(x, load(basis, at + width), b)
            c = multiply_add(x, load(basis, at + 2 * width), c)
            d = multiply_add(x, load(basis, at + 3 * width), d)
        novel -= total(a) ** 2 + total(b) ** 2 + total(c) ** 2 + total(d) ** 2
    for j in range(last - last % 4, last):
        novel -= dot(parts, row, basis, j) ** 2
    if not NOVELTY * whole < novel < math.inf:
        return 0.0
    return min(dot(parts, row, basis, last) ** 2 / novel, 1 - NOVELTY)


@leaf
def append(span: Floats, last: int, vectors: Floats, row: int) -> float:
    """Makes row `last` of the span a unit vector of what the rest leave of a vector. Gives the
    share of its square that was left."""
    width = span.shape[1]
    for r in range(0, width, DOUBLES):
        store(span, last * width + r, load(vectors, row * width + r))
    before = after = dot(span, last, span, last)
    for _ in range(2):  # a second pass restores the digits that cancelling took
        for j in range(last):
            along = dot(span, last, span, j)
            for r in range(0, width, DOUBLES):
                at = last * width + r
                store(span, at, load(span, at) - load(span, j * width + r) * along)
        after = dot(span, last, span, last)
        if after > 1e-4 * before:
            break
    usable = SPANNED * before < after < math.inf
    for r in range(0, width, DOUBLES):
        unit = load(span, last * width + r) * (1 / math.sqrt(after))
        store(span, last * width + r, unit if usable else like(unit, 0.0))
    return max(after / before, SPANNED) if 0 < before < math.inf else 1.0


@leaf
def extend(basis: Floats, first: int) -> None:
    """Makes the rows from `first` on orthonormal too. One that the earlier ones span is zeroed."""
    for row in range(first, len(basis)):
        append(basis, row, basis, row)


@inlined
def _weigh(parts: Floats, row: int, weight: Floats) -> None:
    for r in range(0, len(weight), DOUBLES):
        at = row * len(weight) + r
        store(parts, at, load(parts, at) * load(weight, r))


@kernel
def gains(parts: Floats, weight: Floats, basis: Floats) -> Floats:
    """What each part, times the weight, would take off the log cost. Parts are left weighted."""
    found = np.empty(len(parts))
    for k in range(len(parts)):
        _weigh(parts, k, weight)
        found[k] = -math.log(1 - explained(parts, k, basis, len(basis) - 1))
    return found


@kernel
def scan(shape: Tape, u: Floats, grid: Floats, weight: Floats, basis: Floats) -> Floats:
    """The gain of shape(rate × (u − centre)), for each (rate, centre) in the grid."""
    work, found = workspace(shape, np.int64(0)), np.empty(len(grid))
    column, part = np.empty((1, len(u))), np.empty((1, len(u)))
    for k in range(len(grid)):
        for r in range(0, len(u), DOUBLES):
            store(column, r, (load(u, r) - grid[k, 1]) * grid[k, 0])
        for start in range(0, len(u), BLOCK):
            forward(shape, work, column, start)
            copy_block(work.values, len(shape) - 1, part, np.int64(0), start)
        _weigh(part, 0, weight)
        found[k] = -math.log(1 - explained(part, np.int64(0), basis, len(basis) - 1))
    return found
