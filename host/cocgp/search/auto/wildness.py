"""A small penalty on formulas that explode just outside the table, as new rows may lie there.

Among formulas that fit alike it picks the tame one. It is far too small to hide a steep law.
"""

import math

import numpy as np

from cocgp.arrays import Floats
from cocgp.fitting import views
from cocgp.fitting.least_squares import Sample
from cocgp.fitting.tape import Tape

PROBES = 256
FARTHEST = 2.0  # spans beyond a column's range
TAME = 3.0  # spans of the target that a formula may stray by at a probe
RATE, MOST = 0.03, 0.12  # log cost for each factor of e past that, and in all


class Wildness:
    def __init__(self, sample: Sample, ranges: Floats, varying: np.ndarray) -> None:
        """Each probe is a row of the sample with one column moved, never across zero."""
        self._probes = sample.columns.take(np.arange(PROBES) % sample.size, axis=1)
        self._y, self._span = sample.y[np.arange(PROBES) % sample.size], np.ptp(sample.y) or 1.0
        moved = np.resize(varying.repeat(2), PROBES)
        low, high = ranges[moved].T
        reach = (high - low) * np.linspace(FARTHEST, 0.1, PROBES)
        below = np.where(low >= 0, np.maximum(low - reach, low / 2), low - reach)
        above = np.where(high <= 0, np.minimum(high + reach, high / 2), high + reach)
        self._probes[moved, np.arange(PROBES)] = np.where(np.arange(PROBES) % 2, below, above)

    def penalty(self, tape: Tape) -> float:
        outputs = views.values(tape, self._probes, PROBES, np.array([len(tape) - 1]))[0]
        stray = np.abs(outputs - self._y).max() / (TAME * self._span)
        return min(RATE * math.log(max(stray, 1)), MOST) if math.isfinite(stray) else MOST
