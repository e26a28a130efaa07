"""What the search reads off a tape: where it could change, and which parts would help there."""

import math

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.fitting.least_squares import Sample, first_soft, linearise_block, workspace
from cocgp.fitting.snapping import weigh
from cocgp.fitting.sweep import BLOCK, forward
from cocgp.fitting.tape import ABS, FIXED, FREE, OP, POWER, RESTING, STATE, Tape
from cocgp.numerics.jit import kernel
from cocgp.numerics.simd import DOUBLES, inlined, like, load, multiply_add, store, total

SIGN_ROWS = 512


@inlined
def _copy_block(source: Floats, row: int, table: Floats, to_row: int, start: int) -> None:
    for r in range(0, BLOCK, DOUBLES):
        store(table, to_row * table.shape[1] + start + r, load(source, row * BLOCK + r))


@kernel
def linearise(tape: Tape, sample: Sample, rows: int, site: int) -> tuple[Floats, Floats]:
    """On the first `rows` rows, a multiple of BLOCK: the weighted jacobian with the residuals
    last; and the formula's weighted slope against instruction `site`, above that one's value."""
    free = np.int64(0)
    for i in range(len(tape)):
        free += tape[i, STATE] == FREE
    work = workspace(tape, free)
    jacobian, at_site = np.empty((free + 1, rows)), np.empty((2, rows))
    soft = first_soft(tape, work, sample)
    for start in range(0, rows, BLOCK):
        linearise_block(tape, work, sample, start, free, soft)
        for k in range(free + 1):
            _copy_block(work.jacobian, k, jacobian, k, start)
        _copy_block(work.slopes, site, at_site, np.int64(0), start)
        _copy_block(work.values, site, at_site, np.int64(1), start)
    return jacobian, at_site


@kernel
def values(tape: Tape, columns: Floats, rows: int, roots: Indices) -> Floats:
    """The values of some instructions. The tape may hold several formulas, one after another."""
    work, table = workspace(tape, np.int64(0)), np.empty((len(roots), rows))
    for start in range(0, rows, BLOCK):
        forward(tape, work, columns, start)
        for k in range(len(roots)):
            _copy_block(work.values, roots[k], table, k, start)
    return table


@kernel
def outline(tape: Tape) -> tuple[Indices, Floats]:
    """Where each instruction's slice starts, and about how many nodes it would print as."""
    starts, totals, nodes = (
        workspace(tape, np.int64(0)).starts,
        np.empty(len(tape) + 1),
        np.empty(len(tape)),
    )
    weigh(tape, totals)
    for i in range(len(tape)):
        nodes[i] = totals[i + 1] - totals[starts[i]]
    return starts, nodes


def use_signs(tape: Tape, sample: Sample, real_powers: bool) -> None:
    """Drops each `abs` of what is never negative. An exponent stays free only if its base is never
    negative and `real_powers` allows."""
    places = np.flatnonzero((tape[:, OP] == ABS) | (tape[:, OP] == POWER))
    rows = min(len(sample.y), SIGN_ROWS)
    negative = values(tape, sample.columns, rows, places - 1).min(axis=1) < 0
    is_abs = tape[places, OP] == ABS
    tape[places[is_abs & ~negative]] = POWER, 1, FIXED
    tape[places[~is_abs & (negative | (not real_powers))], STATE] = RESTING


@inlined
def _dot(a: Floats, row: int, b: Floats, other: int) -> float:
    width = a.shape[1]
    even = odd = like(load(a, 0), 0.0)
    for r in range(0, width, 2 * DOUBLES):
        i, j = row * width + r, other * width + r
        even = multiply_add(load(a, i), load(b, j), even)
        odd = multiply_add(load(a, i + DOUBLES), load(b, j + DOUBLES), odd)
    return total(even + odd)


@kernel
def correlations(parts: Floats, weight: Floats, basis: Floats) -> Floats:
    """How well each part, times the weight, matches what the basis leaves of the residuals.

    The basis is orthonormal, with those residuals as its last row. Parts are left weighted.
    """
    found, last, width = np.zeros(len(parts)), len(basis) - 1, parts.shape[1]
    for k in range(len(parts)):
        for r in range(0, width, DOUBLES):
            store(parts, k * width + r, load(parts, k * width + r) * load(weight, r))
        whole = novel = _dot(parts, k, parts, k)
        for j in range(last):
            novel -= _dot(parts, k, basis, j) ** 2
        if 1e-12 * whole < novel < math.inf:
            found[k] = max(-1.0, min(1.0, _dot(parts, k, basis, last) / math.sqrt(novel)))
    return found
