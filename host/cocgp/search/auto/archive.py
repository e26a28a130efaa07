"""The archive stage: the main front, and short-lived lineages that start afresh when they stall.

Building only on the best formulas makes ever longer approximations. A law is short, and is found
by lineages that are kept short.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from cocgp.formula import terms
from cocgp.search.auto.edits import pick
from cocgp.search.auto.front import Entry, Front
from cocgp.search.auto.sample import UNUSABLE
from cocgp.search.auto.score import Judge

HEADWAY_PRICE = 0.05  # for each node, so that mere growth is no headway
NOISY_GAIN = 0.15  # islands gain less than this once what is left is mostly noise


def draw_base(judge: Judge, front: Front, lawful: bool, rng: np.random.Generator) -> Entry:
    """An entry to build on: the best at a random price, or any niche's."""
    top = front.best()
    if rng.random() < judge.space.chances.by_price[lawful]:
        return front.best(judge.space.price(rng, 3 * judge.slope(top)) - judge.space.node_price / 2)
    size = top.size * rng.random() * 1.1 + 2
    return front.niches[min(front.niches, key=lambda own: abs(own - size))]


class Archive:
    def __init__(self, judge: Judge) -> None:
        self._judge, self._tuning = judge, judge.space.tuning
        self.main = Front([judge.constant])
        reach = 2 * self._tuning.short
        self._lineages = [Front([judge.constant], reach) for _ in range(self._tuning.lineages)]

    def add(self, entries: list[Entry], front: Front) -> None:
        before = front.best(HEADWAY_PRICE).merit
        for entry in entries:
            front.offer(entry)
            self.main.offer(entry)
        if front.best(HEADWAY_PRICE).merit < before - self._tuning.headway:
            front.idle = 0

    def begin_from(self, entry: Entry) -> None:
        """Gives a formula a lineage of its own, in which no shorter approximation outranks it."""
        self.main.offer(entry)
        self._lineages[0] = Front(
            [self._judge.constant, entry], entry.size + 2 * self._tuning.short
        )

    def next_front(self, busy: list[Front], steps: int, rng: np.random.Generator) -> Front:
        """The front for a task of some steps. A lineage must see one task's results to go on."""
        free = [place for place, front in enumerate(self._lineages) if front not in busy]
        if not free or rng.random() < self._main_share():
            return self.main
        place, short = free[0], self._tuning.short
        if self._lineages[place].idle >= self._tuning.patience:
            starts = [entry for entry in self.main.niches.values() if entry.size <= short]
            is_short = rng.random() < self._tuning.chances.restart_short
            start = [starts[pick(range(len(starts)), rng)]] if is_short else []
            reach = int(short * 3 ** rng.random())
            self._lineages[place] = Front([self._judge.constant, *start], reach)
        self._lineages[place].idle += steps
        return self._lineages[place]

    def _main_share(self) -> float:
        """A noisy table repays building on the best. One that is fitted well may hide a law."""
        (noisy, unfinished, fitted), best = self._tuning.main_shares, self.main.best()
        if best.exact:
            return unfinished
        if best.unexplained < self._tuning.well_fitted:
            return fitted
        return noisy if self.main.gain < NOISY_GAIN and best.unexplained > 0.02 else unfinished

    @property
    def fronts(self) -> list[Front]:
        return [self.main, *self._lineages]

    def rescore(self, judge: Judge) -> None:
        """For a judge that sees other rows."""
        self._judge = judge
        self.restore(self.state())

    def state(self) -> dict[str, Any]:
        space = self._judge.space
        fronts = [
            [
                front.reach,
                front.idle,
                front.gain,
                [space.form(e.tape) for e in front.niches.values()],
            ]
            for front in (self.main, *self._lineages)
        ]
        return {"shifts": space.shifts.tolist(), "fronts": fronts}

    def restore(self, state: dict[str, Any]) -> None:
        """Scores each saved form afresh, as the rows and their shifts may be others."""
        judge, space = self._judge, self._judge.space
        moved = space.shifts - np.array(state["shifts"], float).reshape(space.shifts.shape)

        def column(index: int) -> terms.Sum:
            return terms.add(terms.of_atom(space.atoms[index]), terms.ONE, moved[index])

        for front, saved in zip((self.main, *self._lineages), state["fronts"], strict=False):
            reach, idle, gain, forms = saved
            front.reach = max(int(reach), self._tuning.short)
            front.idle, front.gain = int(idle), float(gain)
            if not 0 <= front.gain <= 1:
                raise ValueError(f"a gain of {gain}")
            entries = [judge.constant]
            for form in [terms.from_plain(plain, space.atoms) for plain in forms]:
                with suppress(*UNUSABLE):
                    if entry := judge.entry(
                        terms.substitute(form, column) if moved.any() else form
                    ):
                        entries.append(entry)
            front.fill(entries)
