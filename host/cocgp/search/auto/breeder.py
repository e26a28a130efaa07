"""The host's own moves: fitting a graft, pruning, and the formulas that a search starts from."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from cocgp.fitting import views
from cocgp.fitting.least_squares import fit
from cocgp.fitting.snapping import tighten
from cocgp.fitting.tape import (
    ADD,
    COLUMN,
    FIXED,
    FREE,
    NUMBER,
    OP,
    STATE,
    VALUE,
    Tape,
    to_sum,
    to_tape,
)
from cocgp.formula.rewrites import rewrites
from cocgp.search.auto import grafts
from cocgp.search.auto.front import Entry, Sieve
from cocgp.search.auto.space import UNUSABLE, Space
from cocgp.search.auto.tasks import Task

MAX_WIDENED, MAX_LINEAR, MAX_REWRITES = 10, 32, 12
LEAST_ROWS, ROWS_PER_CONSTANT = 128, 10
TRIAL_STEPS, FULL_STEPS = 5, 30
BEND_ROWS = 256
CHEAP = 16  # a graft on a base below this size is fitted however little it promises

Generator = np.random.Generator


class Breeder:
    def __init__(self, space: Space) -> None:
        self._space, self._sample = space, space.sample

    def seeds(self, rng: Generator) -> Iterator[Tape]:
        """A product of powers, fitted by logarithms, and a linear formula."""
        space, y = self._space, self._sample.y[:256]
        columns = _some(space.varying, MAX_WIDENED, rng)
        logs = np.log(np.abs(np.vstack([self._sample.columns[columns, : len(y)], y]))).T
        if len(logs := logs[np.isfinite(logs).all(axis=1)]) > len(y) / 2:
            *exponents, level = np.linalg.lstsq(
                np.c_[logs[:, :-1], np.ones(len(logs))], logs[:, -1]
            )[0]
            factor = np.array([(NUMBER, np.sign(y[0] or 1) * np.exp(level), FREE)])
            tape = grafts.widen(factor, 0, columns)
            real = np.isin(columns, space.positive) & space.vocabulary.real_powers
            tape[2::3, VALUE] = np.where(real, exponents, np.rint(exponents))
            tape[2::3, STATE] = np.where(real, FREE, FIXED)
            yield tape
        columns = _some(space.varying, min(MAX_LINEAR, space.size // 2), rng)
        terms = [row for column in columns for row in ((COLUMN, column, FIXED), (ADD, 0, FREE))]
        yield np.array([(NUMBER, 0, FREE), *terms], float)

    def graft(self, task: Task, part: Tape, gain: float, sieve: Sieve, rng: Generator) -> None:
        """Tries a part whose linear `gain`, or twice that once fitted, could reach the front."""
        base = task.base
        hopeful = base.merit - 2 * gain < sieve.merit_at(base.size + 3)
        if gain > self._space.least_price and (hopeful or base.size < CHEAP):
            with suppress(*UNUSABLE):
                views.use_signs(part, self._sample, real_powers=True)
                part = self._space.normalised(part)
                part[0] = NUMBER, 0, FIXED  # the graft brings its own offset
                self.develop(grafts.graft(base.tape, task.site, part), base, gain, sieve, rng)

    def develop(self, tape: Tape, base: Entry, gain: float, sieve: Sieve, rng: Generator) -> None:
        """Fits an edit of `base`, sheds what it doesn't need, and offers it to the sieve."""
        space, sample, rows = self._space, self._sample, self._rows_for(tape, gain)
        before = base.cost if rows == space.size else fit(base.tape, sample, rows, 0, 0.0)[0]
        goal = before - max(space.least_price, 0.1 * space.slope(base))
        cost, _ = fit(tape, sample, rows, TRIAL_STEPS, goal)
        with suppress(*UNUSABLE):
            if cost < goal:
                tape = space.normalised(tape)
                if before - cost > 0.5 or rng.random() < 0.5:
                    tape = (self.tinkered if rng.random() < 0.3 else self._loosened)(tape, rng)
                fitted = fit(tape, sample, rows, FULL_STEPS, cost - 0.02)
                price = max(space.price(rng, min((before - fitted[0]) / 5, 0.5)), 1.5 / rows)
                self._settle(tighten(tape, sample, rows, fitted, price)[0], rows, sieve)

    def tinkered(self, tape: Tape, rng: Generator) -> Tape:
        """The same formula with more freedom."""
        adds = np.flatnonzero(tape[:, OP] == ADD)
        if len(adds) and self._space.vocabulary.real_powers:
            if rng.random() < 0.7:
                columns = _some(self._space.positive, MAX_WIDENED, rng)
                tape = grafts.widen(tape, grafts.pick(adds, rng) - 1, columns)
            if rng.random() < 0.3:
                tape = grafts.raised(tape)
        return self._loosened(tape, rng)

    def bend(self, base: Entry, gain: float, sieve: Sieve, rng: Generator) -> None:
        """Tries a function around a column or a term: no graft can go from x to sin x."""
        tape, names = base.tape, [name for name in grafts.BENDS if name in self._space.functions]
        if not (names and base.form.terms):
            return
        terms = np.flatnonzero(tape[:, OP] == ADD) - 1
        place = grafts.pick(np.r_[np.flatnonzero(tape[:, OP] == COLUMN), terms], rng)
        rows, start = min(len(self._sample.y), BEND_ROWS), views.outline(tape)[0][place]
        reach = np.abs(views.values(tape, self._sample.columns, rows, np.array([place]))).max()
        if 0 < reach < np.inf:
            name, rate = names[grafts.pick(range(len(names)), rng)], rng.choice([-0.6, 0.6]) / reach
            self.develop(grafts.bent(tape, start, place, name, rate), base, gain, sieve, rng)

    def varied(self, base: Entry, sieve: Sieve, rng: Generator) -> Entry:
        """`base` rewritten, less a random piece, or less its weakest pieces."""
        space, sample, draw = self._space, self._sample, rng.random()
        rows = self._rows_for(base.tape, 3 * space.slope(base))
        with suppress(*UNUSABLE):
            if draw < 0.2 and (others := list(rewrites(base.form))):
                tape = to_tape(others[grafts.pick(range(len(others)), rng)]())
            elif draw < 0.7:
                tape = space.normalised(grafts.pruned(base.tape, rng))
                fit(tape, sample, rows, 8, base.cost + 0.5)
            else:
                tape = self._loosened(base.tape, rng)
                fitted = fit(tape, sample, rows, 10, base.cost)
                price = max(space.price(rng, 4 * space.slope(base)), 2 / rows)
                tape = tighten(tape, sample, rows, fitted, price)[0]
            return self._settle(tape, rows, sieve, only_if_taken=False) or base
        return base

    def simplest(self, entry: Entry, sieve: Sieve, rng: Generator) -> Entry:
        """Sheds what an exact fit doesn't need, trying rewrites and then prunings."""
        space, rows = self._space, min(self._space.size, 256)
        edits = [lambda: entry.form, *islice(rewrites(entry.form), MAX_REWRITES)]
        edits += [lambda: to_sum(grafts.pruned(entry.tape, rng), space.atoms)] * (entry.size // 2)
        for edit in edits if entry.size > 5 else ():
            with suppress(*UNUSABLE):
                tape = self._loosened(to_tape(edit()), rng)
                fitted = fit(tape, self._sample, rows, 10, entry.cost + 5)
                if fitted[0] < entry.cost + 10:
                    tape = tighten(tape, self._sample, rows, fitted, 0.3)[0]
                    found = self._settle(tape, rows, sieve)
                    if found and space.is_exact(found) and found.size <= entry.size:
                        if found.size < entry.size:
                            return self.simplest(found, sieve, rng)
                        entry = found
        return entry

    def _loosened(self, tape: Tape, rng: Generator) -> Tape:
        real_powers = self._space.vocabulary.real_powers
        unsign = real_powers and self._space.vocabulary.has_abs and rng.random() < 0.25
        tape = grafts.loosened(tape, unsign)
        views.use_signs(tape, self._sample, real_powers)
        return tape

    def _rows_for(self, tape: Tape, gain: float) -> int:
        """Enough rows that the constants' noise is small beside the gain that is hoped for."""
        constants = np.count_nonzero(tape[:, STATE] == FREE) + 4
        rows = int(ROWS_PER_CONSTANT * constants / min(max(gain, 1e-3), 1))
        return min(max(rows, LEAST_ROWS), self._space.size)

    def _settle(
        self, tape: Tape, rows: int, sieve: Sieve, only_if_taken: bool = True
    ) -> Entry | None:
        """Offers a tape that was fitted on `rows`, refitted on all if that could count."""
        space = self._space
        if 2 * rows >= space.size > rows:
            fit(tape, self._sample, space.size, 1, np.inf)
        form = to_sum(tape, space.atoms)
        if 2 * rows < space.size:
            tape = to_tape(form)
            cost, _ = fit(tape, self._sample, space.size, 0, np.inf)
            hope = 3 * (np.count_nonzero(tape[:, STATE] == FREE) + 2) / rows
            if cost - hope < sieve.merit_at(0.8 * views.outline(tape)[1][-1]):
                fit(tape, self._sample, space.size, 2, np.inf)
                form = to_sum(tape, space.atoms)
            elif only_if_taken:
                return None
        entry = space.entry(form, sieve if only_if_taken else None)
        if entry:
            sieve.offer(entry)
        return entry


def _some(columns: np.ndarray, most: int, rng: Generator) -> list[int]:
    return list((columns if len(columns) <= most else rng.permutation(columns)[:most]).tolist())
