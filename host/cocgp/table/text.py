"""Reads delimited and blank-separated text."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from cocgp.errors import InputError
from cocgp.table.cells import Spelling, decimal_sign, is_number
from cocgp.table.layout import Layout, find_layout
from cocgp.table.records import from_records
from cocgp.table.types import ReadOptions, Record, Table, check_size

BULK_BYTES = 2_000_000  # below this, loading Polars takes longer than it saves
MAX_LINE = 1_000_000
MAX_PREAMBLE = 2_000
_HEAD_CHARACTERS = 60_000
_SEPARATORS = ("\t", ";", ",", "|", " ")
_SPACED_CELL = re.compile(r'"([^"]*)"|(\S+)')


def read_text(path: Path, options: ReadOptions, keep_text: bool) -> tuple[Table, Layout]:
    head = _head(_lines(path, options.encoding), options.header or 0)
    separator, layout = _best_layout(head, options)
    row_length = len(head[layout.rows[-1].line - 1])
    size = path.stat().st_size
    # Later rows may well be longer, so refuse here only what is clearly too large.
    check_size(size / row_length / 2, layout.width)
    cells = (cell for row in layout.rows for cell in row.cells)
    spelling = Spelling(
        options.decimal or decimal_sign(cells, separator), frozenset(options.missing)
    )

    table = None
    if size >= BULK_BYTES and codecs.lookup(options.encoding).name == "utf-8":
        from cocgp.table.frames import from_regular_text

        table = from_regular_text(path, separator, layout, spelling, keep_text)
    if table is None:
        records = _records(_lines(path, options.encoding), separator)
        table = from_records(records, layout, spelling, separator == " ", keep_text)
    if spelling.decimal == ",":
        table.notes.append("Numbers are read with a decimal comma.")
    return table, layout


def _lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding) as file:
            line = file.readline(MAX_LINE).removeprefix("\ufeff")
            while line:
                if len(line) >= MAX_LINE - 1:
                    raise InputError(f"a line is longer than the limit of {MAX_LINE:,} characters")
                yield line
                line = file.readline(MAX_LINE)
    except UnicodeError:
        raise InputError(
            f"this is not {encoding} text; if it is a table, name its encoding, "
            "such as --encoding cp1252 or --encoding utf-16"
        ) from None
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None


def _head(lines: Iterator[str], header_line: int) -> list[str]:
    """Enough lines to show the layout, however long the comments above it are."""
    head = list(islice(lines, header_line))
    characters = rows = 0
    for line in islice(lines, MAX_PREAMBLE):
        head.append(line)
        if not line.startswith("#"):
            characters += len(line)
            rows += 1
        if characters > _HEAD_CHARACTERS and rows > 8:
            break
    if not "".join(head).strip():
        raise InputError("the file is empty")
    return head


def _records(lines: Iterable[str], separator: str) -> Iterator[Record]:
    if separator == " ":
        for number, line in enumerate(lines, 1):
            quoted = '"' in line
            cells = [a or b for a, b in _SPACED_CELL.findall(line)] if quoted else line.split()
            yield Record(number, cells, line)
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            # An unclosed quote would swallow the rows after it.
            if reader.line_num > number and any(_holds_rows(c, separator, cells) for c in cells):
                raise csv.Error
            yield Record(number, [cell.strip() for cell in cells])
            number = reader.line_num + 1
    except csv.Error:
        raise InputError(f"line {number} has an unclosed quote or an overlong cell") from None


def _holds_rows(cell: str, separator: str, cells: list[str]) -> bool:
    later = [line.split(separator) for line in cell.splitlines()[1:]]
    return any(len(row) >= max(2, len(cells)) and any(map(is_number, row)) for row in later)


def _best_layout(head: list[str], options: ReadOptions) -> tuple[str, Layout]:
    """The separator under which the most text reads as a table of numbers."""
    text = "".join(head)
    present = [sign for sign in _SEPARATORS if sign in text or sign == " "]
    found, failure = {}, None
    for separator in [options.separator] if options.separator else present:
        try:
            records = list(_records(head, separator))
        except InputError as error:
            failure = error
            continue
        layout = find_layout(records, options.header, options.missing, spaced=separator == " ")
        if layout and layout.rows:
            found[separator] = layout
    best = max(found, key=lambda separator: _merit(found[separator], separator), default=None)
    if failure and (best is None or found[best].width == 1):
        raise failure
    if best is None:
        raise InputError("found no rows of numbers; if it has some, see --separator and --header")
    if doubtful := found[best].doubtful:
        raise InputError(
            f"line {doubtful.line} has {len(doubtful.cells)} names but the rows have "
            f"{found[best].width} cells (unquoted decimal commas?); pass --header {doubtful.line} "
            "if it names the first columns, or --header 0 if it is a title"
        )
    return best, found[best]


def _merit(layout: Layout, separator: str) -> float:
    """The digits in cells that are numbers, with more credit when a header fits above them."""
    rivals = set(",;" if separator == " " or layout.width == 1 else "")

    def is_rivalled(cells: list[str]) -> bool:
        return any(rivals.intersection(cell) and not is_number(cell) for cell in cells)

    rows = [row.cells for row in layout.rows if len(row.cells) > 1 or layout.width == 1]
    plausible = [cells for cells in rows if not (rivals and is_rivalled(cells))]
    digits = sum(len(cell) for cells in plausible for cell in cells if is_number(cell))
    if layout.header and not is_rivalled(layout.header):
        return 2 * digits
    return digits / 2 if layout.width == 1 else digits  # a bare "1,5" is two columns
