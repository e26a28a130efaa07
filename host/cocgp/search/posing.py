"""Joins a table to what its user knows, as the data that a search fits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cocgp.arrays import Floats
from cocgp.errors import InputError
from cocgp.knowledge.groups import Groups, warn_of_twins
from cocgp.knowledge.known import Known
from cocgp.knowledge.series import Series
from cocgp.objectives import LOSSES
from cocgp.search.data import Data
from cocgp.specification import is_yes_or_no

MAX_CLASSES = 40
_KNOWLEDGE = (
    "template",
    "start",
    "define",
    "units",
    "increasing",
    "decreasing",
    "positive",
    "rate",
)


class Sides(NamedTuple):
    """What comes with a table's rows, beside their weights."""

    sigma: Floats | None
    groups: NDArray[Any] | None
    group: str  # the name of that column
    classes: Sequence[str]


def weights_of(sigma: Floats | None, weights: Floats | None) -> Floats | None:
    if sigma is None:
        return weights
    if weights is not None:
        raise InputError("give error bars or weights, not both")
    if not (sigma.size and 0 < sigma.max() < sigma.min() * 1e100):
        raise InputError("each error bar must be a number above 0")
    return np.square(sigma.min() / sigma)


def posed(data: Data, features: Sequence[str], target: str, sides: Sides) -> tuple[Data, str]:
    """The table as formulas see it, and its target's name. Labels become columns. For a rate, the
    columns are smoothed, the target is a feature, and its slope takes its place."""
    settings, X, y, names = data.settings, data.X, data.y, [*features]
    data.check_columns(features, target)
    _check_combination(data, sides)
    warn_of_twins(sides.classes)
    if settings.rate is not None and target not in names:
        X, names = np.column_stack([X, y]), [*names, target]
    known = Known.read(settings, names, target, sides.classes)
    if known.shape and known.shape.positive and not known.rate and not _level(data) > 0:
        raise InputError(f"positive: {target!r} is mostly 0 or less")
    if data.loss.learns and not known.classes and is_yes_or_no(y):
        # A step would be exact, with every row on its wrong side for an outlier.
        data = replace(data, loss=LOSSES["squared"])
    codes, cells = np.zeros(len(y), np.int64), sides.groups
    if cells is not None:
        if known.template and sides.group in known.template.constants:
            raise InputError(f"template: {sides.group!r} holds the labels, so it can't be used")
        cells = cells if data.kept is None else cells[data.kept]
        known = replace(known, groups=(groups := Groups.of(sides.group, cells)))
        codes = groups.codes(cells)
    if known.rate:
        series = Series.smoothed(X, known.rate, codes, data.weights)
        series = series.judged_by(data.loss, data.weights is not None)
        X, y, known = series.X, series.slopes, replace(known, series=series)
        data = replace(data, loss=LOSSES["auto"])  # the user's own is for the series
        target = f"d{target}/d{settings.rate}"
    if cells is not None:
        X, names = groups.widened(X, cells), [*names, *groups.features]
    if X is not data.X:
        (data := replace(data, X=X, y=y)).check_columns(names, target)
    return replace(data, features=(*names,)).knowing(known, sides.sigma), target


def _level(data: Data) -> float:
    return float(min(np.median(data.y), np.average(data.y, weights=data.weights)))


def _check_combination(data: Data, sides: Sides) -> None:
    settings, rows = data.settings, len(data.y) if data.kept is None else None
    if sides.groups is not None and rows and sides.groups.shape != (rows,):
        raise InputError("groups need one label for each row")
    given = [name for name in _KNOWLEDGE if getattr(settings, name)]
    given += ["sigma"] * (sides.sigma is not None) + ["groups"] * (sides.groups is not None)
    given += ["a loss of one's own"] * bool(data.loss.function)
    if settings.preset != "auto" and (given or sides.classes):
        raise InputError(f"only the auto preset can use {given[0] if given else 'classes'}")
    goals = [name for name in ("tolerance", "max_error") if getattr(settings, name)]
    of_numbers: list[str] = [name for name in ("sigma", "positive", "rate") if name in given]
    of_numbers += goals + ["loss"] * (settings.loss not in (None, "auto"))
    if sides.classes and of_numbers:
        raise InputError(f"{of_numbers[0]} is for a target of numbers, not of classes")
    if len(sides.classes) > 2 and (settings.increasing or settings.decreasing):
        raise InputError("increasing and decreasing need two classes, as more have no order")
    if len(sides.classes) == 1:
        raise InputError("the target has only one class")
    if len(sides.classes) > MAX_CLASSES:
        raise InputError(
            f"the target has {len(sides.classes):,} classes, and may have {MAX_CLASSES}"
        )
    if settings.rate and goals:
        raise InputError(f"{goals[0]} needs a measured target, and a rate is only estimated")
