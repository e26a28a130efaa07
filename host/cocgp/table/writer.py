"""Prints a table with one more column, as plain CSV."""

import sys

import numpy as np
import polars as pl

from cocgp.arrays import Floats
from cocgp.table.types import Column, Table

_BATCH_ROWS = 200_000


def print_csv(table: Table, name: str, values: Floats) -> None:
    names = [column.name for column in table.columns]
    while name in names:
        name += "_"
    header = _as_text(pl.Series([*names, name]))
    cells = [_cells(column) for column in table.columns]
    cells.append(pl.Series(values, nan_to_null=True))
    frame = pl.DataFrame({str(index): series for index, series in enumerate(cells)})
    _print(header.to_frame().transpose())
    for batch in frame.iter_slices(_BATCH_ROWS):
        _print(batch)


def _cells(column: Column) -> pl.Series:
    text = pl.Series(column.text, dtype=pl.String)  # None, if the table has no rows
    return text if np.isfinite(column.values).all() else _as_text(text)


def _as_text(cells: pl.Series) -> pl.Series:
    """A spreadsheet would run a word that starts like a formula, unless an apostrophe leads it."""
    cell = pl.first()
    is_word = cell.cast(pl.Float64, strict=False).is_null() & (cell != "-")
    guarded = pl.when(is_word).then(cell.str.replace(r"^[=+\-@\t\r]", "'$0")).otherwise(cell)
    return cells.to_frame().select(pl.when(cell != "").then(guarded)).to_series()


def _print(frame: pl.DataFrame) -> None:
    sys.stdout.buffer.write(frame.write_csv(include_header=False).encode())
