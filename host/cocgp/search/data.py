"""The table that a search fits, and how formulas score on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.errors import InputError
from cocgp.formula import scores
from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression
from cocgp.knowledge.known import Known
from cocgp.model import Formula
from cocgp.objectives import LOSSES, Loss
from cocgp.objectives.losses import decisive
from cocgp.objectives.noise import equal
from cocgp.settings import Settings

MAX_FEATURES = 10_000
MAX_MAGNITUDE = 1e100
BLOCK_CELLS = 65_536


@dataclass(frozen=True)
class Data:
    X: Floats
    y: Floats
    weights: Floats | None
    loss: Loss
    settings: Settings
    kept: Indices | None = None  # of the caller's rows, if some had no weight
    features: tuple[str, ...] = ()
    sigma: Floats | None = None  # each row's error bar, from which its weight comes
    known: Known = field(default_factory=Known)

    @classmethod
    def checked(cls, X: Floats, y: Floats, weights: Floats | None, settings: Settings) -> "Data":
        X, y = np.asarray(X, dtype=np.float64), np.asarray(y, dtype=np.float64)
        if X.ndim != 2 or y.shape != X.shape[:1] or not X.size:
            raise InputError("X needs the shape (rows, features), and y one value for each row")
        if X.shape[1] > MAX_FEATURES:
            raise InputError(f"a table may have at most {MAX_FEATURES} features, not {X.shape[1]}")
        kept = None
        if weights is not None:
            weights = np.asarray(weights, dtype=np.float64)
            if weights.shape != y.shape or not (weights.min() >= 0 < weights.max() < math.inf):
                raise InputError("weights need one finite value a row, none negative, not all zero")
            if weights.min() == 0:
                kept = np.flatnonzero(weights)
                X, y, weights = X[kept], y[kept], weights[kept]
            weights = weights / weights.max()
        return cls(X, y, weights, _loss(settings), settings, kept)

    def take(self, rows: Indices) -> "Data":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], weights=weights, kept=None, sigma=None)

    def knowing(self, known: Known, sigma: Floats | None) -> "Data":
        loss = self.loss
        loss.check(self.y)
        if sigma is not None:
            loss = replace(loss, noises=equal)
        elif known.template and not known.template.parts and self.settings.loss is None:
            loss = replace(loss, noises=decisive) if loss.learns else loss
        return replace(self, loss=loss, sigma=sigma, known=known)

    def with_bars(self, formula: Formula, outliers: Sequence[int]) -> Formula:
        """With χ², and with constants' errors that come from the error bars, if there are any."""
        if self.sigma is None or not formula.uncertainty or self.known.series:
            return formula
        scales = 1 / self.sigma
        scales[list(outliers)] = 0
        found = formula.uncertainty.from_bars(formula.expression, self.X, self.y, scales)
        return replace(formula, uncertainty=found)

    def rows_given(self, rows: Indices) -> Indices:
        """Some rows' places in the caller's table."""
        return rows if self.kept is None else self.kept[rows]

    def check_columns(self, features: Sequence[str], target: str) -> None:
        if len(set(features)) != len(features) or len(features) != self.X.shape[1]:
            raise InputError("each feature needs a name of its own")
        for name, (low, high) in zip([*features, target], self.ranges, strict=True):
            if not -MAX_MAGNITUDE <= low <= high <= MAX_MAGNITUDE:
                raise InputError(
                    f"{name!r} has a value that isn't a number within ±{MAX_MAGNITUDE:g}"
                )
            if 0 < high - low < 1 / MAX_MAGNITUDE:
                raise InputError(f"{name!r} varies by less than {1 / MAX_MAGNITUDE:g}; rescale it")

    @cached_property
    def spread(self) -> float:
        return scores.spread(self.y, self.weights)

    @cached_property
    def _extremes(self) -> Indices:
        return np.c_[_extreme_rows(self.X), _extreme_rows(self.y[:, None])]

    @cached_property
    def ranges(self) -> list[tuple[float, float]]:
        """The least and greatest of each feature, and last of the target."""
        features = self.X[self._extremes[:, :-1], np.arange(self.X.shape[1])]
        return list(map(tuple, np.c_[features, self.y[self._extremes[:, -1]]].T.tolist()))

    def extreme_rows(self, most: int) -> Indices:
        """Rows where the target, and then each feature in turn, is least or greatest."""
        return np.unique(np.roll(self._extremes, 1, axis=1).T.ravel()[:most])

    def formula(self, expression: Expression, searched: Expression) -> Formula | None:
        """The formula with its scores, unless it is undefined at some row."""
        residuals = self.y - evaluate(expression, self.X)
        r2 = scores.r2_from(scores.root_mean_square(residuals, self.weights), self.spread)
        if not math.isfinite(r2 + (worst := max(residuals.max(), -residuals.min()))):
            return None
        error = self.loss.error(self.y, residuals, self.weights, self.settings.tolerance)
        return Formula(expression, searched, r2, error, float(worst))

    def within_tolerance(self, residuals: Floats) -> bool:
        tolerance, share = self.settings.goal
        hits = 0 if tolerance is None else np.count_nonzero(np.abs(residuals) < tolerance)
        return hits / len(residuals) >= share

    def accepts(self, expression: Expression) -> bool:
        """The exact check: the printed formula, on every row."""
        if self.settings.goal[0] is None:
            return False
        residuals = self.y - evaluate(expression, self.X)
        return self.within_tolerance(residuals) and bool(np.isfinite(residuals).all())


def _extreme_rows(X: Floats) -> Indices:
    """Where each column is least and greatest, as two rows. Blocks keep NumPy's copies small."""
    found, columns = [], np.arange(X.shape[1])
    step = max(BLOCK_CELLS // X.shape[1], 64)
    for start in range(0, len(X), step):
        block = np.ascontiguousarray(X[start : start + step].T)
        found.append([start + block.argmin(axis=1), start + block.argmax(axis=1)])
    lows, highs = np.array(found).transpose(1, 0, 2)
    low, high = X[lows, columns].argmin(axis=0), X[highs, columns].argmax(axis=0)
    return np.array([lows[low, columns], highs[high, columns]])


def _loss(settings: Settings) -> Loss:
    if not isinstance(own := settings.loss, str | None):
        return own if isinstance(own, Loss) else Loss.of(own)
    if settings.preset == "auto":
        offered = [name for name in LOSSES if name != "hits"]
        default = "max" if settings.max_error else "auto"
    else:
        offered, default = ["hits", "absolute"], "hits" if settings.tolerance else "absolute"
    name = default if settings.loss in (None, "auto") else settings.loss
    if name not in offered:
        raise InputError(f"the {settings.preset} preset offers {' or '.join(offered)} loss")
    if name == "hits" and not settings.tolerance:
        raise InputError("the hits loss needs a tolerance")
    return LOSSES[name]
