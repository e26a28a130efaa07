"""How well a formula's residuals speak for it: its likelihood, and what its constants cost."""

import math

import numpy as np

from cocgp.arrays import Floats
from cocgp.fitting.sample import Sample, stretch
from cocgp.numerics.jit import kernel
from cocgp.numerics.simd import DOUBLES, inlined, like, load, store, total, where

SUSPECT = 9.0  # squared deviations past which a row is left out of the first estimate of the noise
PASSES = 6
MOST_LEVERAGE = 1 - 1e-6


@inlined
def _below(squares: Floats, cut: float) -> tuple[float, float]:
    """The sum of the squares up to the cut, and the count of the others."""
    kept = others = like(load(squares, 0), 0.0)
    for r in range(0, len(squares), DOUBLES):
        square = load(squares, r)
        kept += where(square > cut, 0.0, square)
        others += where(square > cut, 1.0, like(square, 0.0))
    return total(kept), total(others)


@kernel
def misfit(
    predicted: Floats, sample: Sample, most: int, price: float, spread: float
) -> tuple[float, float, Floats]:
    """The log cost of some predictions; a cut; and the squared residuals, outliers past the cut.

    Up to `most` rows may be outliers. Each then costs `price` in nats, and is taken to lie
    anywhere within the target's mean square `spread`.
    """
    squares, rows, summed = np.empty(len(predicted)), sample.size, like(load(predicted, 0), 0.0)
    for r in range(0, len(predicted), DOUBLES):
        value, _ = stretch(sample.link, sample.knee, load(predicted, r))
        residual = (load(sample.y, r) - value) * load(sample.scales, r)
        store(squares, r, residual * residual)
        summed += abs(residual) if sample.absolute else residual * residual
    mean = total(summed) / rows
    cost = math.log((mean * mean if sample.absolute else mean) + sample.floor)
    if not (most and math.isfinite(cost)):
        return cost, math.inf, squares

    largest = 0.0
    for square in squares:
        largest = max(largest, square)
    cut, variance = largest * (1 - 1e-9), mean
    for _ in range(PASSES):
        kept, others = _below(squares, cut)
        if others > most or kept / (rows - others) >= variance:
            break
        variance = kept / (rows - others)
        cut = SUSPECT * variance
    variance += sample.floor
    cut = variance * (2 * price + math.log(max(spread / variance, 2 * price)))
    kept, others = _below(squares, cut)
    if not 0 < others <= most:
        return cost, math.inf, squares
    trimmed = (rows - others) * math.log(kept / (rows - others) + sample.floor)
    for square in squares:
        if square > cut:
            trimmed += math.log(max(square, spread)) + 2 * price
    return (trimmed / rows, cut, squares) if trimmed / rows < cost else (cost, math.inf, squares)


@kernel(fastmath={"reassoc", "contract"})
def digits(jacobian: Floats, constants: Floats, variance: float, most: float) -> float:
    """The nats that write each constant as precisely as the rows fix it, up to `most` each. Large
    constants that nearly cancel, and high frequencies, need many."""
    nats = 0.0
    for k in range(len(constants)):
        effect = 0.0
        for slope in jacobian[k]:
            effect += (slope * constants[k]) ** 2
        nats += min(0.5 * math.log1p(effect / variance), most)
    return nats


@kernel
def leaning(basis: Floats) -> float:
    """The nats by which a formula leans on single rows, given its orthonormal jacobian. A row's
    leverage is the share of its residual that fitting hides, and is near 1 under a spike."""
    leverages, nats = np.zeros(basis.shape[1]), 0.0
    for k in range(len(basis)):
        for r in range(len(leverages)):
            leverages[r] += basis[k, r] ** 2
    for leverage in leverages:
        if leverage > 0.1:
            nats -= math.log(1 - min(leverage, MOST_LEVERAGE)) + leverage
    return nats
