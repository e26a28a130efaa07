"""The losses that users name, each one a value."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from cocgp.arrays import Floats
from cocgp.formula import scores
from cocgp.objectives.noise import Noise, equal, plausible, relative


class Penalty(Enum):
    """What is minimised of the residuals."""

    SQUARED = auto()
    ABSOLUTE = auto()
    WORST = auto()
    MISSES = auto()  # the share of rows that are off by the tolerance or more


@dataclass(frozen=True)
class Loss:
    name: str
    penalty: Penalty = Penalty.SQUARED
    noises: Callable[[Floats], list[Noise]] = equal  # that a formula may be judged under
    learns: bool = False  # whether a few rows may be wrong, and copies of a row count once

    def error(self, residuals: Floats, weights: Floats | None, tolerance: float | None) -> float:
        """What a front lists, in the target's units."""
        if self.penalty == Penalty.SQUARED:
            return scores.root_mean_square(residuals, weights)
        sizes = np.abs(residuals)
        if self.penalty == Penalty.WORST:
            return float(sizes.max())
        if self.penalty == Penalty.MISSES:
            assert tolerance is not None
            sizes = np.where(sizes < tolerance, 0.0, 1.0)
        return scores.mean(sizes, weights)


LOSSES = {
    loss.name: loss
    for loss in (
        Loss("auto", noises=plausible, learns=True),
        Loss("squared"),
        Loss("absolute", Penalty.ABSOLUTE),
        Loss("relative", noises=relative),
        Loss("max", Penalty.WORST),
        Loss("hits", Penalty.MISSES),
    )
}
