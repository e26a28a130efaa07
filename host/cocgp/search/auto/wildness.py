"""How far a formula strays just outside the table, or between its rows, where new rows may lie."""

import math

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.fitting import views
from cocgp.fitting.poles import is_bounded
from cocgp.fitting.sample import Sample
from cocgp.fitting.tape import COS, FREE, OP, SIN, STATE, Tape, to_tape
from cocgp.formula.terms import COLUMNS, Sum, of_atom

PROBES = 256
FARTHEST = 2.0  # spans beyond a column's range
NEAREST_POLE = 0.25  # likewise
TAME = 3.0  # spans of the target that a formula may stray by at a probe
MOST = 4.0  # factors of e past that, which is also what an undefined value counts as
FEW_PHASES = 12
FOOT, FEWEST_ON_A_PEAK = 0.15, 4  # a share of its height, and distinct values above that
WIDEST_STEPS = (1.6, 0.8)  # radians between a wave's phases, if there are many and if there are few


class Wildness:
    def __init__(self, sample: Sample, ranges: Floats, varying: Indices) -> None:
        """Each probe is a row of the sample with one column moved, never across zero."""
        probes = np.arange(PROBES)
        self._probes = sample.columns.take(probes % sample.size, axis=1)
        self._y, self._span = sample.y[probes % sample.size], np.ptp(sample.y) or 1.0
        moved, reach = np.resize(varying.repeat(2), PROBES), np.linspace(FARTHEST, 0.1, PROBES)
        self._probes[moved, probes] = _moved(ranges[moved], reach)[probes, 1 - probes % 2]
        self._near = _moved(ranges, NEAREST_POLE)

    def stray(self, tape: Tape) -> float:
        if not is_bounded(tape, self._near):  # probes would step over a pole
            return MOST
        outputs = views.values(tape, self._probes, PROBES, np.array([len(tape) - 1]))[0]
        stray = np.abs(outputs - self._y).max() / (TAME * self._span)
        return min(math.log(max(stray, 1)), MOST) if math.isfinite(stray) else MOST


def _moved(ranges: Floats, spans: Floats | float) -> Floats:
    low, high = ranges.T
    reach = (high - low) * spans
    below = np.where(low >= 0, np.maximum(low - reach, low / 2), low - reach)
    above = np.where(high <= 0, np.minimum(high + reach, high / 2), high + reach)
    return np.c_[below, above]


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


def has_unseen_peak(form: Sum, sample: Sample) -> bool:
    """Whether a peak is too narrow for the rows to show its sides. It only picks out a level or
    two of a column, and is a spike between them."""
    for atom, exponent in (factor for product, _ in form.terms for factor in product):
        if atom.op in COLUMNS:
            continue
        inner = [(each.op, e) for product, _ in atom.arg.terms for each, e in product]
        if ("sum", 2) in inner and (atom.op == "exp" or exponent < 0):
            peak = to_tape(of_atom(atom, exponent))
            ends = np.array([len(peak) - 1])
            heights = np.unique(abs(views.values(peak, sample.columns, len(sample.y), ends)))
            if np.count_nonzero(heights > FOOT * heights[-1]) < FEWEST_ON_A_PEAK:
                return True
        if has_unseen_peak(atom.arg, sample):
            return True
    return False
