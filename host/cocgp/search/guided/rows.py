"""The rows that a referee fits on, under each way of scoring them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.knowledge.series import Series
from cocgp.model import probabilities
from cocgp.objectives import Noise
from cocgp.objectives.losses import RowLoss
from cocgp.search.guided.logistic import newtons_step

SMOOTHING = 1e-3  # of the typical residual: the step that gives a loss its slope, even at a kink
# The features' noise adds up along a stretch of a series, whose rows so count as only a few.
EVIDENCE_IN_A_WINDOW, LEAST_EVIDENCE = 3, 20


@dataclass(frozen=True)
class Rows:
    """Least squares, on a target that a noise model stretches."""

    X: Floats
    codes: Indices  # of each row's label
    y: Floats
    scales: Floats  # the roots of the weights; zero on an outlier
    noise: Noise = Noise()  # noqa: RUF009

    def take(self, rows: Indices) -> "Rows":
        X = np.asfortranarray(self.X[rows])
        return replace(self, X=X, codes=self.codes[rows], y=self.y[rows], scales=self.scales[rows])

    def total(self, predicted: Floats) -> float:
        """What fitting minimises."""
        return float(np.square(self.residuals(predicted)).sum())

    def cost(self, predicted: Floats) -> float:
        """On the scale of the log of a mean squared error."""
        return float(np.log(self.total(predicted) / len(self.y) + 1e-300))

    def residuals(self, predicted: Floats) -> Floats:
        return (self._stretched - self.noise.stretch(predicted)) * self.scales

    def linearised(self, predicted: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """Residuals and slopes whose least squares is the next step."""
        weights = self.scales * self.noise.slope(predicted) if self.noise.link else self.scales
        return self.residuals(predicted), slopes * weights

    @cached_property
    def _stretched(self) -> Floats:
        return self.noise.stretch(self.y)


@dataclass(frozen=True, kw_only=True)
class Penalised(Rows):
    """Any loss that is least where a prediction is right."""

    loss: RowLoss

    def total(self, predicted: Floats) -> float:
        return float((self._losses(predicted) * self.scales**2).sum())

    def cost(self, predicted: Floats) -> float:
        return super().cost(predicted) * 2 / self._degree

    def linearised(self, predicted: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """The curvature is the loss's own, or if more that of a parabola about the target."""
        misses = predicted - self.y
        step = SMOOTHING * np.abs(misses).mean() + 1e-12 * np.abs(self.y) + 1e-150
        down, level, up = (self._losses(predicted + move) for move in (-step, 0, step))
        slope = (up - down) / (2 * step)
        curvature = np.maximum(
            np.abs(slope) / (np.abs(misses) + step), (up - 2 * level + down) / step**2
        )
        roots = np.sqrt(curvature / 2 + 1e-300)
        return -slope / (2 * roots) * self.scales, slopes * (roots * self.scales)

    def weights(self, predicted: Floats) -> Floats:
        """Under which least squares acts as the loss does, near those predictions."""
        misses = predicted - self.y
        misses = np.copysign(np.maximum(np.abs(misses), np.abs(misses).mean()), misses)
        return np.nan_to_num(self._losses(self.y + misses) / misses**2, nan=1.0)

    def _losses(self, predicted: Floats) -> Floats:
        return self.loss(self.y, predicted) - self._least

    @cached_property
    def _least(self) -> Floats:
        return self.loss(self.y, self.y)

    @cached_property
    def _degree(self) -> float:
        """The power of a miss that the loss grows as."""
        misses = (np.roll(self.y, 1) - self.y) / 100
        ratio = self.total(self.y + 2 * misses) / (self.total(self.y + misses) or 1)
        return max(math.log2(ratio), 1.0) if 0 < ratio < math.inf else 2.0


@dataclass(frozen=True, kw_only=True)
class Joint(Rows):
    """Rows that are scored together, so no noise model or outlier applies to one of them."""

    @property
    def evidence(self) -> int:
        """How many independent rows they are worth."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Integrated(Joint):
    """Predictions are rates between the rows of a series, and their integral must follow it."""

    series: Series
    measured: Rows  # scores the integral

    @property
    def evidence(self) -> int:
        windows = len(self.series.windows)
        return max(EVIDENCE_IN_A_WINDOW * windows, min(len(self.y), LEAST_EVIDENCE))

    def total(self, predicted: Floats) -> float:
        return self.measured.total(self._followed(predicted))

    def cost(self, predicted: Floats) -> float:
        return self.measured.cost(self._followed(predicted))

    def residuals(self, predicted: Floats) -> Floats:
        return self.measured.residuals(self._followed(predicted))

    def linearised(self, predicted: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        moves = self.series.centred(self.series.integrated(slopes), self._trust)
        return self.measured.linearised(self._followed(predicted), moves)

    def _followed(self, predicted: Floats) -> Floats:
        return self.y - self.series.centred(self.y - self.series.integrated(predicted), self._trust)

    @cached_property
    def _trust(self) -> Floats:
        return self.scales**2 * ~self.series.wild[self.series.order]


@dataclass(frozen=True, kw_only=True)
class Drawn(Joint):
    """Predictions are log odds against the first class: a block of rows for each other class.
    `y` has each class's share of a row, and `scales` the roots of the rows' weights."""

    @property
    def evidence(self) -> int:
        return len(self.scales)

    def total(self, predicted: Floats) -> float:
        chances = np.maximum(self._chances(predicted), 1e-300)
        return float(-2 * (self.y * np.log(chances)).sum(axis=0) @ self.scales**2)

    def cost(self, predicted: Floats) -> float:
        return self.total(predicted) / self.evidence

    def linearised(self, predicted: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """Fisher's scoring, as least squares with a residual for every class."""
        chances = self._chances(predicted)
        blocks = np.pad(slopes.reshape(len(slopes), *chances[1:].shape), ((0, 0), (1, 0), (0, 0)))
        roots = np.sqrt(chances + 1e-30)
        moves = (blocks - (blocks * chances).sum(axis=1, keepdims=True)) * roots * self.scales
        return ((self.y - chances) / roots * self.scales).ravel(), moves.reshape(-1, chances.size)

    def aims(self, predicted: Floats) -> tuple[Floats, Floats]:
        """Where Newton's step would take each prediction alone, and how much that counts."""
        moves, weights = newtons_step(self.y[1:], self._chances(predicted)[1:])
        return predicted + moves.ravel(), (weights * self.scales**2).ravel()

    def _chances(self, predicted: Floats) -> Floats:
        scores = np.r_[np.zeros(self.evidence), predicted].reshape(self.y.shape)
        return probabilities(scores.T).T
