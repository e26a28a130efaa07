"""Prints a table with more columns, as plain CSV."""

import sys
from collections.abc import Mapping

import numpy as np
import polars as pl

from cocgp.arrays import Floats
from cocgp.table.types import Column, Table

_BATCH_ROWS = 200_000


def print_csv(table: Table, added: Mapping[str, Floats | list[str | None]]) -> None:
    names = [column.name for column in table.columns]
    cells = [_cells(column) for column in table.columns]
    for name, values in added.items():
        while name in names:
            name += "_"
        names.append(name)
        is_text = isinstance(values, list)
        cells.append(
            _as_text(pl.Series(values, dtype=pl.String))
            if is_text
            else pl.Series(values, nan_to_null=True)
        )
    header = _as_text(pl.Series(names))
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
