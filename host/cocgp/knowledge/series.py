"""Measurements over time, smoothed so that a formula for their rate of change can be integrated."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.errors import InputError

FEWEST_TIMES, MOST_ROWS = 10, 20_000
DEGREE = 5  # of the splines, whose slopes are then smooth too
MOST_KNOTS = 600
PENALISED_ORDER = 4  # of the differences between coefficients; a lower one flattens peaks
# Longer stretches add up the features' noise, and shorter ones show too little.
WINDOW_ROWS, MOST_WINDOWS = 12, 12
GAUSS = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)  # where an interval is sampled for its integral


class Rate(NamedTuple):
    """A model's target is the slope of one of its features against another."""

    of: int
    against: int


@dataclass(frozen=True)
class Series:
    """One series or several, each in order of time. Every row has the interval that leads to it,
    which is empty for a series' first."""

    X: Floats  # smoothed, in the table's order, with the measured quantity as a feature
    slopes: Floats  # of that quantity, likewise
    order: Indices  # of the table's rows
    measured: Floats
    steps: Floats  # the intervals' lengths
    between: Floats  # the features at each interval's two points
    windows: Indices  # where each stretch that is integrated from its own start begins

    @classmethod
    def smoothed(cls, X: Floats, rate: Rate, codes: Indices, weights: Floats | None) -> "Series":
        """Rows with the same code are one series."""
        if len(X) > MOST_ROWS:
            raise InputError(f"rate: a table may have {MOST_ROWS:,} rows at most")
        order = np.lexsort((X[:, rate.against], codes))
        smooth, slopes, steps = np.empty_like(X), np.empty(len(X)), np.empty(len(X))
        between, windows = np.empty((len(X), 2, X.shape[1])), []
        ends = [0, *np.flatnonzero(np.diff(codes[order])) + 1, len(X)]
        for start, end in pairwise(ends):
            rows = order[start:end]
            times = X[rows, rate.against]
            if len(np.unique(times)) < FEWEST_TIMES:
                raise InputError(f"rate: each series needs {FEWEST_TIMES} different times or more")
            steps[start:end] = np.diff(times, prepend=times[0])
            points = times[:, None] - steps[start:end, None] * GAUSS
            for place, values in enumerate(X[rows].T):
                curve = _spline(times, values, None if weights is None else weights[rows])
                is_given = place == rate.against or len(np.unique(values)) < FEWEST_TIMES
                smooth[rows, place] = values if is_given else curve(times)
                held = np.interp(points, times, values)
                between[start:end, :, place] = held if is_given else curve(points)
                if place == rate.of:
                    slopes[rows] = curve(times, 1)
            count = min(max((end - start) // WINDOW_ROWS, 1), MOST_WINDOWS)
            windows += [start + (end - start) * k // count for k in range(count)]
        points = between.reshape(-1, X.shape[1])
        return cls(smooth, slopes, order, X[order, rate.of], steps, points, np.array(windows))

    def integrated(self, rates: Floats) -> Floats:
        """The running integral, of values at `between` along the last axis."""
        return np.cumsum((rates[..., ::2] + rates[..., 1::2]) * (self.steps / 2), axis=-1)

    def centred(self, values: Floats, weights: Floats) -> Floats:
        """Less each window's mean, which stands for its unknown start."""
        sums = np.add.reduceat(values * weights, self.windows, axis=-1)
        means = sums / np.add.reduceat(weights, self.windows)
        return values - means.repeat(np.diff(self.windows, append=len(weights)), axis=-1)


def _spline(times: Floats, values: Floats, weights: Floats | None) -> Any:
    """Eilers and Marx's penalised spline, as smooth as generalised cross-validation finds best.
    SciPy's own smoothing spline is cubic, and its slopes have twice the error."""
    from scipy.interpolate import BSpline
    from scipy.linalg import eigh

    count = min(len(times) // 2, MOST_KNOTS)
    step = np.ptp(times) * (1 + 1e-9) / count
    knots = times[0] + step * np.arange(-DEGREE, count + DEGREE + 1)
    roots = np.ones(len(times)) if weights is None else np.sqrt(weights / weights.mean())
    basis = BSpline.design_matrix(times, knots, DEGREE).multiply(roots[:, None]).tocsr()
    differences = np.diff(np.eye(count + DEGREE), PENALISED_ORDER, axis=0)
    gram = (basis.T @ basis).toarray()
    # On these axes the data and the penalty are both diagonal, so every smoothness costs little.
    shares, axes = eigh(gram, gram + differences.T @ differences)
    shares, level = shares.clip(0, 1)[:, None], values.mean()
    wanted = (values - level) * roots
    shrunk = 1 / (shares + np.logspace(-8, 8, 65) * (1 - shares))
    coefficients = axes @ (shrunk * (axes.T @ (basis.T @ wanted))[:, None])
    misses = np.square(basis @ coefficients - wanted[:, None]).sum(axis=0)
    scores = misses / np.square(np.maximum(len(times) - 1.4 * (shares * shrunk).sum(axis=0), 1e-3))
    return BSpline(knots, coefficients[:, scores.argmin()] + level, DEGREE)
