"""How far a formula strays just outside the table, or between its rows, where new rows may lie."""

import math

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.fitting import views
from cocgp.fitting.sample import Sample
from cocgp.fitting.tape import COS, FREE, OP, SIN, STATE, Tape

PROBES = 256
FARTHEST = 2.0  # spans beyond a column's range
TAME = 3.0  # spans of the target that a formula may stray by at a probe
MOST = 4.0  # factors of e past that, which is also what an undefined value counts as
FEW_PHASES = 12
WIDEST_STEPS = (1.6, 0.8)  # radians between a wave's phases, if there are many and if there are few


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


def waves_of(tape: Tape) -> Indices:
    return np.flatnonzero((tape[:, OP] == SIN) | (tape[:, OP] == COS))


def has_unseen_wave(tape: Tape, sample: Sample) -> bool:
    """Whether a fitted wave turns too fast for the rows to follow. On a column of few levels, such
    a wave can take any value at each, and it means nothing between them."""
    waves = waves_of(tape)
    if not len(waves):
        return False
    starts = views.outline(tape)[0]
    fitted = waves[[FREE in tape[starts[wave] : wave, STATE] for wave in waves]]
    for phases in views.values(tape, sample.columns, len(sample.y), fitted - 1):
        steps = np.sort(np.diff(np.unique(phases)))
        if len(steps) and steps[len(steps) // 2] > WIDEST_STEPS[len(steps) < FEW_PHASES]:
            return True
    return False
