"""The best formula of every size: EACP's niches, with one member each."""

from typing import NamedTuple

import numpy as np

from cocgp.fitting.tape import Tape
from cocgp.selection.niches import crowds
from cocgp.selection.pareto import undominated


class Entry(NamedTuple):
    tape: Tape  # of a normal form
    size: int
    cost: float  # the log of the mean squared error, under the noise model that suits it best
    merit: float  # the cost, plus the price of describing the formula; lower is better
    unexplained: float = 1.0  # the share of the stretched target's variance that it leaves
    noise: int = 0  # an index into the space's noise models
    outliers: tuple[int, ...] = ()  # rows of the sample
    exact: bool = False

    @property
    def is_constant(self) -> bool:
        return len(self.tape) == 1


class Front:
    def __init__(self, entries: list[Entry], reach: int = 1000) -> None:
        self.reach = reach  # larger entries aren't built on
        self.idle = 0  # steps since it last made headway
        self.gain = 1.0  # what its islands' programs have lately taken off the cost
        self.fill(entries)

    def copy(self) -> "Front":
        twin = Front([*self.niches.values()], self.reach)
        twin.idle, twin.gain = self.idle, self.gain
        return twin

    def fill(self, entries: list[Entry]) -> None:
        self.niches = {entry.size: entry for entry in entries}
        self._rank()

    def note_gain(self, gain: float) -> None:
        self.gain += 0.2 * (min(gain, 1.0) - self.gain)

    def would_take(self, size: int, merit: float) -> bool:
        """A gain that is only rounding doesn't count."""
        rival = self.niches.get(size)
        return not rival or not crowds(0, rival.merit - 1e-6, 0, merit)

    def offer(self, entry: Entry) -> bool:
        if taken := self.would_take(entry.size, entry.merit):
            self.niches[entry.size] = entry
            self._rank()
        return taken

    def best(self, price: float = 0.0) -> Entry:
        """The best entry within reach when each node costs `price` more."""
        within = (entry for entry in self.undominated if entry.size <= self.reach)
        return min(within, key=lambda entry: entry.merit + price * entry.size)

    def cost_at(self, size: float) -> float:
        """The cost of the best entry that is no larger than `size`."""
        return min([entry.cost for entry in self.undominated if entry.size <= size] or [np.inf])

    def _rank(self) -> None:
        self.undominated = undominated(self.niches.values(), lambda e: (e.size, e.merit))
