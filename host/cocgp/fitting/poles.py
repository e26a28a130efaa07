"""Proves by interval arithmetic that a formula has no pole within its columns' ranges."""

import math

import numpy as np

from cocgp.arrays import Floats
from cocgp.fitting.sweep import call
from cocgp.fitting.tape import (
    ADD,
    CALLS,
    COLUMN,
    COS,
    NUMBER,
    OP,
    OWN_CALL,
    POWER,
    SIN,
    TIMES,
    VALUE,
    Tape,
    find_starts,
)
from cocgp.numerics.jit import kernel
from cocgp.numerics.simd import DOUBLES, call_at, doubles, inlined, total
from cocgp.operators.table import OPERATORS, Shape

MAX_BOXES = 200
MAX_DEPTH = 24
OWN_POINTS = 64  # at which a function that was written in Python is tried
_EVEN = tuple(op for name, op in CALLS.items() if OPERATORS[name].shape == Shape.EVEN)
_BRANCHED = tuple(op for name, op in CALLS.items() if OPERATORS[name].shape == Shape.BRANCHED)


@inlined
def _at(op: int, x: float) -> float:
    return total(call(op, doubles(x)) * (1 / DOUBLES))


@inlined
def _sine(low: float, high: float) -> tuple[float, float]:
    turn, a, b = 2 * math.pi, math.sin(low), math.sin(high)
    crest = np.floor(high / turn - 0.25) > np.floor(low / turn - 0.25)
    trough = np.floor(high / turn + 0.25) > np.floor(low / turn + 0.25)
    return -1.0 if trough else min(a, b), 1.0 if crest else max(a, b)


@inlined
def _unary(op: int, p: float, low: float, high: float) -> tuple[float, float]:
    """The function's range, with NaN or infinity if it is undefined somewhere."""
    if op == SIN:
        return _sine(low, high)
    if op == COS:
        return _sine(low + math.pi / 2, high + math.pi / 2)
    if op == OWN_CALL:
        least, most = math.inf, -math.inf
        for k in range(OWN_POINTS + 1):
            value = call_at(int(p), low + (high - low) * k / OWN_POINTS)
            if math.isnan(value):
                return math.nan, math.nan
            least, most = min(least, value), max(most, value)
        return least, most
    if op != POWER:
        if op in _EVEN:
            low, high = max(low, -high, 0.0), max(-low, high)
        a, b = _at(op, low), _at(op, high)
        if op in _BRANCHED and (high - low >= math.pi or a > b):
            return math.nan, math.nan
        return (a, b) if a <= b else (b, a)
    a, b = low**p, high**p
    if math.isnan(a) or (p < 0 and low <= 0 <= high):
        return math.nan, math.nan
    return min(a, b, 0.0 if low < 0 < high else a), max(a, b)


@kernel
def is_bounded(tape: Tape, ranges: Floats) -> bool:
    """`ranges` has a row (low, high) for each column. Intervals overestimate where a column occurs
    twice, so a box that fails is halved, within a budget."""
    starts, bounds = np.empty(len(tape), np.int64), np.empty((len(tape), 2))
    find_starts(tape, starts)
    boxes, depth = np.empty((MAX_DEPTH + 1, len(tape), 2)), 0  # a range for each COLUMN instruction
    for i in range(len(tape)):
        for end in range(2 if tape[i, OP] == COLUMN else 0):
            boxes[0, i, end] = ranges[int(tape[i, VALUE]), end]
    for _ in range(MAX_BOXES):
        box, failed = boxes[depth], -1
        for i in range(len(tape)):
            op, p = int(tape[i, OP]), tape[i, VALUE]
            if op <= NUMBER:
                low, high = (p, p) if op == NUMBER else (box[i, 0], box[i, 1])
            elif op <= TIMES:
                a, b = bounds[starts[i - 1] - 1], bounds[i - 1]
                if op == ADD:
                    low, high = a[0] + min(p * b[0], p * b[1]), a[1] + max(p * b[0], p * b[1])
                else:
                    w, x, y, z = a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]
                    low, high = min(w, x, y, z), max(w, x, y, z)
            else:
                low, high = _unary(op, p, bounds[i - 1, 0], bounds[i - 1, 1])
            bounds[i, 0], bounds[i, 1] = low, high
            if not math.isfinite(high - low):
                failed = i
                break
        if failed < 0:
            if depth == 0:
                return True
            depth -= 1
            continue
        widest, share = -1, 0.0
        for i in range(starts[failed], failed):
            if tape[i, OP] == COLUMN:
                whole = ranges[int(tape[i, VALUE])]
                if (box[i, 1] - box[i, 0]) / (whole[1] - whole[0]) > share:
                    widest, share = i, (box[i, 1] - box[i, 0]) / (whole[1] - whole[0])
        if widest < 0 or depth == MAX_DEPTH:
            return False
        depth, middle = depth + 1, (box[widest, 0] + box[widest, 1]) / 2
        for i in range(len(tape)):
            boxes[depth, i, 0], boxes[depth, i, 1] = box[i, 0], box[i, 1]
            if tape[i, OP] == COLUMN and tape[i, VALUE] == tape[widest, VALUE]:
                box[i, 0] = boxes[depth, i, 1] = middle
    return False
