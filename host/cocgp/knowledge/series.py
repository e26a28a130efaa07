"""Measurements over time, smoothed so that a formula for their rate of change can be integrated."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cocgp.arrays import Floats, Indices
from cocgp.errors import InputError
from cocgp.objectives import LOSSES, Loss

FEWEST_TIMES = 10
JUDGED_ROWS = 4096  # of a longer table, every nth row is judged; all of them shape the splines
# Longer stretches add up the features' noise, and shorter ones show too little.
WINDOW_ROWS, MOST_WINDOWS = 12, 12
GAUSS = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)  # where an interval is sampled for its integral


class Rate(NamedTuple):
    """A model's target is the slope of one of its features against another."""

    of: int
    against: int


@dataclass(frozen=True)
class Series:
    """One series or several, each in order of time. Every judged row has the interval that leads
    to it, which is empty for a series' first."""

    X: Floats  # smoothed, in the table's order, with the measured quantity as a feature
    slopes: Floats  # of that quantity, likewise
    wild: NDArray[np.bool_]  # likewise: whether its measurement looks wrong
    is_relative: bool  # whether its noise is in proportion to it
    order: Indices  # the table's rows that are judged
    measured: Floats
    levels: Floats  # the smoothed quantity at those
    steps: Floats  # the intervals' lengths
    between: Floats  # the features at each interval's two points
    windows: Indices  # where each stretch that is integrated from its own start begins
    loss: Loss = LOSSES["auto"]  # between the measurements and a formula's integral

    @classmethod
    def smoothed(cls, X: Floats, rate: Rate, codes: Indices, weights: Floats | None) -> "Series":
        """Rows with the same code are one series. The weights are of the measured quantity."""
        from cocgp.knowledge.smoothing import Smoother  # SciPy's splines are slow to import

        order = np.lexsort((X[:, rate.against], codes))
        smooth, slopes, wild = X.copy(), np.empty(len(X)), np.zeros(len(X), bool)
        judged, steps, between, windows = [], [], [], []
        start = relative_rows = 0
        for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            times = X[rows, rate.against]
            if len(np.unique(times)) < FEWEST_TIMES:
                raise InputError(f"rate: each series needs {FEWEST_TIMES} different times or more")
            own = rows[:: min(len(X) // JUDGED_ROWS + 1, len(rows) // FEWEST_TIMES)]
            lengths = np.diff(X[own, rate.against], prepend=times[0])
            points = X[own, rate.against, None] - lengths[:, None] * GAUSS
            features, even = [], Smoother(times, np.ones(len(rows)))
            for place, values in enumerate(X[rows].T):
                is_given = place == rate.against or len(np.unique(values)) < FEWEST_TIMES
                if place == rate.of:
                    curve = (even if weights is None else Smoother(times, weights[rows])).curve(
                        values
                    )
                    slopes[rows], wild[rows] = curve.slope(times), curve.wild
                    relative_rows += len(rows) * bool(curve.sign)
                elif is_given:
                    features.append(np.interp(points, times, values))
                    continue
                else:
                    curve = even.curve(values)
                smooth[rows, place] = curve.at(times)
                features.append(curve.at(points))
            count = min(max(len(own) // WINDOW_ROWS, 1), MOST_WINDOWS)
            windows += [start + len(own) * k // count for k in range(count)]
            start += len(own)
            judged.append(own)
            steps.append(lengths)
            between.append(np.stack(features, axis=-1).reshape(-1, X.shape[1]))
        order = np.concatenate(judged)
        return cls(
            smooth,
            slopes,
            wild,
            2 * relative_rows > len(X),
            order,
            X[order, rate.of],
            smooth[order, rate.of],
            np.concatenate(steps),
            np.vstack(between),
            np.array(windows),
        )

    def judged_by(self, loss: Loss, has_weights: bool) -> "Series":
        """Only the default loss goes by the noise that the splines showed."""
        loss.check(self.measured)
        is_shown = self.is_relative and loss.learns and not has_weights
        return replace(self, loss=loss, is_relative=is_shown or loss.name == "relative")

    @property
    def outliers(self) -> Indices:
        return np.flatnonzero(self.wild & self.loss.learns)

    def integrated(self, rates: Floats) -> Floats:
        """The running integral, of values at `between` along the last axis."""
        return np.cumsum((rates[..., ::2] + rates[..., 1::2]) * (self.steps / 2), axis=-1)

    def centred(self, values: Floats, weights: Floats) -> Floats:
        """Less each window's mean, which stands for its unknown start."""
        sums = np.add.reduceat(values * weights, self.windows, axis=-1)
        means = sums / np.add.reduceat(weights, self.windows)
        return values - means.repeat(np.diff(self.windows, append=len(weights)), axis=-1)
