"""Turns records of text into columns, one cell at a time where it has to."""

import math
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from cocgp.arrays import Floats
from cocgp.errors import InputError
from cocgp.table.cells import Spelling, is_mark
from cocgp.table.layout import Layout, is_comment
from cocgp.table.types import Column, Record, Table, check_size, counted

_BATCH_CELLS = 200_000
_FOOTER_ROWS = 20


def from_records(
    records: Iterable[Record], layout: Layout, spelling: Spelling, spaced: bool, keep_text: bool
) -> Table:
    """The table that starts at the layout's first row. `spaced` says that blanks split cells."""
    notes: list[str] = []
    columns = [Column("", np.empty(0), text=[] if keep_text else None) for _ in layout.numeric]
    chunks: list[list[Floats]] = [[np.empty(0)] for _ in columns]
    lines, count = [np.empty(0, np.int64)], 0
    rows = _without_footer(_data(records, layout, notes), layout, notes)
    while batch := list(islice(rows, _BATCH_CELLS // layout.width)):
        check_size(count + len(batch), layout.width)
        grid = [_fitted(record, layout.width, spaced) for record in batch]
        for column, parts, cells in zip(columns, chunks, zip(*grid, strict=True), strict=True):
            parts.append(_parse(cells, column, count, spelling))
        lines.append(np.array([record.line for record in batch]))
        count += len(batch)
    for column in columns:
        column.values = np.concatenate(chunks.pop(0))
    return Table(columns, np.concatenate(lines), notes=notes)


def name_columns(table: Table, header: list[str] | None) -> None:
    """Gives each column a name of its own, and drops those with neither a name nor a value."""
    names = [_tidy(name) for name in header or [""] * len(table.columns)]
    taken, kept = set(names), {}
    for number, (column, name) in enumerate(zip(table.columns, names, strict=True), 1):
        if not name and not column.words and np.isnan(column.values).all():
            continue
        column.name = name or f"col{number}"
        while column.name in kept or (column.name != name and column.name in taken):
            column.name += f"_{number}"
        if name and column.name != name:
            table.notes.append(f"Column {number} repeats the name {name}, so it is {column.name}.")
        kept[column.name] = column
    table.columns = list(kept.values())
    table.has_header = header is not None
    if header is None:
        table.notes.append("No header found, so the columns are col1, col2, … (see --header).")


def _tidy(name: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    return "".join(filter(str.isprintable, name)) if name.strip(",;") else ""


def _data(records: Iterable[Record], layout: Layout, notes: list[str]) -> Iterator[Record]:
    first_line = layout.rows[0].line
    has_comments = not is_comment(layout.rows[0].cells)
    comments, gap = 0, []
    for record in records:
        if record.line < first_line:
            continue
        if not "".join(record.cells).strip(",;"):
            # In a table of one column, an empty line between rows is a missing cell.
            gap += [record] * (layout.width == 1)
        elif has_comments and is_comment(record.cells):
            comments += 1
        else:
            if gap:
                yield from gap
                gap = []
            yield record
    if comments:
        notes.append(f"Skipped {counted(comments, 'comment line')} among the rows.")


def _without_footer(rows: Iterator[Record], layout: Layout, notes: list[str]) -> Iterator[Record]:
    held: list[Record] = []
    while more := list(islice(rows, 1000)):
        held += more
        yield from held[:-_FOOTER_ROWS]
        del held[:-_FOOTER_ROWS]
    while len(held) > 1 and layout.is_footer(held[-1].cells):
        line, cells, _ = held.pop()
        notes.append(f"Skipped line {line}, a total or remark: {' '.join(cells).strip()[:40]!r}.")
    yield from held


def _fitted(record: Record, width: int, spaced: bool) -> list[str]:
    line, cells, _ = record
    if len(cells) == width:
        return cells
    # Between blanks there is no telling which cell of a short row is the missing one.
    if (spaced and cells) or not all(map(is_mark, cells[width:])):
        raise InputError(
            f"line {line} has {counted(len(cells), 'cell')} where the table has {width}; "
            "mend it, or pass --separator or --header if the table was misread"
        )
    return (cells + [""] * width)[:width]


def _parse(cells: tuple[str, ...], column: Column, first_row: int, spelling: Spelling) -> Floats:
    """The cells' values. Their words and text are noted in `column`."""
    if isinstance(column.text, list):
        column.text += [spelling.plain(cell) or cell for cell in cells]
    # Python's own syntax for numbers is ours, but for the underscores that it allows.
    if spelling.decimal == "." and "_" not in "".join(cells):
        try:
            return np.array(cells, dtype=np.float64)
        except ValueError:
            pass
    values = [spelling.value(cell) for cell in cells]
    if words := values.count(None):
        if not column.words:
            row = values.index(None)
            column.first_word = (first_row + row, cells[row])
        column.words += words
    return np.array([math.nan if value is None else value for value in values])
