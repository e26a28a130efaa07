"""Reads spreadsheets."""

import re
import zipfile
from itertools import starmap
from pathlib import Path

import fastexcel

from cocgp.errors import InputError
from cocgp.table.cells import Spelling, decimal_sign, is_number
from cocgp.table.layout import Layout, find_layout
from cocgp.table.records import from_records
from cocgp.table.types import ReadOptions, Record, Table, check_size, listed

MAX_UNPACKED_BYTES = 1_000_000_000
_HEAD_CELLS = 20_000
_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')


def read_workbook(path: Path, options: ReadOptions, keep_text: bool) -> tuple[Table, Layout]:
    """The sheet that the options name, else the first with a table of numbers."""
    try:
        _check_extent(path)
        book = fastexcel.read_excel(path.read_bytes())
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise InputError(f"no sheet {options.sheet!r}; it has {listed(book.sheet_names)}")
        for sheet in book.sheet_names if options.sheet is None else [options.sheet]:
            records, decimal = _read_sheet(book, sheet, options.decimal)
            width = len(records[0].cells) if records else 1
            head = records[: (options.header or 0) + max(50, _HEAD_CELLS // width)]
            layout = find_layout(head, options.header, options.missing)
            if layout and layout.rows:
                break
        else:
            raise InputError("found no rows of numbers")
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise InputError(f"unreadable spreadsheet: {str(error).splitlines()[0]}") from None
    spelling = Spelling(decimal, frozenset(options.missing))
    table = from_records(records, layout, spelling, False, keep_text)
    if options.sheet is None and len(book.sheet_names) > 1:
        table.notes.append(f"Read sheet {sheet!r} of {listed(book.sheet_names)} (see --sheet).")
    return table, layout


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
) -> tuple[list[Record], str]:
    """The sheet's records, and their decimal sign."""
    # As text, the library rounds numbers, and as floats it parses text too. As booleans it leaves
    # text out, which tells the two apart.
    texts, numbers, stored = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars().rows()
        for kind in ("string", "float", "boolean")
    )
    rows = [list(zip(*row, strict=True)) for row in zip(texts, numbers, stored, strict=True)]
    typed = (text for row in rows[:1000] for text, _, flag in row if text and flag is None)
    sign = decimal or decimal_sign(map(str.strip, typed), None)

    def cell(text: str | None, number: float | None, flag: bool | None) -> str:
        if flag is None or not is_number(text or ""):
            return (text or "").strip()
        return repr(number).removesuffix(".0").replace(".", sign)

    return [Record(line, list(starmap(cell, row))) for line, row in enumerate(rows, 1)], sign
