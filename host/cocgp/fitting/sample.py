"""The rows that constants are fitted on, as one noise model weighs them."""

from typing import NamedTuple

import numpy as np

from cocgp.arrays import Floats
from cocgp.fitting.sweep import BLOCK
from cocgp.numerics.elementary import log
from cocgp.numerics.simd import Vector, inlined, like, sqrt, where
from cocgp.objectives.noise import Link, Noise

ROUNDING = 1e-14  # of a value, after a formula's worth of arithmetic in float64
_PLAIN, _ROOT = int(Link.PLAIN), int(Link.ROOT)


class Sample(NamedTuple):
    """Rows in random order, so that any prefix is a fair sample, padded to whole blocks."""

    columns: Floats
    y: Floats  # stretched by the noise model
    scales: Floats  # of residuals: a row's weight, or for squared loss its root; zero on padding
    size: int
    absolute: bool
    floor: float  # mean squares below this are rounding noise
    link: int = _PLAIN
    knee: float = 1.0

    @classmethod
    def of(cls, columns: Floats, y: Floats, weights: Floats | None, absolute: bool) -> "Sample":
        size = len(y)
        padding = np.arange(-(-size // BLOCK) * BLOCK) % size
        weights = np.ones(size) if weights is None else weights / weights.mean()
        scales = np.zeros(len(padding))
        scales[:size] = weights if absolute else np.sqrt(weights)
        return cls(columns.take(padding, axis=1), y[padding], scales, size, absolute, _floor(y))

    def under(self, noise: Noise) -> "Sample":
        """Residuals are stretched, and scaled so that any two models' costs compare."""
        if noise.link == Link.PLAIN:
            return self
        slopes, y = noise.slope(self.y), noise.stretch(self.y)
        unit = np.exp(-np.average(np.log(slopes), weights=self.scales**2))
        floor = _floor(unit * np.maximum(np.abs(y), 1))
        scales, link = self.scales * unit, int(noise.link)
        return self._replace(y=y, scales=scales, floor=floor, link=link, knee=noise.knee)

    def weighted_as(self, noise: Noise) -> "Sample":
        """The noise model to first order, in which a linear formula stays a linear problem."""
        slopes = noise.slope(self.y)
        slopes /= np.exp(np.log(slopes).mean())
        return self._replace(scales=self.scales * slopes, floor=_floor(self.y * slopes))

    def without(self, rows: tuple[int, ...]) -> "Sample":
        if not rows:
            return self
        scales = self.scales.copy()
        scales[list(rows)] = 0
        return self._replace(scales=scales)


def _floor(y: Floats) -> float:
    return max(float(np.mean(np.square(y * ROUNDING))), 1e-290)


@inlined
def stretch(link: int, knee: float, value: Vector) -> tuple[Vector, Vector]:
    """`Noise.stretch` and `Noise.slope` on a vector."""
    if link == _PLAIN:
        return value, like(value, 1.0)
    z = value * (1 / knee)
    inverse = 1.0 / sqrt(1.0 + z * z)
    if link == _ROOT:
        root = sqrt(inverse)
        return z * root, (1.0 + inverse * inverse) * root * (0.5 / knee)
    size = log(abs(z) + (1.0 + z * z) * inverse)
    return where(z < 0.0, 0.0 - size, size), inverse * (1 / knee)
