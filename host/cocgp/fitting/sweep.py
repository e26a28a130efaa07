"""Runs a tape on a block of rows: forward for its values, and backward for its derivatives."""

import math
from typing import NamedTuple

from cocgp.arrays import Floats, Indices
from cocgp.fitting.tape import (
    ABS,
    ADD,
    COLUMN,
    COS,
    EXP,
    FREE,
    LOG,
    NUMBER,
    OP,
    POWER,
    SIN,
    STATE,
    TANH,
    TIMES,
    VALUE,
    Tape,
)
from cocgp.numerics.elementary import cos, exp, log, sin, tanh
from cocgp.numerics.jit import leaf
from cocgp.numerics.simd import DOUBLES, Vector, inlined, like, load, sqrt, store, where

BLOCK = 64


class Work(NamedTuple):
    """A block for each instruction in `values` and `slopes`, and for each free constant in
    `jacobian`."""

    starts: Indices
    values: Floats
    slopes: Floats  # of the whole formula, against the instruction's value
    jacobian: Floats


@inlined
def _function(op: int, x: Vector) -> Vector:
    if op == SIN:
        return sin(x)
    if op == COS:
        return cos(x)
    if op == EXP:
        return exp(x)
    if op == LOG:
        return where(x > 0.0, log(x), math.nan)
    if op == TANH:
        return tanh(x)
    return abs(x) if op == ABS else like(x, math.nan)


@inlined
def _derivative(op: int, x: Vector, value: Vector) -> Vector:
    if op == SIN:
        return cos(x)
    if op == COS:
        return 0.0 - sin(x)
    if op == EXP:
        return value
    if op == LOG:
        return 1.0 / x
    if op == TANH:
        return 1.0 - value * value
    return where(x < 0.0, -1.0, like(x, 1.0))


@leaf
def forward(tape: Tape, work: Work, columns: Floats, start: int) -> None:
    values, rows = work.values, range(0, BLOCK, DOUBLES)
    for i in range(len(tape)):
        op, p = int(tape[i, OP]), tape[i, VALUE]
        out, b = i * BLOCK, (i - 1) * BLOCK
        if op == COLUMN:
            for r in rows:
                store(values, out + r, load(columns, int(p) * columns.shape[1] + start + r))
        elif op == NUMBER or (op == POWER and p == 0):
            for r in rows:
                store(values, out + r, like(load(values, 0), p if op == NUMBER else 1.0))
        elif op <= TIMES:
            a = (work.starts[i - 1] - 1) * BLOCK
            for r in rows:
                x, y = load(values, a + r), load(values, b + r)
                store(values, out + r, x + p * y if op == ADD else x * y)
        elif op != POWER:
            for r in rows:
                store(values, out + r, _function(op, load(values, b + r)))
        elif p == 1:
            for r in rows:
                store(values, out + r, load(values, b + r))
        elif p * 2 == math.floor(p * 2) and abs(p) <= 16:
            whole = int(abs(p))
            for r in rows:
                x = load(values, b + r)
                y = sqrt(x) if abs(p) > whole else like(x, 1.0)
                for _ in range(whole):
                    y *= x
                store(values, out + r, y if p > 0 else 1.0 / y)
        else:
            at_zero = 0.0 if p > 0 else math.inf
            for r in rows:
                store(values, out + r, log(load(values, b + r)))
            for r in rows:
                x, y = load(values, b + r), exp(p * load(values, out + r))
                store(values, out + r, where(x > 0.0, y, where(x == 0.0, at_zero, x * math.nan)))


@leaf
def backward(tape: Tape, work: Work, free: int) -> None:
    """Spreads the last instruction's slope, set by the caller, and fills `free` jacobian rows."""
    values, slopes, jacobian, rows = (
        work.values,
        work.slopes,
        work.jacobian,
        range(0, BLOCK, DOUBLES),
    )
    for i in range(len(tape) - 1, -1, -1):
        op, p = int(tape[i, OP]), tape[i, VALUE]
        out, b = i * BLOCK, (i - 1) * BLOCK
        if tape[i, STATE] == FREE:
            free -= 1
            for r in rows:
                slope = load(slopes, out + r)
                if op == ADD:
                    slope *= load(values, b + r)
                elif op == POWER:
                    x = load(values, b + r)
                    slope *= where(x == 0.0, 0.0, load(values, out + r) * log(x))
                store(jacobian, free * BLOCK + r, slope)
        if op <= NUMBER:
            continue
        if op <= TIMES:
            a = (work.starts[i - 1] - 1) * BLOCK
            for r in rows:
                slope = load(slopes, out + r)
                store(slopes, a + r, slope if op == ADD else slope * load(values, b + r))
                store(slopes, b + r, slope * p if op == ADD else slope * load(values, a + r))
        elif op != POWER:
            for r in rows:
                local = _derivative(op, load(values, b + r), load(values, out + r))
                store(slopes, b + r, load(slopes, out + r) * local)
        elif p == 1:
            for r in rows:
                store(slopes, b + r, load(slopes, out + r))
        else:
            for r in rows:
                x = load(values, b + r)
                local = where(x == 0.0, 0.0, p * load(values, out + r) / x)
                store(slopes, b + r, load(slopes, out + r) * local)
