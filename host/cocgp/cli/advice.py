"""What `cocgp fit` notices about a table, and suggests."""

import logging
import shlex
from collections.abc import Sequence

import numpy as np

from cocgp.arrays import Floats
from cocgp.cli.left_out import TELLING_SHARE, LeftOut
from cocgp.dataset import Dataset
from cocgp.formula.expression import inputs_of
from cocgp.model import Model
from cocgp.specification import is_yes_or_no
from cocgp.table import Table
from cocgp.wording import counted, listed

log = logging.getLogger(__name__)

LONE_LEVERAGE, MOST_LONE_ROWS = 0.98, 4096  # a longer table is not looked at for such rows


def suggest_classes(table: Table, data: Dataset, texts: list[LeftOut]) -> None:
    if texts and texts[-1].name == table.columns[-1].name:
        log.info("To predict the labels in %s instead, pass --classify.", texts[-1].name)
    elif is_yes_or_no(data.y):
        log.info(
            "%s is fitted as numbers; if its 0 and 1 are classes, pass --classify.", data.target
        )


def suggest_groups(model: Model, data: Dataset, texts: list[LeftOut]) -> None:
    for column in texts:
        if (share := column.explains(model, data)) > TELLING_SHARE:
            message = "The labels in %s explain %.0f%% of what the formula misses; try --group %s"
            log.warning(message, column.name, 100 * share, shlex.quote(column.name))


def warn_of_rows(model: Model, data: Dataset, outliers: Sequence[int]) -> None:
    """A specification holds for every row, so one wrong row can break it or bend the formula."""
    if not (model.specification and (allowed := model.specification.max_error)):
        return
    misses = np.abs(data.y - model.predict(data.X))
    if misses.max() > allowed:
        message = "The error of %g is not met: %s off by more, and line %d by %.3g."
        count, [line] = np.count_nonzero(misses > allowed), data.lines_of([int(misses.argmax())])
        log.warning(message, allowed, counted(count, "row"), line, misses.max())
        if outliers:
            log.warning("Mend or remove the outliers; or if they are right, pass --loss max.")
    elif lone := data.lines_of(_lone_rows(model, data.X)):
        message = "Part of the formula is there only for %s %s. If a row is wrong, remove it."
        log.warning(message, "line" + "s" * (len(lone) > 1), listed(map(str, lone)))


def _lone_rows(model: Model, X: Floats) -> list[int]:
    """Those that the formula follows wherever they lie. A row at a column's end often is."""
    found = model.formula.uncertainty
    if not found or found.kind == "exact" or not found.sigma or len(X) > MOST_LONE_ROWS:
        return []
    leverages = (found.of_curve(model.formula.expression, X) / found.sigma) ** 2
    used = X[:, inputs_of(model.formula.expression)]
    is_inside = ((used.min(axis=0) < used) & (used < used.max(axis=0))).all(axis=1)
    return np.flatnonzero(is_inside & (leverages > LONE_LEVERAGE)).tolist()
