"""The host's own moves: fitting a graft, pruning, and the formulas that a lineage starts from."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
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
from cocgp.formula.terms import Sum
from cocgp.search.auto import grafts
from cocgp.search.auto.front import Entry, Front
from cocgp.search.auto.space import UNUSABLE, Space
from cocgp.tune import T

NATS_PER_NODE = T("nats", 1.5)  # what a node must add to the log likelihood to be chosen
MAX_WIDENED = 10
MAX_LINEAR = 32
MAX_REWRITES = 12


class Breeder:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.least_price = 2 * NATS_PER_NODE / space.size

    def price(self, rng: np.random.Generator, most: float) -> float:
        """A price for each node, in log cost, drawn evenly over the scales that matter."""
        least = max(self.least_price / 2, most * T("pricespan", 0.01))
        return least * (max(most, least) / least) ** rng.random()

    def slope(self, entry: Entry) -> float:
        """What an entry's nodes have taken off the cost, on average."""
        return (self.constant.merit - entry.merit) / entry.size

    @cached_property
    def constant(self) -> Entry:
        data = self.space.data
        level = (
            np.median(data.y)
            if data.loss == "absolute"
            else np.average(data.y, weights=data.weights)
        )
        entry = self.space.entry(Sum((), float(level if data.spread else data.y[0])))
        assert entry
        return entry

    def seeds(self, rng: np.random.Generator) -> Iterator[Tape]:
        """A product of powers, fitted by logarithms, and a linear formula."""
        space = self.space
        y, positive = space.sample.y, self._some(space.positive, MAX_WIDENED, rng)
        if positive and (y.min() > 0 or y.max() < 0):
            logs = np.c_[np.log(space.sample.columns[positive, :256]).T, np.ones(len(y[:256]))]
            *exponents, level = np.linalg.lstsq(logs, np.log(np.abs(y[:256])))[0]
            tape = grafts.widen(
                np.array([(NUMBER, np.sign(y[0]) * np.exp(level), FREE)]), 0, positive
            )
            tape[2::3, VALUE] = exponents if space.vocabulary.real_powers else np.rint(exponents)
            yield tape
        columns = self._some(space.varying, min(MAX_LINEAR, space.size // 2), rng)
        terms = [row for c in columns for row in ((COLUMN, c, FIXED), (ADD, 0, FREE))]
        yield np.array([(NUMBER, 0, FREE), *terms])

    def tinkered(self, tape: Tape, rng: np.random.Generator) -> Tape:
        """The same formula with more freedom."""
        adds = np.flatnonzero(tape[:, OP] == ADD)
        if len(adds) and self.space.vocabulary.real_powers:
            if rng.random() < T("widen", 0.7):
                columns = self._some(self.space.positive, MAX_WIDENED, rng)
                tape = grafts.widen(tape, grafts.pick(adds, rng) - 1, columns)
            if rng.random() < T("raise", 0.3):
                tape = grafts.raised(tape)
        return self.loosened(tape, rng)

    def loosened(self, tape: Tape, rng: np.random.Generator) -> Tape:
        sample, vocabulary = self.space.sample, self.space.vocabulary
        tape = grafts.loosened(tape, vocabulary.real_powers and rng.random() < T("unsign", 0.25))
        views.use_signs(tape, sample.columns, min(sample.size, 512), vocabulary.real_powers)
        return tape

    def rows_for(self, tape: Tape, gain: float) -> int:
        """Enough rows that the constants' noise is small beside the gain that is hoped for."""
        constants = np.count_nonzero(tape[:, STATE] == FREE) + 4
        return min(
            max(int(T("rowsper", 10) * constants / min(max(gain, 1e-3), 1)), 128), self.space.size
        )

    def develop(
        self, tape: Tape, base: Entry, gain: float, fronts: list[Front], rng: np.random.Generator
    ) -> None:
        """Fits an edit of `base`, sheds what it doesn't need, and offers it to the fronts."""
        space, sample = self.space, self.space.sample
        with suppress(*UNUSABLE):
            rows = self.rows_for(tape, gain)
            before = base.cost if rows == space.size else fit(base.tape, sample, rows, 0, 0.0)[0]
            goal = before - max(self.least_price, T("mingain", 0.1) * self.slope(base))
            cost, _ = fit(tape, sample, rows, T("steps1", 5), goal)
            if not cost < goal:
                return
            tape = space.normalised(tape)
            if rng.random() < T("loose", 0.5) or before - cost > 0.5:
                freed = self.tinkered if rng.random() < T("tinker2", 0.3) else self.loosened
                tape = freed(tape, rng)
            fitted = fit(tape, sample, rows, T("steps2", 30), cost - 0.02)
            price = self.price(rng, min((before - fitted[0]) / 5, 0.5))
            price = max(price, 0.0 if rows == space.size else 2 / rows)
            self.settle(tighten(tape, sample, rows, fitted, price)[0], rows, fronts)

    def settle(
        self, tape: Tape, rows: int, fronts: list[Front], wanted: bool = True
    ) -> Entry | None:
        """Offers a tape that was fitted on `rows` rows, refitting it on all if it is close. Unless
        `wanted` is false, gives None for what no front takes."""
        space = self.space
        if rows < space.size:
            size = views.outline(space.normalised(tape))[1][-1] if T("renorm", 0) else None
            fit(tape, space.sample, space.size, T("steps4", 2), np.inf)

        def taken(size: int, merit: float) -> bool:
            return any(front.would_take(size, merit) for front in fronts)

        entry = space.entry(to_sum(tape, space.atoms), taken if wanted else None)
        for front in fronts if entry else ():
            front.offer(entry)
        return entry

    def varied(self, base: Entry, fronts: list[Front], rng: np.random.Generator) -> Entry:
        """`base` rewritten, less a random piece, or less its weakest pieces. It is offered to the
        fronts, but need not be taken."""
        space, draw = self.space, rng.random()
        rows = self.rows_for(base.tape, 3 * self.slope(base))
        with suppress(*UNUSABLE):
            if draw < T("rewrite", 0.2) and (others := list(rewrites(base.form))):
                tape = to_tape(others[grafts.pick(range(len(others)), rng)]())
            elif draw < T("random", 0.7):
                tape = space.normalised(grafts.pruned(base.tape, rng))
                fit(tape, space.sample, rows, T("steps3", 8), base.cost + 0.5)
            else:
                tape = self.loosened(base.tape, rng)
                fitted = fit(tape, space.sample, rows, 10, base.cost)
                price = max(self.price(rng, 4 * self.slope(base)), 2 / rows)
                tape = tighten(tape, space.sample, rows, fitted, price)[0]
            return self.settle(tape, rows, fronts, wanted=False) or base
        return base

    def simplest(self, entry: Entry, fronts: list[Front], rng: np.random.Generator) -> Entry:
        """Sheds what an exact fit doesn't need, trying rewrites and then prunings."""
        space, rows = self.space, min(self.space.size, 256)
        edits = [lambda: entry.form, *islice(rewrites(entry.form), MAX_REWRITES)]
        edits += [lambda: to_sum(grafts.pruned(entry.tape, rng), space.atoms)] * (entry.size // 2)
        for edit in edits if entry.size > 5 else ():
            with suppress(*UNUSABLE):
                tape = self.loosened(to_tape(edit()), rng)
                fitted = fit(tape, space.sample, rows, 10, entry.cost + 5)
                if fitted[0] < entry.cost + 10:
                    tape = tighten(tape, space.sample, rows, fitted, 0.3)[0]
                    found = self.settle(tape, rows, fronts)
                    if found and space.is_exact(found) and found.size < entry.size:
                        return self.simplest(found, fronts, rng)
                    if found and space.is_exact(found) and found.size == entry.size:
                        entry = found
        return entry

    @staticmethod
    def _some(columns: np.ndarray, most: int, rng: np.random.Generator) -> list[int]:
        return list((columns if len(columns) <= most else rng.permutation(columns)[:most]).tolist())
