"""The main front, and short-lived lineages beside it that start afresh when they stall.

Building only on the best formulas makes ever longer approximations. A law is short, and is found
by lineages that are kept short.
"""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from cocgp.formula import terms
from cocgp.search.auto.front import Entry, Front
from cocgp.search.auto.grafts import pick
from cocgp.search.auto.space import UNUSABLE, Space

LINEAGES = 8  # at most
PATIENCE = 12  # tasks without headway after which a lineage starts again
HEADWAY, HEADWAY_PRICE = 0.2, 0.05
SHORT = 14  # lineages start from at most this size, and build on up to three times it
CLOSE = 2e-6  # of the target's spread: an approximation is not made longer to do better
LEAST_SHARE_OF_SLOPE = (
    0.1  # a chosen formula's last nodes earn this much of what its average one did
)
WELL_FITTED = 1e-4  # 1 − R²
NOISY_GAIN = 0.15  # islands gain less than this once what is left is mostly noise


class Archive:
    def __init__(self, space: Space) -> None:
        self._space = space
        self.main = Front([space.constant])
        self._lineages = [Front([space.constant], 2 * SHORT) for _ in range(LINEAGES)]
        self._close = space.constant.cost + 2 * math.log(CLOSE)

    def chosen(self) -> Entry:
        """The formula to report: every node of it earns more than noise would give it."""
        space = self._space
        longest = self.main.best(space.least_price, self._close)
        price = max(space.least_price, LEAST_SHARE_OF_SLOPE * space.slope(longest))
        return self.main.best(price, self._close)

    def merits(self, front: Front) -> list[dict[int, float]]:
        """Of the fronts that what is built on `front` may join."""
        return [each.merits for each in dict.fromkeys([front, self.main])]

    def add(self, entries: list[Entry], front: Front) -> None:
        if entries:
            before = front.best(HEADWAY_PRICE).merit
            for entry in entries:
                front.offer(entry)
                self.main.offer(entry)
            if front.best(HEADWAY_PRICE).merit < before - HEADWAY:
                front.idle = 0

    def other_than(self, front: Front) -> Front:
        return self._lineages[0] if front is self.main else self.main

    def next_front(self, lineages: int, rng: np.random.Generator) -> Front:
        if rng.random() < self._main_share():
            return self.main
        index = pick(range(lineages), rng)
        if self._lineages[index].idle > PATIENCE:
            short = [entry for entry in self.main.niches.values() if entry.size <= SHORT]
            start = short[pick(range(len(short)), rng)] if rng.random() < 0.6 else None
            entries = [self._space.constant, *filter(None, [start])]
            self._lineages[index] = Front(entries, int(SHORT * 3 ** rng.random()))
        self._lineages[index].idle += 1
        return self._lineages[index]

    def _main_share(self) -> float:
        """A noisy table repays building on the best. One that is fitted well may hide a law."""
        cost = self.main.best(0.0).cost
        if cost < self._close + 1:
            return 0.1
        if cost < self._space.constant.cost + math.log(WELL_FITTED):
            return 0.3
        return 0.9 if self.main.gain < NOISY_GAIN else 0.45

    def base(self, front: Front, rng: np.random.Generator) -> Entry:
        """An entry to build on: the best at a random price, or any niche's."""
        space = self._space
        top = front.best(space.least_price / 2)
        if rng.random() < 0.6:
            return front.best(space.price(rng, 3 * space.slope(top)))
        size = top.size * rng.random() + 2
        return front.niches[min(front.niches, key=lambda own: abs(own - size))]

    def state(self) -> dict[str, Any]:
        fronts = [
            [front.reach, front.idle, front.gain, [entry.form for entry in front.niches.values()]]
            for front in (self.main, *self._lineages)
        ]
        return {"shifts": self._space.shifts.tolist(), "fronts": fronts}

    def restore(self, state: dict[str, Any]) -> None:
        """Scores each saved form afresh, as the rows and their shifts may be others."""
        space = self._space
        moved = space.shifts - np.array(state["shifts"], float).reshape(space.shifts.shape)

        def column(index: int) -> terms.Sum:
            return terms.add(terms.of_atom(space.atoms[index]), terms.ONE, moved[index])

        for front, saved in zip((self.main, *self._lineages), state["fronts"], strict=False):
            reach, idle, gain, forms = saved
            front.reach, front.idle, front.gain = max(int(reach), SHORT), int(idle), float(gain)
            if not 0 <= front.gain <= 1:
                raise ValueError(f"a gain of {gain}")
            entries = [space.constant]
            for form in [terms.from_plain(plain, space.atoms) for plain in forms]:
                with suppress(*UNUSABLE):
                    if entry := space.entry(
                        terms.substitute(form, column) if moved.any() else form
                    ):
                        entries.append(entry)
            front.fill(entries)
