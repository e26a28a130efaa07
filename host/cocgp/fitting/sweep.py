"""Runs a tape on a block of rows: forward for its values, and backward for its derivatives."""

import math
from typing import NamedTuple

from cocgp.arrays import Floats, Indices
from cocgp.fitting.tape import (
    ADD,
    CALLS,
    COLUMN,
    LOG,
    NUMBER,
    OP,
    OWN_CALL,
    POWER,
    TIMES,
    VALUE,
    Tape,
)
from cocgp.numerics.elementary import exp, log
from cocgp.numerics.jit import leaf
from cocgp.numerics.simd import (
    DOUBLES,
    Vector,
    call_at,
    inlined,
    like,
    load,
    sqrt,
    store,
    switch,
    where,
)
from cocgp.operators.kernels import KERNELS

BLOCK = 64
OWN_STEP = 1e-7  # relative, for the slope of a function that was written in Python


class Work(NamedTuple):
    """A block for each instruction in `values` and `slopes`, and for each free constant in
    `jacobian`."""

    starts: Indices
    parameters: Indices  # see `find_parameters`
    values: Floats
    slopes: Floats  # of the whole formula, against the instruction's value
    jacobian: Floats


_values = switch({op: KERNELS[name].value for name, op in CALLS.items()})
_slopes = switch({op: KERNELS[name].slope for name, op in CALLS.items()})  # type: ignore[misc]


@inlined
def call(op: int, x: Vector) -> Vector:
    """A tape's log is the plain one, where a program's is protected."""
    value = _values(op, (x,))
    return where(x > 0.0, value, math.nan) if op == LOG else value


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
        elif op == OWN_CALL:
            for r in range(BLOCK):
                values[out + r] = call_at(int(p), values[b + r])
        elif op != POWER:
            for r in rows:
                store(values, out + r, call(op, load(values, b + r)))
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
    for r in range(0, free * BLOCK, DOUBLES):
        store(jacobian, r, like(load(values, 0), 0.0))
    for i in range(len(tape) - 1, -1, -1):
        op, p = int(tape[i, OP]), tape[i, VALUE]
        out, b = i * BLOCK, (i - 1) * BLOCK
        parameter = work.parameters[i]
        if parameter:
            row, sign = (abs(parameter) - 1) * BLOCK, math.copysign(1.0, parameter)
            for r in rows:
                slope = load(slopes, out + r) * sign
                if op == ADD:
                    slope *= load(values, b + r)
                elif op == POWER:
                    x = load(values, b + r)
                    slope *= where(x == 0.0, 0.0, load(values, out + r) * log(x))
                store(jacobian, row + r, load(jacobian, row + r) + slope)
        if op <= NUMBER:
            continue
        if op <= TIMES:
            a = (work.starts[i - 1] - 1) * BLOCK
            for r in rows:
                slope = load(slopes, out + r)
                store(slopes, a + r, slope if op == ADD else slope * load(values, b + r))
                store(slopes, b + r, slope * p if op == ADD else slope * load(values, a + r))
        elif op == OWN_CALL:
            for r in range(BLOCK):
                step = OWN_STEP * (abs(values[b + r]) + OWN_STEP**0.5)
                rise = call_at(int(p), values[b + r] + step) - values[out + r]
                slopes[b + r] = slopes[out + r] * rise / step
        elif op != POWER:
            for r in rows:
                local = _slopes(op, (load(values, b + r), load(values, out + r)))
                store(slopes, b + r, load(slopes, out + r) * local)
        elif p == 1:
            for r in rows:
                store(slopes, b + r, load(slopes, out + r))
        else:
            for r in rows:
                x = load(values, b + r)
                local = where(x == 0.0, 0.0, p * load(values, out + r) / x)
                store(slopes, b + r, load(slopes, out + r) * local)
