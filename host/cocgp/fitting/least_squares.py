"""Levenberg-Marquardt on a tape's free constants, and the linear view that it rests on."""

import math

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.fitting.sample import Sample, stretch
from cocgp.fitting.sweep import BLOCK, Work, backward, forward
from cocgp.fitting.tape import (
    ADD,
    EXP,
    FREE,
    OP,
    POWER,
    STATE,
    TIMES,
    VALUE,
    Tape,
    find_parameters,
    find_starts,
    follow_ties,
)
from cocgp.numerics.jit import kernel, leaf
from cocgp.numerics.simd import (
    DOUBLES,
    inlined,
    like,
    load,
    multiply_add,
    sqrt,
    store,
    total,
    where,
)

# What is left to gain, in χ², when a fit stops: one that has a goal, and one that has none
SETTLED, CONVERGED = 0.1, 1e-5
SOFT = 0.05  # of the mean absolute error


@kernel
def workspace(tape: Tape, free: int) -> Work:
    starts, parameters = np.empty(len(tape), np.int64), np.empty(len(tape), np.int64)
    find_starts(tape, starts)
    find_parameters(tape, parameters)
    size = len(tape) * BLOCK
    memory = np.empty(2 * size + (free + 4) * BLOCK + DOUBLES)
    memory = memory[-memory.ctypes.data % 64 // 8 :]
    return Work(starts, parameters, memory[:size], memory[size : 2 * size], memory[2 * size :])


@leaf
def linearise_block(
    tape: Tape, work: Work, sample: Sample, start: int, free: int, soft: float
) -> float:
    """Fills the jacobian's rows and after them the residuals, all weighted, and gives the block's
    loss. Absolute loss is reweighted least squares, which treats residuals under `soft` alike.
    A negative count of `free` constants skips the derivatives."""
    forward(tape, work, sample.columns, start)
    last, loss = (len(tape) - 1) * BLOCK, like(load(sample.y, 0), 0.0)
    for r in range(0, BLOCK, DOUBLES):
        scale = load(sample.scales, start + r)
        value, slope = stretch(sample.link, sample.knee, load(work.values, last + r))
        residual = load(sample.y, start + r) - value
        if sample.absolute:
            loss = multiply_add(abs(residual), scale, loss)
            scale = sqrt(scale / where(abs(residual) < soft, soft, abs(residual)))
        else:
            loss = multiply_add(residual * scale, residual * scale, loss)
        store(work.slopes, last + r, scale * slope)
        store(work.jacobian, max(free, 0) * BLOCK + r, residual * scale)
    if free >= 0:
        backward(tape, work, free)
    return total(loss)


@kernel(inline="always")  # on its own, it would have all of `linearise_block` compiled again
def first_soft(tape: Tape, work: Work, sample: Sample) -> float:
    """Absolute loss's `soft`, from the first block's residuals."""
    loss = (
        linearise_block(tape, work, sample, np.int64(0), np.int64(-1), 1.0)
        if sample.absolute
        else 0.0
    )
    return SOFT * loss / BLOCK + math.sqrt(sample.floor)


@inlined
def _add_gram(rows: Floats, count: int, gram: Floats) -> None:
    """Adds the rows' dot products below the diagonal, four at a time; `gram` has room to spill."""
    for i in range(count):
        for j in range(0, i + 1, 4):
            a = b = c = d = like(load(rows, 0), 0.0)
            for r in range(0, BLOCK, DOUBLES):
                x = load(rows, i * BLOCK + r)
                a = multiply_add(x, load(rows, j * BLOCK + r), a)
                b = multiply_add(x, load(rows, (j + 1) * BLOCK + r), b)
                c = multiply_add(x, load(rows, (j + 2) * BLOCK + r), c)
                d = multiply_add(x, load(rows, (j + 3) * BLOCK + r), d)
            gram[i, j] += total(a)
            gram[i, j + 1] += total(b)
            gram[i, j + 2] += total(c)
            gram[i, j + 3] += total(d)


@leaf
def factorise(gram: Floats, count: int, damping: float, lower: Floats) -> None:
    """Cholesky's factor of the Gram matrix with its diagonal raised. Row `count`, the residuals',
    comes out forward-substituted. A constant that moves nothing gets an infinite pivot."""
    for i in range(count + 1):
        for j in range(min(i + 1, count)):
            value = gram[i, j] * (1 + damping) if i == j else gram[i, j]
            for k in range(j):
                value -= lower[i, k] * lower[j, k]
            if i != j:
                lower[i, j] = value / lower[j, j]
            else:
                lower[i, i] = math.sqrt(value) if value > 1e-300 else math.inf


@inlined
def _owner(tape: Tape, starts: Indices, place: int) -> int:
    """The coefficient of the term that grows exponentially with the constant at `place`, or -1."""
    exponential = tape[place, OP] == POWER
    for above in range(place + 1, len(tape)):
        if starts[above] <= starts[place]:
            op, is_last_operand = tape[above, OP], above - 1 == place
            if exponential and op != TIMES:
                return above if op == ADD and is_last_operand else -1
            if not exponential and op != EXP and (op != ADD or is_last_operand):
                return -1
            exponential, place = exponential or op == EXP, above
    return -1


@kernel
def fit(tape: Tape, sample: Sample, rows: int, steps: int, goal: float) -> tuple[float, Floats]:
    """Fits the free constants in place on the first `rows` rows, giving up once the log cost looks
    out of reach of `goal`. Gives that cost, and the Gram matrix of jacobian and residuals.

    The cost is the mean squared error, or the square of the mean absolute error.
    """
    places, free = np.empty(len(tape), np.int64), np.int64(0)
    for i in range(len(tape) if steps else 0):
        places[free] = i
        free += tape[i, STATE] == FREE
    work, rows = workspace(tape, free), min(-(-rows // BLOCK) * BLOCK, sample.size)
    for i in range(len(work.jacobian)):
        work.jacobian[i] = 0
    gram, trial = np.zeros((free + 1, free + 4)), np.empty((free + 1, free + 4))
    lower, kept, move = np.empty((free + 1, free + 1)), np.empty(free), np.empty(free)
    owners = np.empty(free, np.int64)
    for i in range(free):
        owners[i] = _owner(tape, work.starts, places[i])
    cost, damping, soft = math.inf, 1e-7, first_soft(tape, work, sample)
    for step in range(steps + 1):
        loss = 0.0
        for i in range(free + 1):
            for j in range(free + 4):
                trial[i, j] = 0
        for start in range(0, rows, BLOCK):
            loss += linearise_block(tape, work, sample, start, free if free else -1, soft)
            _add_gram(work.jacobian, free + 1, trial)
        mean = loss / rows
        reached = math.log((mean * mean if sample.absolute else mean) + sample.floor)
        if reached < cost:
            cost, gram, trial, damping = reached, trial, gram, max(damping / 10, 1e-13)
            for i in range(free):
                kept[i] = tape[places[i], VALUE]
        elif step == 0:
            return math.inf, gram
        else:
            damping = max(damping * 30, 1e-5)
        if step == steps or damping > 100:
            break
        soft = SOFT * math.exp(cost / 2)
        factorise(gram, free, damping, lower)
        promise = 0.0
        for i in range(free - 1, -1, -1):
            value = lower[free, i]
            promise += value * value / gram[free, free]
            for k in range(i + 1, free):
                value -= lower[k, i] * move[k]
            move[i] = value / lower[i, i]
        settled = promise * rows < (SETTLED if goal < math.inf else CONVERGED) or cost < math.log(
            2 * sample.floor
        )
        hopeless = step >= 2 and promise < 0.2 and cost - 4 * promise > goal
        if settled or hopeless or not math.isfinite(promise):
            break
        for i in range(free):
            growth = 0.0  # of the log of the term that constant i multiplies
            for k in range(i):
                if owners[k] == places[i]:
                    growth += gram[i, k] * move[k] / (gram[i, i] * kept[i])
            # c × x^p is linear in log c and p, not in c and p, which matters when x is far from 1.
            growth = growth if abs(growth) < 200 else 0.0
            tape[places[i], VALUE] = (kept[i] * (1 + growth) + move[i]) * math.exp(-growth)
        follow_ties(tape, work.parameters, places)
    for i in range(free):
        tape[places[i], VALUE] = kept[i]
    if free:
        follow_ties(tape, work.parameters, places)
    return cost, gram
