"""Fits a tape's constants for its worst row, by Lawson's reweighting of least squares."""

import numpy as np

from cocgp.fitting import views
from cocgp.fitting.least_squares import fit
from cocgp.fitting.sample import Sample
from cocgp.fitting.tape import Tape

PASSES = 60
SETTLED = 1.02  # the worst error is within this of the least that it could be


def fit_worst(tape: Tape, sample: Sample, goal: float = np.inf) -> Tape:
    """Weight moves to the rows with large errors. Their weighted RMS bounds the optimum below,
    so the fit gives up once that is past the `goal`."""
    root, weights = np.array([len(tape) - 1]), (sample.scales > 0) / sample.size
    best, least, tape = tape, np.inf, tape.copy()
    for _ in range(PASSES):
        errors = np.abs(views.values(tape, sample.columns, len(sample.y), root)[0] - sample.y)
        if (worst := errors.max()) < least:
            best, least = tape.copy(), worst
        floor = np.sqrt((weights * errors**2).sum())
        if not least > SETTLED * floor or floor > SETTLED * goal:
            break
        weights = weights * errors / (weights * errors).sum()
        scales = np.sqrt(weights * sample.size)
        fit(tape, sample._replace(scales=scales), sample.size, 2, np.inf)
    return best
