"""Smooths noisy measurements at uneven times, so that their slopes can be trusted."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import BSpline
from scipy.linalg import eigh

from cocgp.arrays import Floats

DEGREE = 5  # of the splines, whose slopes are then smooth too
MOST_KNOTS = 600
PENALISED_ORDER = 4  # of the differences between coefficients; a lower one flattens peaks
STIFFNESSES = np.logspace(-8, 8, 65)
FREEDOM_PRICE = 1.4  # plain cross-validation sometimes follows the noise (Kim and Gu)
RELATIVE_NATS = 6.0  # that relative noise must gain on equal noise
NEIGHBOURS = 8  # to each side, whose misses show the noise at a row
SUSPECT, WILD = 3, 8  # times that noise: a miss of the curve through all rows, and through the rest
SLIGHT = 0.02  # of the values' spread; a smaller miss may be the spline's own


class Curve(NamedTuple):
    spline: Any
    sign: float  # of all the values, if the spline follows their logarithm; or else 0
    wild: NDArray[np.bool_]  # the rows that it passes by, as they look wrong

    def at(self, times: Floats) -> Floats:
        values = self.spline(times)
        return np.asarray(self.sign * np.exp(values) if self.sign else values)

    def slope(self, times: Floats) -> Floats:
        return np.asarray(self.spline(times, 1) * (self.at(times) if self.sign else 1))


class Smoother:
    """Eilers and Marx's penalised spline, as smooth as generalised cross-validation finds best.
    SciPy's own smoothing spline is cubic, and its slopes have twice the error."""

    def __init__(self, times: Floats, weights: Floats) -> None:
        """The times rise."""
        self._times, self._weights = times, weights / weights.mean()
        count = min(len(times) // 2, MOST_KNOTS)
        step = np.ptp(times) * (1 + 1e-9) / count
        self._knots = times[0] + step * np.arange(-DEGREE, count + DEGREE + 1)
        self._basis = BSpline.design_matrix(times, self._knots, DEGREE)
        differences = np.diff(np.eye(count + DEGREE), PENALISED_ORDER, axis=0)
        gram = (self._basis.T @ self._basis.multiply(self._weights[:, None])).toarray()
        # On these axes the data and the penalty are both diagonal, so any stiffness costs little.
        shares, self._axes = eigh(gram, gram + differences.T @ differences)
        self._shares = shares.clip(0, 1)[:, None]

    def curve(self, values: Floats) -> Curve:
        """A row is wild if the curve through the others misses it by far more than its
        neighbours. A sharp turn is not, as its neighbours are missed too."""
        curve = self._likelier(values)
        suspects = self._stand_out(curve, values, SUSPECT)
        while suspects.any():
            others = Smoother(self._times, self._weights * ~suspects)._likelier(values)
            wild = suspects & self._stand_out(others._replace(wild=suspects), values, WILD)
            if (wild == suspects).all():
                return others._replace(wild=wild)
            suspects = wild
        return curve

    def _stand_out(self, curve: Curve, values: Floats, ratio: float) -> NDArray[np.bool_]:
        misses = values - (fitted := curve.at(self._times))
        squares = np.square(misses / (fitted if curve.sign else 1)) * self._weights
        window = np.r_[np.ones(NEIGHBOURS), 0, np.ones(NEIGHBOURS)]
        sums, counts = (
            np.convolve(each * ~curve.wild, window)[NEIGHBOURS:-NEIGHBOURS] for each in (squares, 1)
        )
        is_far = squares * counts > ratio**2 * sums
        return np.asarray(is_far & (np.abs(misses) > SLIGHT * fitted.std()))

    def _likelier(self, values: Floats) -> Curve:
        """Under equal noise, or under noise in proportion to the value."""
        (score, spline), sign = self._spline(values), 0.0
        used = self._weights > 0
        if values[used].min() > 0 or values[used].max() < 0:
            logs = np.log(np.abs(np.where(used, values, 1)))
            own, of_logs = self._spline(logs)
            if own + 2 * logs[used].mean() + 2 * RELATIVE_NATS / used.sum() < score:
                spline, sign = of_logs, float(np.sign(values[used][0]))
        return Curve(spline, sign, np.zeros(len(values), bool))

    def _spline(self, values: Floats) -> tuple[float, Any]:
        """With the log of its cross-validated error."""
        shares, level = self._shares, np.average(values, weights=self._weights)
        weighted = (values - level) * self._weights
        matches = (self._axes.T @ (self._basis.T @ weighted))[:, None]
        shrunk = 1 / (shares + STIFFNESSES * (1 - shares))
        coefficients = (self._axes @ (shrunk * matches)).T + level
        misses = [self._weights @ np.square(self._basis @ own - values) for own in coefficients]
        left = np.count_nonzero(self._weights) - FREEDOM_PRICE * (shares * shrunk).sum(axis=0)
        scores = misses / np.square(np.maximum(left, 1e-3))
        best = scores.argmin()
        return np.log(scores[best] + 1e-300), BSpline(self._knots, coefficients[best], DEGREE)
