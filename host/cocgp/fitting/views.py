"""What the search reads off a tape: where it could change, and what it computes."""

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.fitting.least_squares import first_soft, linearise_block, workspace
from cocgp.fitting.sample import Sample
from cocgp.fitting.snapping import weigh
from cocgp.fitting.sweep import BLOCK, forward
from cocgp.fitting.tape import (
    ABS,
    ADD,
    FIXED,
    FREE,
    NUMBER,
    OP,
    POWER,
    RESTING,
    STATE,
    TIMES,
    VALUE,
    Tape,
)
from cocgp.numerics.jit import kernel
from cocgp.numerics.simd import DOUBLES, inlined, load, store

SIGN_ROWS = 512


@inlined
def copy_block(source: Floats, row: int, table: Floats, to_row: int, start: int) -> None:
    for r in range(0, BLOCK, DOUBLES):
        store(table, to_row * table.shape[1] + start + r, load(source, row * BLOCK + r))


@kernel
def linearise(
    tape: Tape, sample: Sample, rows: int, sites: Indices
) -> tuple[Floats, Floats, Floats]:
    """On the first `rows` rows, a multiple of BLOCK: the weighted jacobian with the residuals
    last; the formula's weighted slope against each instruction in `sites`; and their values."""
    free = np.int64(0)
    for i in range(len(tape)):
        free += tape[i, STATE] == FREE
    work = workspace(tape, free)
    jacobian = np.empty((free + 1, rows))
    slopes, at_sites = np.empty((len(sites), rows)), np.empty((len(sites), rows))
    soft = first_soft(tape, work, sample)
    for start in range(0, rows, BLOCK):
        linearise_block(tape, work, sample, start, free, soft)
        for k in range(free + 1):
            copy_block(work.jacobian, k, jacobian, k, start)
        for k in range(len(sites)):
            copy_block(work.slopes, sites[k], slopes, k, start)
            copy_block(work.values, sites[k], at_sites, k, start)
    return jacobian, slopes, at_sites


@kernel
def values(tape: Tape, columns: Floats, rows: int, roots: Indices) -> Floats:
    """The values of some instructions. The tape may hold several formulas, one after another."""
    work, table = workspace(tape, np.int64(0)), np.empty((len(roots), rows))
    for start in range(0, rows, BLOCK):
        forward(tape, work, columns, start)
        for k in range(len(roots)):
            copy_block(work.values, roots[k], table, k, start)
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
        op, dropped = tape[i, OP], tape[i, VALUE] == 0
        nodes[i] = totals[i + 1] - totals[i]
        if op > NUMBER:
            nodes[i] = 0 if dropped and op in (ADD, POWER) else nodes[i] + nodes[i - 1]
        if op in (ADD, TIMES):
            nodes[i] += nodes[starts[i - 1] - 1]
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
