"""A predictor for the worst row of a long table: a subset on which formulas fail as they do on all.

It coevolves with the formulas. Those that fool it are its trainers: the rows where a trainer fails
worst breed into it, and drive out the rows that no trainer finds hard any more.
"""

from collections.abc import Iterator

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.formula.expression import Expression, call, column, number
from cocgp.search.data import Data

HARD_SHARE = 0.5  # of the rows; the others stay random, so that no part of the table is forgotten
BROOD_SHARE = 0.25  # of the hard rows, that one trainer replaces
FOOLED = 1.1  # times the worst error that the predictor shows, a trainer is off on all rows
EXTREME_ROWS = 256  # so that the subset spans the table's ranges
FAILING = 0.4  # of the worst miss; rows that are off by more show where the hard region is
FEWEST_FAILING, ENOUGH_FAILING = 4, 32  # fewer than the first may be wrong rows
NARROW = 0.08  # of a column's range, as the spread of the failing rows; even rows have 0.29
AT_THE_END = 2.5  # spreads from their middle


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
        """Given a trainer's errors on all rows: they are worse than it shows, or it has too few
        of the failing rows to fit anything to."""
        worst, own = errors.max(), errors[self.rows]
        seen, failing = (np.count_nonzero(each > FAILING * worst) for each in (own, errors))
        return bool(worst > FOOLED * own.max() or seen < min(ENOUGH_FAILING, failing / 2))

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


def patches(X: Floats, misses: Floats) -> Iterator[Expression]:
    """Terms that are large only where a formula fails, if that is in a narrow part of some columns'
    ranges: one with short tails, and one with long. The usual moves try no such narrow curves."""
    worst = misses[np.abs(misses).argmax()]
    failing, lows, highs = X[misses / worst > FAILING], X.min(axis=0), X.max(axis=0)
    middles, spreads, distances = failing.mean(axis=0), failing.std(axis=0), []
    for k in np.flatnonzero((spreads > 0) & (spreads < NARROW * (highs - lows))).tolist():
        end = min(lows[k], highs[k], key=lambda end: abs(end - middles[k]))
        is_at_end = abs(end - middles[k]) < AT_THE_END * spreads[k]
        origin, width = (end, 2 * (middles[k] - end)) if is_at_end else (middles[k], 2 * spreads[k])
        distance = call("mul", number(1 / width), call("add", column(k), number(-origin)))
        distances.append(distance if is_at_end else call("pow", distance, number(2)))
    if distances and len(failing) >= FEWEST_FAILING:
        away = call("add", number(0), *distances)
        yield call("mul", number(worst), call("pow", call("add", number(1), away), number(-1)))
        yield call("mul", number(worst), call("exp", call("mul", number(-1), away)))
