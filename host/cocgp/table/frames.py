"""Reads what Polars reads at full speed: Parquet, and large text files with regular rows."""

from pathlib import Path

import numpy as np
import polars as pl

from cocgp.table.cells import MARKS, Spelling, is_mark
from cocgp.table.layout import Layout
from cocgp.table.types import Column, Table, check_size
from cocgp_hdl.errors import InputError


def from_regular_text(
    path: Path, separator: str, layout: Layout, spelling: Spelling, keep_text: bool
) -> Table | None:
    """None if some line needs the care of `from_records`, which gives the same for the rest."""
    first_line = layout.rows[0].line
    seen = {cell for row in layout.rows for cell in row.cells if is_mark(cell)}
    marks = sorted({*MARKS, *seen, *spelling.marks} - {""})
    as_text = keep_text or spelling.decimal == ","
    schema = {
        str(index): pl.Float64 if numeric and not as_text else pl.String
        for index, numeric in enumerate(layout.numeric)
    }
    try:
        frame = pl.read_csv(
            path,
            has_header=False,
            separator=separator,
            skip_lines=first_line - 1,
            schema=schema,
            null_values=None if keep_text else marks,
            glob=False,
        )
        check_size(frame.height, frame.width)
        if not _is_regular(frame, separator, layout):
            return None
        lines = np.arange(first_line, first_line + frame.height)
        if all(series.has_nulls() for series in frame):
            filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
            frame, lines = frame.filter(filled), lines[filled.to_numpy()]
        columns = []
        for name, numeric in zip(schema, layout.numeric, strict=True):
            series = frame.drop_in_place(name)
            if numeric and spelling.decimal == ",":
                # A point may group thousands here, so it must not pass as a decimal sign.
                if series.str.contains(".", literal=True).any():
                    return None
                series = series.str.replace(",", ".", literal=True)
            column = _column(series, marks, keep_text)
            if numeric and column.words:
                return None
            columns.append(column)
    except pl.exceptions.PolarsError:
        return None
    return Table(columns, lines)


def from_parquet(path: Path, marks: tuple[str, ...], keep_text: bool) -> tuple[Table, list[str]]:
    """The table and its names."""
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        names = scan.collect_schema().names()
        check_size(scan.select(pl.len()).collect().item(), len(names))
        frame = scan.collect()
        lines = range(1, frame.height + 1)
        columns = [_column(frame.drop_in_place(n), [*MARKS, *marks], keep_text) for n in names]
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"unreadable Parquet: {str(error).splitlines()[0]}") from None
    return Table(columns, lines), names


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


def _column(series: pl.Series, marks: list[str], keep_text: bool) -> Column:
    if series.dtype.is_numeric():
        values = series.cast(pl.Float64).to_numpy()
        return Column("", values, text=series.cast(pl.String) if keep_text else None)
    if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Duration):
        series = pl.Series([None if cell is None else str(cell) for cell in series.to_list()])
    text = series.cast(pl.String).str.strip_chars()
    numbers = text.cast(pl.Float64, strict=False)
    words = (numbers.is_null() & text.is_not_null() & ~text.is_in([*marks, ""])).arg_true()
    first_word = (words[0], text[words[0]]) if len(words) else (0, "")
    return Column("", numbers.to_numpy(), len(words), first_word, text if keep_text else None)
