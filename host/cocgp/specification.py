"""What an export needs to know of the table, which a model doesn't keep."""

from dataclasses import dataclass

import numpy as np

from cocgp.arrays import Floats
from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression

MOST_BINS = 1024  # a residual changes little within so small a share of its column's range
GLANCE = 64  # rows that show most columns not to be whole


@dataclass(frozen=True)
class Envelope:
    """The least and greatest residual of the chosen formula, in runs of `width` values of its one
    column, counted from the column's lowest. Only a table with a row for every value has one."""

    width: int
    lows: tuple[float, ...]
    highs: tuple[float, ...]


@dataclass(frozen=True)
class Specification:
    whole: tuple[bool, ...]  # for each feature, whether it holds only whole numbers
    max_error: float | None = None  # that an export may make on any row; None if none was given
    envelope: Envelope | None = None

    @classmethod
    def measure(
        cls, X: Floats, y: Floats, chosen: Expression, max_error: float | None
    ) -> "Specification":
        whole = tuple(is_whole(values[:GLANCE]) and is_whole(values) for values in X.T)
        if max_error is None:
            return cls(whole)
        columns = {int(node.value) for node in chosen.walk() if node.op == "input"}
        envelope = None
        if len(columns) == 1 and whole[column := columns.pop()]:
            envelope = _envelope(X[:, column], y - evaluate(chosen, X))
        return cls(whole, float(max_error), envelope)


def is_whole(values: Floats) -> bool:
    return bool((values == np.rint(values)).all())


def is_yes_or_no(values: Floats) -> bool:
    return bool(values.min() == 0 and values.max() == 1 and is_whole(values))


def _envelope(values: Floats, residuals: Floats) -> Envelope | None:
    if np.ptp(values) >= len(values):
        return None
    codes = (values - values.min()).astype(np.int64)
    if not np.bincount(codes).all():
        return None
    width = int(codes.max()) // MOST_BINS + 1
    bins = codes // width
    lows, highs = np.full(bins.max() + 1, np.inf), np.full(bins.max() + 1, -np.inf)
    np.minimum.at(lows, bins, residuals)
    np.maximum.at(highs, bins, residuals)
    return Envelope(width, tuple(lows.tolist()), tuple(highs.tolist()))
