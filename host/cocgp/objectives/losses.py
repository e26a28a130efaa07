"""The losses that users name, each one a value."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from cocgp.arrays import Floats
from cocgp.errors import InputError
from cocgp.formula import scores
from cocgp.objectives.noise import Noise, equal, plausible, relative

DECISIVE_NATS = 0.8  # for each row, which takes over half off the typical error
WORST_POWER = 32  # a sum of misses to this power is ruled by the worst of them

RowLoss = Callable[[Floats, Floats], Floats]  # of each row, given the target and the predictions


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
    function: RowLoss | None = None  # a user's own

    @classmethod
    def of(cls, function: RowLoss) -> "Loss":
        """From a function of two arrays, the target and the predictions, that gives each row's
        loss. This must be least where the two are equal."""
        return cls(getattr(function, "__name__", "own"), function=function)

    def check(self, y: Floats) -> None:
        if self.function:
            step = 1e-3 * np.abs(y)
            down, least, up = (np.asarray(self.function(y, y + move)) for move in (-step, 0, step))
            if least.shape != y.shape or not np.isfinite(least).all():
                raise InputError(f"the loss {self.name} must give a finite number for each row")
            if (np.fmin(down, up) < least - 1e-9 * np.abs(least)).any():
                raise InputError(f"the loss {self.name} must be least where a prediction is right")

    def of_rows(self, spread: float) -> RowLoss | None:
        """None for least squares. `spread` is the target's."""
        if self.penalty == Penalty.SQUARED:
            return self.function
        power = WORST_POWER if self.penalty == Penalty.WORST else 1
        return lambda y, predicted: np.abs((y - predicted) / (spread or 1)) ** power

    def error(
        self, y: Floats, residuals: Floats, weights: Floats | None, tolerance: float | None
    ) -> float:
        """What a front lists: in the target's units, or the mean of a user's own loss."""
        if self.function:
            return scores.mean(self.function(y, y - residuals), weights)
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


def decisive(y: Floats) -> list[Noise]:
    """Equal noise, as whoever fits a known formula expects, unless another model is far better."""
    return [noise._replace(nats=noise.nats + DECISIVE_NATS * len(y)) for noise in plausible(y)]
