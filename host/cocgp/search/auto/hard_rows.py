"""A predictor for the worst row of a long table: a subset on which formulas fail as they do on all.

It coevolves with the formulas. Those that fool it are its trainers: the rows where a trainer fails
worst breed into it, and drive out the rows that no trainer finds hard any more.
"""

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.search.data import Data

HARD_SHARE = 0.5  # of the rows; the others stay random, so that no part of the table is forgotten
BROOD_SHARE = 0.25  # of the hard rows, that one trainer replaces
FOOLED = 1.1  # times the worst error that the predictor shows, a trainer is off on all rows
EXTREME_ROWS = 256  # so that the subset spans the table's ranges


class HardRows:
    def __init__(self, data: Data, count: int, rng: np.random.Generator) -> None:
        self._length, self._most_hard = len(data.y), int(HARD_SHARE * count)
        self.extremes = data.extreme_rows(EXTREME_ROWS)
        self._count = count - len(self.extremes)
        self.rows = self.random(rng)

    def random(self, rng: np.random.Generator) -> Indices:
        drawn = rng.choice(self._length, self._count, replace=False)
        return np.r_[self.extremes, drawn[~np.isin(drawn, self.extremes)]]

    def is_fooled(self, errors: Floats) -> bool:
        """Given a trainer's errors on all rows."""
        return bool(errors.max() > FOOLED * errors[self.rows].max())

    def bred(self, errors: Floats, rng: np.random.Generator) -> Indices:
        """The rows after one trainer. The hard ones come last."""
        brood = int(BROOD_SHARE * self._most_hard)
        # A draw weighted by squared error covers each region that fails, and not only its peak.
        keys = np.square(errors / errors.max()) / rng.exponential(size=len(errors))
        keys[errors.argmax()] = np.inf
        keys[self.rows] = -1
        young = np.argpartition(keys, -brood)[-brood:]
        steady, hard = np.split(self.rows, [len(self.rows) - self._most_hard])
        return np.r_[steady, hard[np.argsort(errors[hard], kind="stable")[brood:]], young]
