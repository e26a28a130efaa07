"""Reads spreadsheets."""

import re
import zipfile
from pathlib import Path

import fastexcel
import numpy as np
import polars as pl

from cocgp.errors import InputError
from cocgp.table.builder import Builder
from cocgp.table.cells import decimal_sign
from cocgp.table.layout import find_layout
from cocgp.table.types import ReadOptions, Record, Table, check_size
from cocgp.wording import listed

MAX_UNPACKED_BYTES = 1_000_000_000
_HEAD_CELLS = 20_000
_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')


def read_workbook(path: Path, options: ReadOptions, keep_text: bool) -> Table:
    """The sheet that the options name, else the first visible one with a table of numbers."""
    try:
        _check_extent(path)
        book = fastexcel.read_excel(path.read_bytes())
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise InputError(f"no sheet {options.sheet!r}; it has {listed(book.sheet_names)}")
        for name in book.sheet_names if options.sheet is None else [options.sheet]:
            if options.sheet is None and book.load_sheet(name, n_rows=0).visible != "visible":
                continue
            frame, decimal = _read_sheet(book, name, options.decimal)
            rows = frame.head((options.header or 0) + max(50, _HEAD_CELLS // max(frame.width, 1)))
            head = [Record(line, [*row]) for line, row in enumerate(rows.fill_null("").rows(), 1)]
            layout = find_layout(head, options.header, options.missing)
            if layout and layout.rows:
                break
        else:
            raise InputError("found no rows of numbers on a visible sheet; see --sheet")
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise InputError(f"unreadable spreadsheet: {str(error).splitlines()[0]}") from None
    first = layout.rows[0].line
    builder = Builder(
        layout, frame.height - first + 1, options._replace(decimal=decimal), keep_text
    )
    builder.add(frame.slice(first - 1), np.arange(first, frame.height + 1))
    table = builder.table()
    if options.sheet is None and len(book.sheet_names) > 1:
        table.notes.append(f"Read sheet {name!r} of {listed(book.sheet_names)} (see --sheet).")
    return table


def _check_extent(path: Path) -> None:
    """The library lays out a sheet's whole rectangle, so refuse a vast one first."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes")
        for name in archive.namelist():
            with archive.open(name) as member:
                if extent := _EXTENT.search(member.read(2000)):
                    letters = enumerate(reversed(extent[1]))
                    check_size(int(extent[2]), sum((c - 64) * 26**place for place, c in letters))


def _read_sheet(
    book: fastexcel.ExcelReader, sheet: str, decimal: str | None
) -> tuple[pl.DataFrame, str]:
    """The sheet's cells as text, and their decimal sign."""
    # As text, the library rounds numbers, and as floats it parses text too. As booleans it leaves
    # text out, which tells the two apart.
    frames = [
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()
        for kind in ("string", "float", "boolean")
    ]
    if not (rows := frames[0].height):
        return frames[0], "."
    texts, numbers, flags = (pl.concat(frame.get_columns()) for frame in frames)
    texts = texts.str.strip_chars()
    stored = flags.is_not_null() & texts.cast(pl.Float64, strict=False).is_not_null()
    sign = decimal or decimal_sign(texts.set(stored, None), rows, "") or "."
    exact = numbers.cast(pl.String).str.strip_suffix(".0").str.replace(".", sign, literal=True)
    cells = exact.zip_with(stored, texts)
    return pl.DataFrame({str(at): cells.slice(at, rows) for at in range(0, len(cells), rows)}), sign
