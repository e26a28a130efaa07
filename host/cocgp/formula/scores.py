"""How well predictions match a target."""

import math

import numpy as np

from cocgp.arrays import Floats


def mean(values: Floats, weights: Floats | None) -> float:
    return float(values.mean() if weights is None else (values * weights).sum() / weights.sum())


def root_mean_square(values: Floats, weights: Floats | None = None) -> float:
    largest = max(float(values.max()), -float(values.min()))
    if not 0 < largest < math.inf:
        return largest
    return largest * math.sqrt(mean(np.square(values / largest), weights))


def spread(y: Floats, weights: Floats | None = None) -> float:
    """The standard deviation, exactly zero for a constant."""
    return root_mean_square(y - y[0] - mean(y - y[0], weights), weights)


def r2(y: Floats, predicted: Floats, weights: Floats | None = None) -> float:
    return r2_from(root_mean_square(y - predicted, weights), spread(y, weights))


def r2_from(rms_error: float, target_spread: float) -> float:
    """As scikit-learn has it, a constant target scores 1 if it is matched and 0 if not."""
    if target_spread == 0:
        return float(rms_error == 0)
    ratio = rms_error / target_spread
    return 1 - ratio * ratio
