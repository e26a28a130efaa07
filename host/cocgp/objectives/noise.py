"""Models of how a measurement's error grows with its size.

Each stretches the target and the formula alike, so that errors come out equal (Carroll and
Ruppert's "transform both sides"). With the stretch's slope counted, their likelihoods compare.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from cocgp.arrays import Floats

KNEE_QUANTILES = (0.1, 0.35, 0.7)
KNEES_APART = 3.0  # closer knees give nearly the same model
WIDEST_RANGE = 1e140  # from the knee to the largest value, whose square must be finite
NARROWEST_RANGE = 1.3  # within this ratio, every model is equal noise


class Link(IntEnum):
    PLAIN = 0  # errors are equal
    ROOT = 1  # past the knee, they grow as the square root, as those of counts do
    ASINH = 2  # past the knee, they grow in proportion


class Noise(NamedTuple):
    link: Link = Link.PLAIN
    knee: float = 1.0  # errors are equal for values nearer zero than this
    nats: float = 0.0  # the evidence that it needs, beside equal noise

    def stretch(self, y: Floats) -> Floats:
        z = y / self.knee
        if self.link == Link.ROOT:
            return z / np.sqrt(np.hypot(1, z))
        return np.arcsinh(z) if self.link == Link.ASINH else y

    def slope(self, y: Floats) -> Floats:
        """Of the stretch. An error at y is in inverse proportion to it."""
        length = np.hypot(1, y / self.knee)
        if self.link == Link.ROOT:
            return (1 + length**-2.0) / (2 * self.knee * np.sqrt(length))
        return 1 / (self.knee * length) if self.link == Link.ASINH else np.ones_like(y)


def equal(y: Floats) -> list[Noise]:
    return [Noise()]


def relative(y: Floats) -> list[Noise]:
    """A zero is only known to be smaller than the other values, so the knee is then at those."""
    sizes = np.abs(y[y != 0])
    if not len(sizes):
        return equal(y)
    least = sizes.min() / (10 if len(sizes) == len(y) else 1)
    return [Noise(Link.ASINH, float(max(least, sizes.max() / WIDEST_RANGE)), 2.0)]


def plausible(y: Floats) -> list[Noise]:
    """Equal noise, relative noise, counts, and relative noise above a few floors."""
    sizes = np.abs(y)
    if sizes.max() <= NARROWEST_RANGE * sizes.min() or len(np.unique(y)) <= 2:
        return equal(y)
    models = relative(y)
    for knee in np.quantile(sizes, KNEE_QUANTILES).tolist():
        if knee > KNEES_APART * max(models[-1].knee, sizes.min()):
            models.append(Noise(Link.ASINH, knee, 4.5))
    if y.min() >= 0:
        models.append(Noise(Link.ROOT, models[0].knee, 1.5 if (y % 1 == 0).all() else 4.0))
    return [*equal(y), *models]
