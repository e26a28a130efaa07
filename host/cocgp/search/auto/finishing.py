"""Turns a front's entries into printed formulas: refitted, rounded and scored on every row."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import numpy as np

from cocgp.fitting.least_squares import Sample, fit
from cocgp.fitting.tape import FREE, RESTING, STATE, VALUE, to_sum
from cocgp.formula.evaluate import evaluate
from cocgp.formula.numbers import nearest_simple, simple_form
from cocgp.formula.printed import node_count
from cocgp.formula.terms import Sum
from cocgp.model import Formula
from cocgp.numerics.clock import Clock
from cocgp.search.auto.front import Entry
from cocgp.search.auto.space import UNUSABLE, Space
from cocgp.search.data import Data

REFIT_CELLS = 1_000_000
NEARLY = 0.005  # only a constant this close to a simple one is tried at it
SCORED_NODE_ROWS = 100_000_000  # a long table's front is thinned to cost about this
SECONDS_PER_NODE = 2e-5  # to round and write an entry, apart from its scoring
TIMED_ROWS = 8192
GRACE = 0.02  # of the time limit, past which entries are left off the front


class Finisher:
    def __init__(self, data: Data, space: Space, clock: Clock) -> None:
        self._data, self._space, self._clock = data, space, clock
        self._latest: tuple[Entry, Formula | None] | None = None

    def seconds(self, entries: list[Entry], chosen: Entry) -> float:
        """About how long `front` will take. A long table is timed on its first rows."""
        space, X = self._space, self._data.X
        nodes = sum(entry.size for entry in self._thinned(entries, chosen))
        if len(X) <= TIMED_ROWS:
            return nodes * SECONDS_PER_NODE
        printed, start = space.printed(chosen.form), self._clock.now()
        evaluate(printed, X[:TIMED_ROWS])
        per_row = (self._clock.now() - start) / TIMED_ROWS
        rows = len(X) * nodes / max(chosen.size, 10) + 15 * self._refit_rows
        return min(nodes * SECONDS_PER_NODE + per_row * rows, self._clock.limit / 2)

    def front(self, entries: list[Entry], chosen: Entry) -> tuple[list[Formula], int]:
        """The formulas that none beats in both size and error, and the place of the chosen one."""
        wanted = self.formula(chosen)
        formulas, clock = [wanted, self._finished(self._space.constant, False)], self._clock
        for entry in self._thinned(entries, chosen)[1:]:
            if not wanted or clock.seconds < clock.limit * (1 + GRACE) + GRACE:
                formulas.append(self._finished(entry, polish=False))
        front: list[Formula] = []
        for formula in sorted(filter(None, formulas), key=_size_and_error):
            if not front or formula.error < front[-1].error:
                front.append(formula)
        error = (wanted or front[-1]).error
        return front, next(place for place, formula in enumerate(front) if formula.error <= error)

    def formula(self, entry: Entry) -> Formula | None:
        """An entry as it would be reported."""
        if not self._latest or self._latest[0] is not entry:
            self._latest = entry, self._finished(entry, polish=True)
        return self._latest[1]

    def _finished(self, entry: Entry, polish: bool) -> Formula | None:
        space, forms = self._space, [entry.form]
        with suppress(*UNUSABLE):
            rounded = self._rounded(entry, polish) if entry.form.terms else entry.form
            if rounded != entry.form and space.entry(rounded):
                forms.insert(0, rounded)
        for form in forms:
            with suppress(*UNUSABLE):
                if formula := self._data.formula(space.printed(form), space.searched(form)):
                    return formula
        return None

    @property
    def _refit_rows(self) -> int:
        space = self._space
        return min(len(self._data.y), max(REFIT_CELLS // len(space.atoms), space.size), 2**17)

    @cached_property
    def _large_sample(self) -> Sample:
        space, rows = self._space, self._refit_rows
        return space.sample if rows == space.size else space.draw(self._data, rows)[1]

    def _rounded(self, entry: Entry, polish: bool) -> Sum:
        space, tape = self._space, entry.tape.copy()
        sample = self._large_sample if polish else space.sample
        cost, _ = fit(tape, sample, sample.size, 8 if polish else 0, math.inf)
        exact = space.is_exact(entry)
        places = np.flatnonzero(tape[:, STATE] == FREE).tolist()
        for rounding in (nearest_simple, *map(_digits, (3, 6, 12))) if exact else (_familiar,):
            for place in places if polish or sample.size < 1000 else ():
                value, simple = tape[place, VALUE], rounding(tape[place, VALUE])
                if tape[place, STATE] == FREE and abs(simple - value) <= NEARLY * min(
                    abs(value), 1
                ):
                    trial = tape.copy()
                    trial[place, VALUE], trial[place, STATE] = simple, RESTING
                    allowed = max(
                        cost + (4 if exact else 2) / sample.size, math.log(1.5 * sample.floor)
                    )
                    if fit(trial, sample, sample.size, 3, allowed)[0] <= allowed:
                        tape = trial
        return to_sum(tape, space.atoms)

    def _thinned(self, entries: list[Entry], chosen: Entry) -> list[Entry]:
        nodes = sum(entry.size for entry in entries)
        step = 1 + nodes * len(self._data.y) // SCORED_NODE_ROWS
        return [
            chosen,
            *(entry for entry in entries[::step] if entry.form.terms and entry is not chosen),
        ]


def _size_and_error(formula: Formula) -> tuple[int, float]:
    return node_count(formula.expression), formula.error


def _familiar(value: float) -> float:
    """Noise can't tell 7/8 or 3/(8π) from their neighbours, so offer only the plainest values."""
    simple = nearest_simple(value)
    numerator, denominator, pi_power = simple_form(simple) or (0, 1, 0)
    plain = abs(numerator) * denominator <= 4 and pi_power >= 0
    return simple if plain or simple * 2 % 1 == 0 else math.inf


def _digits(count: int) -> Callable[[float], float]:
    return lambda value: float(f"{value:.{count}g}")
