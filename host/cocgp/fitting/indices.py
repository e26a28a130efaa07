"""Finds the one combination of columns that a residual depends on, whatever the function.

Columns that act only through their sum or difference show this way, and through their logarithms,
columns that act only through a product or ratio. The function is fitted as a broken line.
"""

import math
from typing import NamedTuple

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.numerics.jit import kernel, leaf

PIECES = 8  # of the broken line, for each sign of a product


class IndexSearch(NamedTuple):
    columns: Floats
    negative: Indices  # for each row, a bit for each factor that is negative there
    weight: Floats
    residual: Floats  # of unit length


@leaf
def _gain(job: IndexSearch, multiples: Indices, u: Floats, sums: Floats) -> float:
    odd, rows = 0, len(u)
    for r in range(rows):
        u[r] = 0
    for j in range(len(multiples)):
        odd |= (multiples[j] & 1) << j
        for r in range(rows if multiples[j] else 0):
            u[r] += multiples[j] * job.columns[j, r]
    low, high = math.inf, -math.inf
    for r in range(rows):
        low, high = min(low, u[r]), max(high, u[r])
    if not 0 < high - low < math.inf:
        return -math.inf
    for piece in range(2 * PIECES):
        for k in range(5):
            sums[piece, k] = 0
    scale = (PIECES - 1e-9) / (high - low)
    for r in range(rows):
        signs = job.negative[r] & odd
        for shift in (8, 4, 2, 1):
            signs ^= signs >> shift
        at, w = (u[r] - low) * scale, job.weight[r]
        piece, x = int(at) + PIECES * (signs & 1), w * (at - int(at))
        sums[piece, 0] += w * w
        sums[piece, 1] += w * x
        sums[piece, 2] += x * x
        sums[piece, 3] += w * job.residual[r]
        sums[piece, 4] += x * job.residual[r]
    left, fitted = 1.0, 0
    for piece in range(2 * PIECES):
        if sums[piece, 0] > 0:
            centre = sums[piece, 1] / sums[piece, 0]
            spread = sums[piece, 2] - centre * sums[piece, 1]
            left -= sums[piece, 3] ** 2 / sums[piece, 0]
            if spread > 1e-9 * sums[piece, 0]:
                left -= (sums[piece, 4] - centre * sums[piece, 3]) ** 2 / spread
            fitted += 2
    return -math.log(max(left, 1e-12)) - 1.5 * fitted / rows


@kernel
def find_index(job: IndexSearch, starts: Indices, largest: int) -> tuple[Indices, float]:
    """Whole multiples of up to 16 columns, and their gain. It climbs from the best of `starts`."""
    u, sums = np.empty(len(job.weight)), np.empty((2 * PIECES, 5))
    multiples, best = starts[0], -math.inf
    for k in range(len(starts)):
        start = starts[k]  # iterating would give another type, for which `_gain` compiles again
        gain = _gain(job, start, u, sums)
        if gain > best:
            multiples, best = start, gain
    multiples, moved = multiples.copy(), largest > 0
    while moved:
        moved = False
        for j in range(len(multiples)):
            for step in (-1, 1):
                multiples[j] += step
                gain = _gain(job, multiples, u, sums) if abs(multiples[j]) <= largest else best
                if gain > best:
                    best, moved = gain, True
                else:
                    multiples[j] -= step
    return multiples, best
