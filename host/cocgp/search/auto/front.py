"""The best formula of every size: EACP's niches, with one member each."""

from typing import NamedTuple

import numpy as np

from cocgp.fitting.tape import Tape
from cocgp.formula.terms import Sum
from cocgp.selection.niches import crowds


class Entry(NamedTuple):
    form: Sum
    tape: Tape
    size: int
    cost: float  # the log of the mean squared error, or of the squared mean absolute error
    merit: float  # the cost, plus what its constants and columns would gain on noise alone


class Front:
    def __init__(self, entries: list[Entry], reach: int = 1000) -> None:
        self.reach = reach  # larger entries aren't built on
        self.idle = 0  # tasks since it last made headway
        self.gain = 1.0  # what its islands' programs have lately taken off the cost
        self.fill(entries)

    def fill(self, entries: list[Entry]) -> None:
        self.niches = {entry.size: entry for entry in entries}
        self._rank()

    def note_gain(self, gain: float) -> None:
        self.gain += 0.2 * (min(gain, 1.0) - self.gain)

    def offer(self, entry: Entry) -> None:
        rival = self.niches.get(entry.size)
        if not rival or _beats(entry.merit, rival.merit):
            self.niches[entry.size] = entry
            self._rank()

    def best(self, price: float, floor: float = -np.inf) -> Entry:
        """The best entry within reach when each node costs `price`, and merit ends at `floor`."""
        best, least = self.undominated[0], np.inf
        for entry in self.undominated:
            total = (entry.merit if entry.merit > floor else floor) + price * entry.size
            if total < least and entry.size <= self.reach:
                best, least = entry, total
        return best

    def _rank(self) -> None:
        self.merits = {size: entry.merit for size, entry in self.niches.items()}
        self.undominated: list[Entry] = []
        for size in sorted(self.niches):
            if not self.undominated or self.merits[size] < self.undominated[-1].merit:
                self.undominated.append(self.niches[size])


class Sieve:
    """Keeps the entries that some fronts would take, knowing only their merits by size."""

    def __init__(self, merits: list[dict[int, float]]) -> None:
        self._fronts = [dict(front) for front in merits]
        self.kept: list[Entry] = []

    def would_take(self, size: int, merit: float) -> bool:
        return any(_beats(merit, front.get(size, np.inf)) for front in self._fronts)

    def offer(self, entry: Entry) -> None:
        if self.would_take(entry.size, entry.merit):
            self.kept.append(entry)
            for front in self._fronts:
                front[entry.size] = min(entry.merit, front.get(entry.size, np.inf))

    def merit_at(self, size: float) -> float:
        """The first front's best merit among entries no larger than `size`."""
        return min([merit for own, merit in self._fronts[0].items() if own <= size] or [np.inf])


def _beats(merit: float, rival: float) -> bool:
    """Within one niche. A gain that is only rounding doesn't count."""
    return not crowds(0, rival - 1e-6, 0, merit)
