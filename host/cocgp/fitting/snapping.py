"""Brings constants to rest at 0, 1 or a simple value where the nodes saved are worth the error.

It is Optimal Brain Surgeon (Hassibi and Stork): near a fit the error is quadratic in the constants,
which prices each move and says how the other constants make up for it.
"""

import math

import numpy as np
from numpy.typing import NDArray

from cocgp.arrays import Floats, Indices
from cocgp.fitting.least_squares import factorise, fit
from cocgp.fitting.sample import Sample
from cocgp.fitting.tape import (
    ADD,
    COS,
    FREE,
    NUMBER,
    OP,
    POWER,
    RESTING,
    SIN,
    STATE,
    TIMES,
    VALUE,
    Tape,
    find_parameters,
    find_starts,
    follow_ties,
)
from cocgp.numerics.jit import kernel
from cocgp.numerics.simd import inlined

RIDGE = 1e-11
REFIT_STEPS = 6
MAX_REFITS = 7


def tighten(
    tape: Tape, sample: Sample, rows: int, fitted: tuple[float, Floats], price: float
) -> tuple[Tape, float]:
    """Makes every move that raises the log cost by less than `price` for each node that it saves.
    The quadratic proposes a batch, and a refit confirms it or halves it."""
    cost, gram = fitted
    refused, limit = np.zeros(len(tape), np.bool_), len(tape)
    for _ in range(MAX_REFITS):
        trial = tape.copy()
        count, saved, first = _snap(trial, gram, sample.floor * rows, price, limit, refused)
        if not count:
            break
        allowed = cost + price * saved
        trial_cost, trial_gram = fit(trial, sample, rows, REFIT_STEPS, allowed)
        if trial_cost <= allowed or trial_cost < math.log(1e4 * sample.floor):
            tape, cost, gram = trial, trial_cost, trial_gram
        elif count > 1:
            limit = count // 2
        else:
            refused[first], limit = True, max(limit, 2)
    return tape, cost


@inlined
def weigh(tape: Tape, totals: Floats) -> None:
    """Running totals of about how many printed nodes each instruction makes."""
    totals[0] = 0
    for i in range(len(tape)):
        op, value = tape[i, OP], tape[i, VALUE]
        if op == NUMBER:
            nodes = 1.5 * (value != 0)
        elif op == ADD:
            nodes = 0.5 + 1.5 * (value != 1)
        elif op == POWER:
            nodes = 2.0 * (value != 1)
        else:
            nodes = 0.3 if op == TIMES else 1.0
        totals[i + 1] = totals[i] + nodes


@inlined
def _move(tape: Tape, starts: Indices, i: int, drop: bool) -> tuple[float, float]:
    """A value to rest at, and the nodes that it saves, beside those of a dropped operand."""
    op, value = tape[i, OP], tape[i, VALUE]
    if op == NUMBER:
        for j in range(i + 1, len(tape)):
            if starts[j] == i and tape[j, OP] != ADD:
                if tape[j, OP] == SIN or tape[j, OP] == COS:
                    return np.rint(value / (math.pi / 2)) * (math.pi / 2), 2.0
                break
        return (0.0, 2.0) if drop or abs(abs(value) - 1) > 0.05 else (math.copysign(1, value), 1.0)
    if drop:
        return 0.0, 3.0
    if op == ADD:
        return math.copysign(1.0, value), 2.0 if value > 0 else 1.0
    half = np.rint(value * 2) / 2 if abs(value) < 4 else np.rint(value)
    half = math.copysign(max(abs(half), 0.5), value)
    return half, 3.0 if half == 1 else 1.0


@inlined
def _hold(spread: Floats, k: int) -> None:
    """Updates the inverse Gram matrix for constant k being held."""
    for i in range(len(spread) if spread[k, k] > 0 else 0):
        if i != k:
            share = spread[i, k] / spread[k, k]
            for j in range(len(spread)):
                spread[i, j] -= share * spread[k, j]
    for j in range(len(spread)):
        spread[k, j] = 0


@inlined
def _invert(lower: Floats, spread: Floats) -> None:
    count = len(spread)
    for column in range(count):
        x = spread[column]
        for i in range(count):
            value = 1.0 * (i == column)
            for k in range(i):
                value -= lower[i, k] * x[k]
            x[i] = value / lower[i, i]
        for i in range(count - 1, -1, -1):
            value = x[i]
            for k in range(i + 1, count):
                value -= lower[k, i] * x[k]
            x[i] = value / lower[i, i]


@kernel
def _snap(
    tape: Tape, gram: Floats, floor: float, price: float, limit: int, refused: NDArray[np.bool_]
) -> tuple[int, float, int]:
    """Makes up to `limit` moves, cheapest first. Gives their count, their saving and the first."""
    free = len(gram) - 1
    starts, places = np.empty(len(tape), np.int64), np.empty(len(tape), np.int64)
    totals, lower = np.empty(len(tape) + 1), np.empty((free + 1, free + 1))
    spread = np.empty((free, free))
    parameters = np.empty(len(tape), np.int64)
    find_starts(tape, starts)
    find_parameters(tape, parameters)
    factorise(gram, free, RIDGE, lower)
    _invert(lower, spread)
    found = 0
    for i in range(len(tape)):
        places[found] = i
        found += tape[i, STATE] == FREE
    error, count, saved, first = gram[free, free] + floor, 0, 0.0, 0
    while count < limit:
        weigh(tape, totals)
        best, best_rate, best_rest, best_nodes, best_rise = -1, price, 0.0, 0.0, 0.0
        for k in range(free):
            i = places[k]
            if tape[i, STATE] != FREE or refused[i]:
                continue
            idle = not gram[k, k] > 0
            is_offset = tape[i, OP] == NUMBER
            for drop in range(int(idle and is_offset), 1 if idle and not is_offset else 2):
                rest, nodes = _move(tape, starts, i, drop == 1)
                nodes += 0 if is_offset else (totals[i] - totals[starts[i - 1]]) * drop
                distance = tape[i, VALUE] - rest
                rise = 0.0 if idle else distance * distance / spread[k, k]
                # The quadratic can't see that a redundant constant, or an exponent that has not
                # quite converged, moves for nothing.
                redundant = spread[k, k] * gram[k, k] * RIDGE > 0.01
                if redundant or (tape[i, OP] == POWER and abs(distance) < 0.003):
                    rise = min(rise, 0.1 * price * error * min(abs(distance), 1.0))
                rate = math.log1p(rise / error) / nodes
                if 0 <= rate < best_rate:
                    best, best_rate, best_rest, best_nodes, best_rise = k, rate, rest, nodes, rise
        if best < 0:
            break
        i = places[best]
        if best_rest == 0 and tape[i, OP] != NUMBER:
            for k in range(best):
                if places[k] >= starts[i - 1] and tape[places[k], STATE] == FREE:
                    tape[places[k], STATE] = RESTING
                    _hold(spread, k)
        if spread[best, best] > 0:
            pull = (best_rest - tape[i, VALUE]) / spread[best, best]
            for k in range(free):
                tape[places[k], VALUE] += pull * spread[k, best]
        _hold(spread, np.int64(best))
        tape[i, VALUE], tape[i, STATE] = best_rest, RESTING
        first = first if count else i
        error, count, saved = error + best_rise, count + 1, saved + best_nodes
    follow_ties(tape, parameters, places)
    return count, saved, first
