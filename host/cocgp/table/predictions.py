"""Matches a model's features to a table's columns, and predicts every row."""

import logging

import numpy as np

from cocgp.arrays import Floats
from cocgp.errors import InputError
from cocgp.formula.expression import inputs_of
from cocgp.model import Model
from cocgp.table.selection import check_numeric, labels_of
from cocgp.table.types import Column, Table
from cocgp.wording import counted, listed

log = logging.getLogger(__name__)

_FAR = 0.1  # of a feature's training range


def predict_table(model: Model, table: Table, index: int | None = None) -> Floats:
    """One value a row, or each class's probability; NaN where there is none. Only columns in the
    formula need numbers."""
    needed = inputs_of(model.entry(index).expression)
    width = model.measured
    columns = _match(model, table, [feature for feature in needed if feature < width])
    X = np.zeros((table.rows, len(model.features)), order="F")
    complete, outside = np.ones(table.rows, bool), np.zeros(table.rows, bool)
    for feature, column in columns.items():
        check_numeric(column, table)
        X[:, feature] = column.values
        complete &= np.isfinite(column.values)
        low, high = model.input_scales[feature][:2]
        margin = _FAR * (high - low)
        outside |= (column.values < low - margin) | (column.values > high + margin)
    has_label = np.ones(table.rows, bool)
    if model.groups and max(needed, default=0) >= width:
        cells = labels_of(table.column(model.groups.column))
        X, complete = model.groups.widened(X[:, :width], cells), complete & (cells != "")
        has_label &= X[:, width:].any(axis=1)
        unseen = listed(map(repr, model.groups.unseen(cells[cells != ""])))
    predictions = model.predict(X, index)
    defined = np.isfinite(predictions)
    for note in table.notes:
        log.info("%s", note)
    if count := np.count_nonzero(complete & ~has_label):
        log.warning(
            "No prediction for %s with a label that the fit never saw: %s",
            counted(count, "row"),
            unseen,
        )
    for rows, what in (
        (~complete, "No prediction for {} with a missing or infinite cell"),
        (
            complete & has_label & ~defined,
            "No prediction for {} where the formula has no finite value",
        ),
        (complete & defined & outside, "Extrapolating for {} well outside the training range"),
    ):
        if count := np.count_nonzero(rows):
            line = table.lines[int(rows.argmax())]
            log.warning("%s, first at line %d.", what.format(counted(count, "row")), line)
    valid = complete & defined & has_label
    if model.classes:
        return np.where(valid[:, None], model.probabilities(X, index), np.nan)
    return np.where(valid, predictions, np.nan)


def _match(model: Model, table: Table, needed: list[int]) -> dict[int, Column]:
    if not table.has_header and len(table.columns) == len(model.features):
        log.info("Taking the columns in order, as %s.", listed(model.features))
        return {feature: table.columns[feature] for feature in needed}
    known = {*model.features, model.target}
    columns = {}
    for feature in needed:
        name = model.features[feature]
        column = table.find(name)
        # A name in another case will do, unless the model knows it as something else.
        if column and (column.name == name or column.name not in known):
            columns[feature] = column
            if column.name != name:
                log.info("Taking %s as %s.", column.name, name)
    if absent := [repr(model.features[feature]) for feature in needed if feature not in columns]:
        names = listed(column.name for column in table.columns)
        raise InputError(f"the formula needs {listed(absent)}, but the table has only {names}")
    return columns
