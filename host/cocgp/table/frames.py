"""Reads what Polars reads at full speed: Parquet, and large text files with regular rows."""

from contextlib import suppress
from itertools import compress
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cocgp.errors import InputError
from cocgp.table.cells import MARKS, Spelling, is_mark
from cocgp.table.layout import Layout
from cocgp.table.types import Table, check_size


def from_regular_text(
    path: Path, separator: str, layout: Layout, spelling: Spelling, keep_text: bool
) -> Table | None:
    """None if some line needs the care of `from_records`, which gives the same for the rest."""
    first_line = layout.rows[0].line
    cells = {cell for row in layout.rows for cell in row.cells if cell}
    seen = [cell for cell in cells if is_mark(cell) or cell in spelling.marks]
    marks = [*seen, *MARKS, *spelling.marks]
    as_text = keep_text or spelling.decimal == ","
    schema = {
        str(index): pl.Float64 if numeric and not as_text else pl.String
        for index, numeric in enumerate(layout.numeric)
    }
    # Each mark slows Polars down, so look for more only once the first rows' have proved too few.
    for null_values in [[]] if as_text else [seen, marks]:
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_csv(
                path,
                has_header=False,
                separator=separator,
                skip_lines=first_line - 1,
                schema=schema,
                null_values=null_values or None,
                glob=False,
            )
            break
    else:
        return None
    check_size(frame.height, frame.width)
    if not _is_regular(frame, separator, layout):
        return None
    lines: range | NDArray[np.int64] = range(first_line, first_line + frame.height)
    if all(series.has_nulls() for series in frame):
        filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        frame, lines = frame.filter(filled), first_line + np.flatnonzero(filled.to_numpy())
    if spelling.decimal == ",":
        numeric = pl.col(list(compress(schema, layout.numeric)))
        # A point may group thousands here, so it must not pass as a decimal sign.
        if any(frame.select(numeric.str.contains(".", literal=True).any()).row(0)):
            return None
        frame = frame.with_columns(numeric.str.replace(",", ".", literal=True))
    table = _table(frame, lines, marks, keep_text)
    return (
        None if any(column.words for column in compress(table.columns, layout.numeric)) else table
    )


def from_parquet(path: Path, marks: tuple[str, ...], keep_text: bool) -> tuple[Table, list[str]]:
    """The table and its names."""
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        names = scan.collect_schema().names()
        rows = scan.select(pl.len()).collect().item()
        check_size(rows, len(names))
        return _table(scan.collect(), range(1, rows + 1), [*MARKS, *marks], keep_text), names
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"unreadable Parquet: {str(error).splitlines()[0]}") from None


def _is_regular(frame: pl.DataFrame, separator: str, layout: Layout) -> bool:
    """Whether the rows are free of comments, footers and gaps whose meaning depends on the line."""
    first = frame.to_series()
    if first.dtype == pl.String and first.str.contains(r"^\s*#|^\s+$").any():
        return False
    if (separator == " " or layout.width == 1) and any(series.has_nulls() for series in frame):
        return False
    for row in frame.tail(20).rows():
        cells = [str(cell) for cell in row if cell is not None]
        if layout.is_footer(cells):
            return False
    return frame.height > 0


def _table(
    frame: pl.DataFrame, lines: range | NDArray[np.int64], marks: list[str], keep_text: bool
) -> Table:
    """Empties the frame as it goes, so that the table is never in memory twice."""
    table = Table.blank(frame.width, lines)
    for name, column in zip(frame.columns, table.columns, strict=True):
        series = frame.drop_in_place(name)
        if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Duration):
            series = pl.Series([None if cell is None else str(cell) for cell in series.to_list()])
        if not series.dtype.is_numeric():
            series = series.cast(pl.String).str.strip_chars()
        numbers = series.cast(pl.Float64, strict=False)
        np.concatenate([chunk.to_numpy() for chunk in numbers.get_chunks()], out=column.values)
        if series.dtype == pl.String:
            words = (numbers.is_null() & ~series.is_in([*marks, ""])).arg_true()
            column.words = len(words)
            column.first_word = (words[0], series[words[0]]) if len(words) else (0, "")
        if keep_text:
            column.text = series.cast(pl.String)
    return table
