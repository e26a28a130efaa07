"""Edits of a tape. A graft starts out changing nothing, so fitting can only improve on the base."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cocgp.cgp.genome import Grid, Program
from cocgp.fitting.tape import (
    ABS,
    ADD,
    CALLS,
    COLUMN,
    EXP,
    FIXED,
    FREE,
    LOG,
    NUMBER,
    OP,
    POWER,
    RESTING,
    STATE,
    TIMES,
    VALUE,
    Row,
    Tape,
)

_TIMES = (TIMES, 0, FIXED)
_POWERS = {"sqrt": 0.5, "square": 2.0}
# The offsets, inside and outside, that make each function pass through zero with a slope of one
BENDS = {"sin": (0, 0), "tanh": (0, 0), "exp": (0, -1), "log": (1, 0)}
WRITABLE = {"add", "sub", "mul", "div", "pow", *_POWERS, *CALLS}


class Site(NamedTuple):
    """An instruction whose value will have b + a·part added to it, or be multiplied by that to the
    power 1/`root`. A root of zero is the limit, exp(a·part)."""

    place: int
    root: int | None = None


def insert(tape: Tape, place: int, *pieces: Tape | Sequence[Row]) -> Tape:
    return np.concatenate([tape[: place + 1], *pieces, tape[place + 1 :]])


def choose_site(tape: Tape, roots: Sequence[int], rng: np.random.Generator) -> Site:
    last, draw = len(tape) - 1, rng.random()
    if draw < (0.3 if last else 0.6):
        return Site(last)
    if draw < 0.45 or last == 0:
        return Site(last, pick(roots, rng))
    adds = np.flatnonzero(tape[:, OP] == ADD)
    if draw < 0.7:
        return Site(pick(adds, rng) - 1, pick(roots, rng))
    powers = np.flatnonzero(tape[:, OP] == POWER)
    return Site(pick(adds, rng) if draw < 0.88 or not len(powers) else pick(powers, rng) - 1)


def pick(choices: Sequence[int] | np.ndarray, rng: np.random.Generator) -> int:
    return int(choices[int(rng.random() * len(choices))])


def graft(tape: Tape, site: Site, part: Tape) -> Tape:
    after: list[Row]
    if site.root is None:
        before, after = (NUMBER, 0, FREE), [(ADD, 1, FIXED)]
    elif site.root == 0:
        before, after = (NUMBER, 0, FIXED), [(EXP, 0, FIXED), _TIMES]
    else:
        before, after = (NUMBER, 1, FREE), [(POWER, 1 / site.root, RESTING), _TIMES]
    return insert(tape, site.place, [before], part, [(ADD, 0, FREE), *after])


def widen(tape: Tape, place: int, columns: Sequence[int]) -> Tape:
    """Multiplies a value by each column to a free power, at first zero."""
    factors = [row for c in columns for row in ((COLUMN, c, FIXED), (POWER, 0, FREE), _TIMES)]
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


def program_rows(grid: Grid, program: Program, inputs: Sequence[list[Row]]) -> list[Row]:
    """A program's active graph as tape rows, given those of each input."""
    constants: list[list[Row]] = [[(NUMBER, value, FIXED)] for value in program.constants]
    written = dict(enumerate([*inputs, *constants]))
    for source, (name, sources) in grid.active(program.genes).items():
        a, b = written[sources[0]], written[sources[-1]]
        if name in ("add", "sub"):
            rows = [*a, *b, (ADD, 1 if name == "add" else -1, FIXED)]
        elif name == "mul":
            rows = [*a, (POWER, 2, FIXED)] if a is b else [*a, *b, _TIMES]
        elif name == "div":
            rows = [*a, *b, (POWER, -1, FIXED), _TIMES]
        elif name == "pow":
            rows = [*a, (LOG, 0, FIXED), *b, _TIMES, (EXP, 0, FIXED)]
        elif name == "log":
            rows = [*a, (ABS, 0, FIXED), (LOG, 0, FIXED)]
        elif name in _POWERS:
            rows = [*a, (POWER, _POWERS[name], FIXED)]
        else:
            rows = [*a, (CALLS[name], 0, FIXED)]
        written[source] = rows
    return written[int(program.genes[-1])]


def divided(rows: list[Row], unit: float) -> list[Row]:
    return [(NUMBER, 0, FIXED), *rows, (ADD, 1 / unit, FIXED)]
