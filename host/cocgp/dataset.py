"""The rows that a fit uses: how they are split, and how a model scores on them."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cocgp.arrays import Floats
from cocgp.errors import InputError
from cocgp.formula.scores import r2, r2_from, root_mean_square, spread
from cocgp.knowledge.series import Series
from cocgp.model import Model
from cocgp.wording import listed

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dataset:
    """Finite rows, ready for a search."""

    X: Floats
    y: Floats
    features: tuple[str, ...]
    target: str
    weights: Floats | None = None
    lines: NDArray[np.int64] | None = None  # where each row stands in its file
    sides: dict[str, NDArray[Any]] = field(default_factory=dict)  # more columns, by role
    classes: tuple[str, ...] = ()  # if the target is a label, `y` holds its place among these
    side_names: dict[str, str] = field(default_factory=dict)

    def take(self, rows: NDArray[np.intp]) -> "Dataset":
        return replace(
            self,
            X=self.X.T.take(rows, axis=1).T,
            y=self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
            lines=None if self.lines is None else self.lines[rows],
            sides={role: values[rows] for role, values in self.sides.items()},
        )

    def split(self, share: float, seed: int, by_line: bool = False) -> tuple["Dataset", "Dataset"]:
        """The rows to search on, and a random `share` of rows held out. A row's repeats go where
        it goes, unless `by_line`."""
        import polars as pl

        rows = len(self.y)
        keys = np.arange(rows) if by_line else pl.DataFrame([*self.X.T, self.y]).hash_rows()
        _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
        if not 2 <= (count := round(share * len(firsts))) <= len(firsts) - 2:
            raise InputError(
                f"--holdout {share:g} takes {count} of {len(firsts)} distinct rows; "
                "each side needs at least 2"
            )
        held = np.zeros(rows, bool)
        held[np.sort(firsts)[np.random.default_rng(seed).permutation(len(firsts))[:count]]] = True
        held = held[firsts[kinds]]
        return self.take(np.flatnonzero(~held)), self.take(np.flatnonzero(held))

    def as_seen_by(self, model: Model) -> "Dataset":
        """With the model's own features and target, and without labels that it has never seen."""
        data, groups = self, model.groups
        codes = groups.codes(self.sides["group"]) if groups else np.zeros(len(self.y), np.int64)
        if groups and (unseen := groups.unseen(self.sides["group"])):
            log.warning("Not scored, as no row searched had the label: %s", listed(unseen))
            data, codes = self.take(np.flatnonzero(codes >= 0)), codes[codes >= 0]
        if "sigma" in data.sides:
            data = replace(
                data, weights=(data.sides["sigma"].min(initial=np.inf) / data.sides["sigma"]) ** 2
            )
        if model.rate:
            measured = np.column_stack([data.X, data.y])
            series = Series.smoothed(measured, model.rate, codes, data.weights)
            data = replace(
                data, X=series.X, y=series.slopes, sides=data.sides | {"measured": data.y}
            )
        X = groups.widened(data.X, data.sides["group"]) if groups else data.X
        return replace(data, X=X, features=model.features, target=model.target)

    def accuracy(self, model: Model, index: int | None = None) -> float:
        return float(np.average(model.predict(self.X, index) == self.y, weights=self.weights))

    def r2(self, model: Model, index: int | None = None) -> float:
        if not len(self.y):
            return np.nan
        with np.errstate(all="ignore"):
            return r2(self.y, model.predict(self.X, index), self.weights)

    def without(self, rows: Sequence[int]) -> "Dataset":
        return self.take(np.setdiff1d(np.arange(len(self.y)), rows))

    def lines_of(self, rows: Sequence[int]) -> list[int]:
        return [row + 1 if self.lines is None else int(self.lines[row]) for row in rows]

    def scores(self, model: Model) -> dict[str, float]:
        residuals = self.y - model.predict(self.X)
        rms = root_mean_square(residuals, self.weights)
        return {
            "r2": r2_from(rms, spread(self.y, self.weights)),
            "rms_error": root_mean_square(residuals) if "sigma" in self.sides else rms,
            "worst_error": float(np.abs(residuals).max()),
        }

    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.features, self.target)).encode())
        for values in (*self.X.T, self.y, *(() if self.weights is None else (self.weights,))):
            digest.update(np.ascontiguousarray(values, dtype="<f8").data)
        for role, side in sorted(self.sides.items()):
            digest.update(repr((role, side.tolist())).encode())
        digest.update("\n".join(self.classes).encode())
        return digest.hexdigest()
