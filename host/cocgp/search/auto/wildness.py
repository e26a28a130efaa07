"""How far a formula strays just outside the table, or between its rows, where new rows may lie."""

import math

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.fitting import views
from cocgp.fitting.sample import Sample
from cocgp.fitting.tape import Tape

PROBES = 256
FARTHEST = 2.0  # spans beyond a column's range
TAME = 3.0  # spans of the target that a formula may stray by at a probe
MOST = 4.0  # factors of e past that, which is also what an undefined value counts as


class Wildness:
    def __init__(self, sample: Sample, ranges: Floats, varying: Indices) -> None:
        """Each probe is a row of the sample with one column moved, never across zero."""
        self._probes = sample.columns.take(np.arange(PROBES) % sample.size, axis=1)
        self._y, self._span = sample.y[np.arange(PROBES) % sample.size], np.ptp(sample.y) or 1.0
        moved = np.resize(varying.repeat(2), PROBES)
        low, high = ranges[moved].T
        reach = (high - low) * np.linspace(FARTHEST, 0.1, PROBES)
        below = np.where(low >= 0, np.maximum(low - reach, low / 2), low - reach)
        above = np.where(high <= 0, np.minimum(high + reach, high / 2), high + reach)
        self._probes[moved, np.arange(PROBES)] = np.where(np.arange(PROBES) % 2, below, above)

    def stray(self, tape: Tape) -> float:
        outputs = views.values(tape, self._probes, PROBES, np.array([len(tape) - 1]))[0]
        stray = np.abs(outputs - self._y).max() / (TAME * self._span)
        return min(math.log(max(stray, 1)), MOST) if math.isfinite(stray) else MOST
