"""Columns of text that a fit left out, and whether their labels matter."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cocgp.dataset import Dataset
from cocgp.knowledge.groups import MAX_LABELS
from cocgp.model import Model
from cocgp.objectives import Noise
from cocgp.table.types import Table

TELLING_SHARE = 0.25
CHANCE = 6.0  # an F ratio that unrelated labels seldom reach


class LeftOut(NamedTuple):
    name: str
    lines: NDArray[np.int64]
    codes: NDArray[Any]  # of each line's label

    def explains(self, model: Model, data: Dataset) -> float:
        """The share of the residuals' variance that lies between labels, if that is no chance."""
        found = model.formula.uncertainty
        if data.lines is None or (found and found.kind in ("exact", "rounding")):
            return 0.0
        noise = found.noise if found else Noise()
        misses = noise.stretch(data.y) - noise.stretch(model.predict(data.X))
        codes = self.codes[np.searchsorted(self.lines, data.lines)]
        counts, sums = np.bincount(codes), np.bincount(codes, misses - misses.mean())
        labels, total = np.count_nonzero(counts), misses.var() * len(misses)
        between = (sums**2 / np.maximum(counts, 1)).sum()
        is_real = between * (len(misses) - labels) > CHANCE * (total - between) * (labels - 1)
        return float(between / total) if is_real and 1 < labels < len(misses) else 0.0


def left_out(table: Table) -> list[LeftOut]:
    found = []
    for column in table.columns:
        words = column.words if column.is_text else None
        if words is not None and words.drop_nulls().n_unique() <= min(MAX_LABELS, table.rows / 2):
            codes = words.rank("dense").fill_null(0).to_numpy().astype(np.uint8)
            found.append(LeftOut(column.name, np.asarray(table.lines), codes))
    return found
