"""The host's own moves: fitting a graft, pruning, and the formulas that a lineage starts from."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from cocgp.fitting import views
from cocgp.fitting.least_squares import fit
from cocgp.fitting.snapping import tighten
from cocgp.fitting.tape import ADD, COLUMN, FIXED, FREE, NUMBER, OP, STATE, VALUE, Tape, to_sum
from cocgp.formula.terms import Sum
from cocgp.search.auto import grafts
from cocgp.search.auto.front import Entry, Front
from cocgp.search.auto.space import UNUSABLE, Space
from cocgp.tune import T

NATS_PER_NODE = T("nats", 1.5)  # what a node must add to the log likelihood to be chosen
MAX_PRICE = T("maxprice", 0.1)
MAX_WIDENED = 10
MAX_LINEAR = 32


class Breeder:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.least_price = 2 * NATS_PER_NODE / space.size

    def price(self, rng: np.random.Generator, most: float = MAX_PRICE) -> float:
        """A price for each node, in log cost, drawn evenly over the scales that matter."""
        least = min(self.least_price / 2, MAX_PRICE)
        return least * (max(min(most, MAX_PRICE), least) / least) ** rng.random()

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
        return self.loosened(tape)

    def loosened(self, tape: Tape) -> Tape:
        tape, sample = grafts.loosened(tape), self.space.sample
        views.use_signs(
            tape, sample.columns, min(sample.size, 512), self.space.vocabulary.real_powers
        )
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
            goal = before - self.least_price
            cost, _ = fit(tape, sample, rows, T("steps1", 6), goal)
            if not cost < goal:
                return
            tape = space.normalised(tape)
            if rng.random() < T("loose", 0.5) or before - cost > 1:
                tape = (
                    self.tinkered(tape, rng)
                    if rng.random() < T("tinker2", 0.3)
                    else self.loosened(tape)
                )
            fitted = fit(tape, sample, rows, T("steps2", 20), cost - 0.02)
            price = max(
                self.price(rng, (before - fitted[0]) / 8), 0.0 if rows == space.size else 2 / rows
            )
            self.settle(tighten(tape, sample, rows, fitted, price)[0], rows, fronts)

    def settle(self, tape: Tape, rows: int, fronts: list[Front]) -> Entry | None:
        """Offers a tape that was fitted on `rows` rows, refitting it on all if it is close."""
        space = self.space
        if rows < space.size:
            tape = space.normalised(tape)
            size = views.outline(tape)[1][-1]
            fit(tape, space.sample, space.size, 4, fronts[0].merit_at(size))
        form = to_sum(tape, space.atoms)
        entry = space.entry(form, lambda *mark: any(front.would_take(*mark) for front in fronts))
        for front in fronts if entry else ():
            front.offer(entry)
        return entry

    def shrunk(self, base: Entry, fronts: list[Front], rng: np.random.Generator) -> Entry:
        """`base` less a random piece, refitted. It is offered to the fronts, but need not be taken."""
        space = self.space
        with suppress(*UNUSABLE):
            tape = space.normalised(grafts.pruned(base.tape, rng))
            tape[0, STATE] = FREE if rng.random() < 0.5 else tape[0, STATE]
            fit(tape, space.sample, space.size, 5, base.cost + 0.5)
            if entry := space.entry(to_sum(tape, space.atoms)):
                for front in fronts:
                    front.offer(entry)
                return entry
        return base

    @staticmethod
    def _some(columns: np.ndarray, most: int, rng: np.random.Generator) -> list[int]:
        return list((columns if len(columns) <= most else rng.permutation(columns)[:most]).tolist())
