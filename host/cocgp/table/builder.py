"""Turns frames of cells into a table's columns, and accounts for the lines that are no rows."""

import unicodedata
from itertools import compress

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cocgp.table.cells import decimal_sign, parse
from cocgp.table.layout import Layout
from cocgp.table.types import Column, ReadOptions, Table, check_size
from cocgp.wording import counted


class Builder:
    def __init__(
        self,
        layout: Layout,
        most_rows: int,
        options: ReadOptions,
        keep_text: bool,
        separator: str = "",
    ) -> None:
        check_size(most_rows, layout.width)
        self.layout, self.keep_text, self.decimal = layout, keep_text, options.decimal
        self._marks, self._separator = options.missing, separator
        self._values, self._lines = np.empty((layout.width, most_rows)), np.empty(most_rows, int)
        self._words: dict[int, pl.Series] = {}
        self._texts: list[pl.DataFrame] = []
        self._rows = self._empty = 0
        self._comments: list[int] = []

    def add(self, frame: pl.DataFrame, lines: NDArray[np.int64]) -> None:
        """Each of the frame's columns holds either numbers or cells as they were written."""
        if self.layout.rows:
            frame, lines = self._only_rows(frame, lines)
        rows, height = slice(self._rows, self._rows + frame.height), frame.height
        self._lines[rows], self._rows, texts = lines, rows.stop, frame.get_columns()
        written = [place for place, cells in enumerate(texts) if cells.dtype == pl.String]
        for place in set(range(frame.width)).difference(written):
            self._values[place, rows] = texts[place].cast(pl.Float64).to_numpy()
        if written and height:
            # As one series, because a call costs as much as thousands of cells.
            cells = pl.concat([texts[place] for place in written]).str.strip_chars()
            if self.layout.rows:
                self.decimal = self.decimal or decimal_sign(cells, height, self._separator)
            numbers, words, cells = parse(cells, self.decimal or ".", self._marks)
            self._values[written, rows] = numbers.reshape(len(written), -1)
            for place, start in zip(written, range(0, len(cells), height), strict=True):
                texts[place] = cells.slice(start, height)
                if (found := words.slice(start, height)).count():
                    earlier = self._words.get(place, found.clear())
                    self._words[place] = _padded(earlier, rows.start).append(found)
        if self.keep_text:
            self._texts.append(
                pl.DataFrame(dict(zip(frame.columns, texts, strict=True))).cast(pl.String)
            )

    def table(self) -> Table:
        layout, block = self.layout, self._values[:, : self._rows]
        table = Table([], self._lines[: self._rows], layout.header is not None, block=block)
        if layout.rows and (skipped := layout.rows[0].line - 1 - table.has_header):
            header = f", and the header is line {layout.header_line}" if layout.header else ""
            start = f"the rows start at line {layout.rows[0].line}{header}"
            table.notes.append(f"Skipped {counted(skipped, 'line')}: {start}.")
        if not table.has_header:
            table.notes.append("No header found, so the columns are col1, col2, … (see --header).")
        if self.decimal == ",":
            table.notes.append("Numbers are read with a decimal comma.")
        if self._empty:
            table.notes.append(f"Skipped {counted(self._empty, 'empty line')}.")
        table.note_skipped("comment", self._comments)

        texts = pl.concat(self._texts).get_columns() if self._texts else [None] * layout.width
        names = [_tidy(name) for name in layout.header or [""] * layout.width]
        given, taken = set(names), set[str]()
        for place, (name, values) in enumerate(zip(names, block, strict=True)):
            words = _padded(self._words[place], self._rows) if place in self._words else None
            if not name and words is None and np.isnan(values).all():
                continue
            own = name or f"col{place + 1}"
            while own in taken or (own != name and own in given):
                own += f"_{place + 1}"
            if name and own != name:
                table.notes.append(f"Column {place + 1} repeats the name {name}, so it is {own}.")
            taken.add(own)
            table.columns.append(Column(own, values, words, texts[place], place, bool(name)))
        return table

    def _only_rows(
        self, frame: pl.DataFrame, lines: NDArray[np.int64]
    ) -> tuple[pl.DataFrame, NDArray[np.int64]]:
        kept, first = np.ones(frame.height, bool), frame.to_series()
        if first.dtype != pl.String or first.str.contains(r"^[^\s#,;]").all(ignore_nulls=False):
            return frame, lines
        for row in first.str.contains(r"^\s*#").arg_true():
            kept[row] = not self.layout.is_comment([str(c or "").strip() for c in frame.row(row)])
        self._comments += compress(lines.tolist(), ~kept) if not kept.all() else []
        # In a table of one column, an empty line between rows is a missing cell.
        if frame.width > 1 and (unfilled := ~first.str.contains(r"[^\s,;]").fill_null(False)).any():
            filled = pl.any_horizontal(pl.all().cast(pl.String).str.contains(r"[^\s,;]"))
            empty = ~frame.filter(unfilled).select(filled.fill_null(False)).to_series()
            kept[unfilled.arg_true().filter(empty)] = False
            self._empty += int(empty.sum())
        return (frame, lines) if kept.all() else (frame.filter(kept), lines[kept])


def _padded(words: pl.Series, rows: int) -> pl.Series:
    return words.extend_constant(None, rows - len(words))


def _tidy(name: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    return "".join(filter(str.isprintable, name)) if name.strip(",;") else ""
