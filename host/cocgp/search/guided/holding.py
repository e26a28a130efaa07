"""Fits a formula's constants so that it has the shape that was asked for."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from cocgp.arrays import Floats
from cocgp.knowledge.shape import Shape
from cocgp.search.guided.fits import Fit
from cocgp.search.guided.rows import Rows

PROBES, LABEL_PROBES = 384, 48  # in all, and the fewest for each label
EDGE = 0.1  # of the probes lie at each end of a column, where a shape most often fails
PROBE_STEP = 1e-4  # of a column's range, over which a slope is taken
# Of the formula's spread, or of that over a column's range: how far a value or a slope is kept from
# zero. A wider margin fits worse, and is easier to prove.
MARGINS = 0.002, 0.02, 0.2
STEPS, SHARES, DAMPING = 6, (1, 0.4, 0.1), 1e-12
SETTLED = 1e-3  # the share of the misfit that a step must gain


class Holder:
    """It holds the shape at some probes, which is no proof."""

    def __init__(self, shape: Shape, ranges: list[tuple[float, float]], labels: int) -> None:
        lows, highs = np.transpose(ranges)
        # Multiples of irrational numbers leave smaller gaps than random points do.
        strides = np.sqrt(np.pi * np.arange(1, len(ranges) + 1) + 0.71)
        shares = np.outer(np.arange(labels * max(PROBES // labels, LABEL_PROBES)), strides) % 1
        X = lows + (highs - lows) * ((shares - EDGE) / (1 - 2 * EDGE)).clip(0, 1)
        # Each condition weighs two blocks of probes into what must be above zero.
        conditions = [(X, X, 0.0, 1.0)] * shape.positive
        for place, sign in shape.directions:
            if step := PROBE_STEP * (highs[place] - lows[place]):
                left, right = X.copy(), X.copy()
                left[:, place] = np.minimum(X[:, place], highs[place] - step)
                right[:, place] = left[:, place] + step
                conditions.append((left, right, -sign / PROBE_STEP, sign / PROBE_STEP))
        left, right, *weights = map(np.array, zip(*conditions or [(X, X, 0, 0)], strict=True))
        self._X = np.asfortranarray(np.vstack([*left, *right]))
        self._codes = np.arange(len(self._X)) % labels
        self._weights = np.repeat(weights, len(X), axis=1)

    def fits(self, fit: Fit, rows: Rows) -> Iterator[Fit]:
        """Refitted with ever wider margins, while those can be reached."""
        spread = fit.predict(rows.X, rows.codes).std()
        with suppress(np.linalg.LinAlgError, ValueError, RuntimeError):  # a step has no solution
            for margin in MARGINS:
                fit = self._fitted(fit, rows, margin * spread)
                if not self._heights(fit.predict(self._X, self._codes)).min() > 0:
                    return
                yield fit

    def _fitted(self, fit: Fit, rows: Rows, margin: float) -> Fit:
        """By sequential quadratic programming."""

        def misfit(fit: Fit) -> tuple[float, float]:
            """The shape comes first."""
            lowest = self._heights(fit.predict(self._X, self._codes)).min()
            shortfall = np.nan_to_num(margin / 2 - lowest, nan=np.inf)
            return max(shortfall, 0), rows.total(fit.predict(rows.X, rows.codes))

        least = misfit(fit)
        for _ in range(STEPS):
            heights, lifts = map(self._heights, fit.linearised(self._X, self._codes))
            system = rows.linearised(*fit.linearised(rows.X, rows.codes))
            move, before = _step(*system, lifts, margin - heights), least
            for trial in (fit.moved_to(fit.vector + share * move) for share in SHARES):
                if (reached := misfit(trial)) < least:
                    fit, least = trial, reached
                    break
            if least == before or (not before[0] and least[1] > (1 - SETTLED) * before[1]):
                break
        return fit

    def _heights(self, values: Floats) -> Floats:
        return np.asarray((values.reshape(*values.shape[:-1], 2, -1) * self._weights).sum(axis=-2))


def _step(residuals: Floats, slopes: Floats, lifts: Floats, wanted: Floats) -> Floats:
    """The move of least squares for which move·lifts ≥ wanted, as Lawson and Hanson solve that."""
    from scipy.optimize import nnls

    lengths = np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-300
    slopes = slopes / lengths
    axes = np.linalg.inv(np.linalg.cholesky(slopes @ slopes.T + DAMPING * np.eye(len(slopes))))
    free, lifts = axes @ slopes @ residuals, axes @ (lifts / lengths)
    lacks = wanted - free @ lifts
    size = max((lacks / (np.linalg.norm(lifts, axis=0) + 1e-300)).max(), 0) or 1.0
    table = np.vstack([lifts, lacks / size])
    table /= np.linalg.norm(table, axis=0) + 1e-300
    goal = np.eye(len(table))[-1]
    *along, last = table @ nnls(table, goal)[0] - goal
    return np.asarray((free - size * np.array(along) / last) @ axes / lengths[:, 0])
