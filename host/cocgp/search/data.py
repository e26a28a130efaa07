"""The table that a search fits, and how formulas score on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cocgp.formula import scores
from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression
from cocgp.model import Formula
from cocgp.settings import Settings
from cocgp_hdl.errors import InputError

Floats = NDArray[np.float64]

MAX_FEATURES = 10_000
MAX_MAGNITUDE = 1e100


@dataclass(frozen=True)
class Data:
    X: Floats
    y: Floats
    weights: Floats | None
    loss: str
    settings: Settings

    @classmethod
    def checked(cls, X: Floats, y: Floats, weights: Floats | None, settings: Settings) -> "Data":
        X, y = np.asarray(X, dtype=np.float64), np.asarray(y, dtype=np.float64)
        if X.ndim != 2 or y.shape != X.shape[:1] or not X.size:
            raise InputError("X needs the shape (rows, features), and y one value for each row")
        if X.shape[1] > MAX_FEATURES:
            raise InputError(f"a table may have at most {MAX_FEATURES} features, not {X.shape[1]}")
        if weights is not None:
            weights = np.asarray(weights, dtype=np.float64)
            if weights.shape != y.shape or not (weights.min() >= 0 < weights.max() < math.inf):
                raise InputError("weights need one finite value a row, none negative, not all zero")
            if weights.min() == 0:
                X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
            weights = weights / weights.max()
        return cls(X, y, weights, _loss(settings), settings)

    def check_columns(self, features: Sequence[str], target: str) -> None:
        if len(set(features)) != len(features) or len(features) != self.X.shape[1]:
            raise InputError("each feature needs a name of its own")
        for name, (low, high) in zip([*features, target], self.ranges, strict=True):
            if not -MAX_MAGNITUDE <= low <= high <= MAX_MAGNITUDE:
                raise InputError(
                    f"{name!r} has a value that isn't a number within ±{MAX_MAGNITUDE:g}"
                )

    @cached_property
    def spread(self) -> float:
        return scores.spread(self.y, self.weights)

    @cached_property
    def ranges(self) -> list[tuple[float, float]]:
        """The least and greatest of each feature, and last of the target."""
        lows, highs = (_by_column(extreme, self.X) for extreme in (np.minimum, np.maximum))
        return [*zip(lows, highs, strict=True), (float(self.y.min()), float(self.y.max()))]

    def formula(self, expression: Expression, searched: Expression) -> Formula | None:
        """The formula with its scores, unless it is undefined at some row."""
        residuals = self.y - evaluate(expression, self.X)
        rms = error = scores.root_mean_square(residuals, self.weights)
        r2 = scores.r2_from(rms, self.spread)
        if not math.isfinite(rms + r2):
            return None
        if self.loss != "squared":
            error = scores.error(residuals, self.loss, self.settings.tolerance, self.weights)
        return Formula(expression, searched, r2, error)

    def within_tolerance(self, residuals: Floats) -> bool:
        tolerance, share = self.settings.tolerance, self.settings.hit_share
        hits = 0 if tolerance is None else np.count_nonzero(np.abs(residuals) < tolerance)
        return hits / len(residuals) >= share

    def accepts(self, expression: Expression) -> bool:
        """The exact check: the printed formula, on every row."""
        residuals = self.y - evaluate(expression, self.X)
        return self.within_tolerance(residuals) and bool(np.isfinite(residuals).all())


def _by_column(extreme: np.ufunc, X: Floats) -> list[float]:
    """NumPy is slow down narrow rows, so fold many of them into one wide row first."""
    whole = len(X) // 64 * 64
    if whole and X.flags.c_contiguous:
        folded = extreme.reduce(X[:whole].reshape(-1, 64 * X.shape[1])).reshape(64, -1)
        X = np.vstack([folded, X[whole:]])
    return list(extreme.reduce(X).tolist())


def _loss(settings: Settings) -> str:
    if settings.preset == "auto":
        offered, default = ("squared", "absolute"), "squared"
    else:
        offered, default = ("hits", "absolute"), "hits" if settings.tolerance else "absolute"
    loss = settings.loss or default
    if loss not in offered:
        raise InputError(f"the {settings.preset} preset offers {' or '.join(offered)} loss")
    if loss == "hits" and not settings.tolerance:
        raise InputError("the hits loss needs a tolerance")
    return loss
