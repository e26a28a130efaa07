"""Finds the rows of a calibration table that break with their neighbours.

A formula that must meet every row would reach such a row with a spike, and be wrong all around it.
"""

from itertools import combinations_with_replacement

import numpy as np

from cocgp.arrays import Floats

DEGREES = {1: 4, 2: 3, 3: 2, 4: 2}  # by the columns; with more of them, no row has near neighbours
SPARE_ROWS = 4  # beside a polynomial's terms, at least, to show how closely it fits
BREAK = 10.0  # standard errors; noise and sharp bends stay under this
EDGE_LEVERAGE = 0.8  # above which a row's neighbours all lie to one side
GAP_LEVERAGE = 0.99  # above which they are too far off to say anything of it
ROUNDING = 1e-9


def mended(X: Floats, y: Floats, allowed: float) -> Floats:
    """The target, in which each row that is off by more than is `allowed`, and by far more than its
    neighbours are, has the value that a polynomial through those neighbours gives."""
    from scipy.spatial import KDTree

    X = X[:, np.ptp(X, axis=0) > 0]
    columns, degree = range(X.shape[1]), DEGREES.get(X.shape[1], 0)
    terms = [[*t] for d in range(degree + 1) for t in combinations_with_replacement(columns, d)]
    if not degree or len(y) <= len(terms) + SPARE_ROWS:
        return y
    ranks = np.column_stack([np.searchsorted(np.sort(values), values) for values in X.T])
    near = KDTree(ranks).query(ranks, min(2 * len(terms) + 1, len(y)))[1]
    is_own = near == np.arange(len(y))[:, None]  # nowhere, for a row among very many repeats
    offsets = X[near] - X[:, None]
    offsets /= np.abs(offsets).max(axis=1, keepdims=True, initial=1e-300)
    design = np.stack([offsets[..., term].prod(axis=-1) for term in terms], axis=-1)
    hats = design @ np.linalg.pinv(design, ROUNDING)
    residuals = y[near] - np.einsum("rij,rj->ri", hats, y[near])

    # Each row's studentised residual: its miss when it is left out, over that miss's error
    leverages = np.minimum(np.einsum("rii,ri->r", hats, is_own), 1 - ROUNDING)
    misses = (residuals * is_own).sum(axis=1) / (1 - leverages)
    squares = misses**2 * (1 - leverages)
    freedom = near.shape[1] - 1 - np.einsum("rii->r", hats)
    variances = (np.square(residuals).sum(axis=1) - squares) / freedom
    wrong = squares > BREAK**2 * np.maximum(variances, np.median(variances))
    # A curve may run away at its end, as a root or a logarithm does, but it seldom turns back.
    steps = y - y[near[:, 1]]
    wrong &= (leverages < EDGE_LEVERAGE) | (steps * (steps - misses) < -(allowed**2)) & (
        leverages < GAP_LEVERAGE
    )
    wrong &= np.abs(misses) > allowed
    for row in np.flatnonzero(wrong):
        wrong[row] = not _ends_a_flank(offsets[row], y[near[row]] - y[row], allowed)
    return np.where(wrong, y - misses, y)


def _ends_a_flank(offsets: Floats, rises: Floats, allowed: float) -> bool:
    """Whether the neighbours to one side lead straight to a row, as they do at a kink or a step."""
    planes = np.c_[np.ones(len(offsets)), offsets]
    sides = [side for side in (*(offsets.T > 0), *(offsets.T < 0)) if side.sum() >= planes.shape[1]]
    return any(abs(np.linalg.lstsq(planes[s], rises[s])[0][0]) <= allowed for s in sides)
