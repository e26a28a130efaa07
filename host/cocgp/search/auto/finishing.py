"""Turns a front's entries into printed formulas: refitted, rounded and scored on every row."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import numpy as np

from cocgp.fitting.least_squares import Sample, fit
from cocgp.fitting.tape import FREE, RESTING, STATE, VALUE, to_sum
from cocgp.formula.numbers import nearest_simple, simple_form
from cocgp.formula.printed import node_count
from cocgp.formula.terms import Sum
from cocgp.model import Formula
from cocgp.search.auto.front import Entry
from cocgp.search.auto.space import UNUSABLE, Space

REFIT_CELLS = 1_000_000
NEARLY = 0.005  # only a constant this close to a simple one is tried at it
SCORED_NODE_ROWS = 200_000_000  # a long table's front is thinned to cost about this
SECONDS_PER_NODE_ROW = 1.5e-9
SECONDS_PER_NODE = 1.2e-5


class Finisher:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._finished: dict[Sum, Formula | None] = {}

    def seconds(self, entries: list[Entry], chosen: Entry) -> float:
        """About how long `front` will take."""
        nodes = sum(entry.size for entry in self._thinned(entries, chosen))
        refit = self._refit_rows * chosen.size * 10
        return nodes * (SECONDS_PER_NODE + SECONDS_PER_NODE_ROW * len(self._space.data.y)) + (
            SECONDS_PER_NODE_ROW * refit
        )

    def front(self, entries: list[Entry], chosen: Entry) -> tuple[list[Formula], int]:
        """The formulas that none beats in both size and error, and the place of the chosen one."""
        formulas = {e.form: self.formula(e, e is chosen) for e in self._thinned(entries, chosen)}
        self._finished = {chosen.form: formulas[chosen.form]}
        sized = [(node_count(f.expression), f.error, f) for f in formulas.values() if f]
        front: list[Formula] = []
        for _, error, formula in sorted(sized, key=lambda item: item[:2]):
            if not front or error < front[-1].error:
                front.append(formula)
        wanted = formulas[chosen.form] or front[-1]
        return front, next(i for i, formula in enumerate(front) if formula.error <= wanted.error)

    def formula(self, entry: Entry, polish: bool = True) -> Formula | None:
        if entry.form not in self._finished:
            space, forms = self._space, [entry.form]
            with suppress(*UNUSABLE):
                if better := space.entry(self._rounded(entry, polish)):
                    forms.insert(0, better.form)
            found = (space.data.formula(space.printed(f), space.searched(f)) for f in forms)
            self._finished[entry.form] = next(filter(None, found), None)
        return self._finished[entry.form]

    @property
    def _refit_rows(self) -> int:
        space = self._space
        return min(len(space.data.y), max(REFIT_CELLS // len(space.atoms), space.size), 2**17)

    @cached_property
    def _large_sample(self) -> Sample:
        space = self._space
        return space.sample if self._refit_rows == space.size else space.draw(self._refit_rows)[1]

    def _rounded(self, entry: Entry, polish: bool) -> Sum:
        space, tape = self._space, entry.tape.copy()
        sample = self._large_sample if polish else space.sample
        cost, _ = fit(tape, sample, sample.size, 8 if polish else 0, math.inf)
        exact = space.is_exact(entry)
        places = np.flatnonzero(tape[:, STATE] == FREE).tolist() if entry.form.terms else []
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
        step = math.ceil(nodes * len(self._space.data.y) / SCORED_NODE_ROWS)
        return [chosen, *(entry for entry in entries[::step] if entry is not chosen)]


def _familiar(value: float) -> float:
    """Noise can't tell 7/8 or 3/(8π) from their neighbours, so offer only the plainest values."""
    simple = nearest_simple(value)
    numerator, denominator, pi_power = simple_form(simple) or (0, 1, 0)
    plain = abs(numerator) * denominator <= 4 and pi_power >= 0
    return simple if plain or simple * 2 % 1 == 0 else math.inf


def _digits(count: int) -> Callable[[float], float]:
    return lambda value: float(f"{value:.{count}g}")
