"""Edits of a tape. Those that add to it start out changing nothing, so fitting can only gain."""

from collections.abc import Sequence

import numpy as np

from cocgp.fitting import views
from cocgp.fitting.tape import (
    ABS,
    ADD,
    CALLS,
    COLUMN,
    FIXED,
    FREE,
    NUMBER,
    OP,
    POWER,
    RESTING,
    STATE,
    TIED,
    TIMES,
    VALUE,
    Row,
    Tape,
)

NEARLY_EQUAL = 0.1
ZERO = (NUMBER, 0, FIXED)  # in place of a part's offset, as a graft brings its own
MULTIPLY = (TIMES, 0, FIXED)
# The offsets, inside and outside, that make each function pass through zero with a slope of one
BENDS = dict.fromkeys(("sin", "tanh", "tan", "atan", "asin"), (0, 0)) | {
    "exp": (0, -1),
    "log": (1, 0),
}


def insert(tape: Tape, place: int, *pieces: Tape | Sequence[Row]) -> Tape:
    return np.concatenate([tape[: place + 1], *pieces, tape[place + 1 :]])


def pick(choices: Sequence[int] | np.ndarray, rng: np.random.Generator) -> int:
    return int(choices[int(rng.random() * len(choices))])


def widen(tape: Tape, place: int, columns: Sequence[int]) -> Tape:
    """Multiplies a value by each column to a free power, at first zero."""
    factors = [row for c in columns for row in ((COLUMN, c, FIXED), (POWER, 0, FREE), MULTIPLY)]
    return insert(tape, place, factors) if factors else tape


def raised(tape: Tape) -> Tape:
    """The whole formula to a free power, at first one."""
    return np.concatenate([[(NUMBER, 0, FREE)], tape, [(POWER, 1, FREE), (ADD, 1, RESTING)]])


def bent(tape: Tape, start: int, place: int, name: str, rate: float) -> Tape:
    """Puts about f(rate·v)/rate for the subformula v, which is v itself while the rate is small."""
    inside, outside = BENDS[name]
    before = [(NUMBER, outside / rate, FREE if outside else FIXED), (NUMBER, inside, FIXED)]
    after = [(ADD, rate, FREE), (CALLS[name], 0, FIXED), (ADD, 1 / rate, FREE)]
    return np.concatenate([tape[:start], before, insert(tape, place, after)[start:]])


def loosened(tape: Tape, unsign: bool) -> Tape:
    """Frees the resting constants. With `unsign`, even powers get an `abs`, so they can move."""
    if unsign:
        even = np.flatnonzero(
            (tape[:, OP] == POWER) & (tape[:, VALUE] % 2 == 0) & (tape[:, VALUE] > 0)
        )
        tape = np.insert(tape, even, (ABS, 0, FIXED), axis=0)
    tape = tape.copy()
    tape[tape[:, STATE] == RESTING, STATE] = FREE
    return tape


def pruned(tape: Tape, rng: np.random.Generator) -> Tape:
    """Drops a term or a factor, or takes a function off its argument."""
    tape = tape.copy()
    place = pick(np.flatnonzero((tape[:, OP] == ADD) | (tape[:, OP] >= POWER)), rng)
    if tape[place, OP] > POWER:
        tape[place] = POWER, 1, FIXED
    else:
        tape[place, VALUE] = 0
    return tape


def affine(column: int, shift: float, unit: float) -> list[Row]:
    """(column − shift) / unit"""
    return [(NUMBER, -shift / unit, FIXED), (COLUMN, column, FIXED), (ADD, 1 / unit, FIXED)]


def divided(rows: list[Row], unit: float) -> list[Row]:
    return [(NUMBER, 0, FIXED), *rows, (ADD, 1 / unit, FIXED)]


def tied(tape: Tape) -> Tape:
    """Makes one parameter of two constants that are nearly equal. Of many, some are by chance, so
    they must do the same job: raise or multiply the same columns, or make c·(1 − f)."""
    tape, starts = tape.copy(), views.outline(tape)[0]
    if tape[0, STATE] == tape[-1, STATE] == FREE:
        offset, coefficient = tape[0, VALUE], tape[-1, VALUE]
        if starts[-2] == 1 and abs(offset + coefficient) < NEARLY_EQUAL * abs(offset):
            tape[-1, VALUE], tape[-1, STATE] = -offset, TIED
    leaders: dict[tuple[float, ...], int] = {}
    for place in np.flatnonzero((tape[:, STATE] == FREE) & (tape[:, OP] != NUMBER)).tolist():
        operand = tape[starts[place - 1] : place]
        job = tape[place, OP], *operand[operand[:, OP] == COLUMN, VALUE].tolist()
        size = abs(tape[leaders.setdefault(job, place), VALUE])
        if leaders[job] != place and abs(abs(tape[place, VALUE]) / size - 1) < NEARLY_EQUAL:
            tape[place, VALUE], tape[place, STATE] = np.copysign(size, tape[place, VALUE]), TIED
    return tape


def product(factors: Sequence[Tape], exponents: Sequence[float]) -> Tape:
    rows = [
        piece
        for factor, exponent in zip(factors, exponents, strict=True)
        if exponent
        for piece in (factor, [(POWER, exponent, RESTING), MULTIPLY])
    ]
    return np.concatenate([[(NUMBER, 1, FIXED)], *rows], dtype=float)


def total(parts: Sequence[Tape], coefficients: Sequence[float], offset: Row) -> Tape:
    pairs = zip(parts, coefficients, strict=True)
    rows = [piece for part, c in pairs for piece in (part, [(ADD, c, FREE)])]
    return np.concatenate([[offset], *rows], dtype=float)


def column(index: int) -> Tape:
    return np.array([(COLUMN, index, FIXED)], float)


def called(name: str, tape: Tape) -> Tape:
    return np.concatenate([tape, [(CALLS[name], 0, FIXED)]])


def some(choices: np.ndarray, most: int, rng: np.random.Generator) -> list[int]:
    return list((choices if len(choices) <= most else rng.permutation(choices)[:most]).tolist())
