"""Turns frames of cells into a table's columns, and accounts for the lines that are no rows."""

import unicodedata
from itertools import compress

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cocgp.table.cells import decimal_sign, parse
from cocgp.table.layout import Layout
from cocgp.table.types import Column, ReadOptions, Table, check_size, counted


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
        self._words: list[list[pl.DataFrame]] = [[] for _ in layout.numeric]
        self._texts: list[pl.DataFrame] = []
        self._rows = self._empty = 0
        self._comments: list[int] = []

    def add(self, frame: pl.DataFrame, lines: NDArray[np.int64]) -> None:
        """Each of the frame's columns holds either numbers or cells as they were written."""
        if layout_applies := bool(self.layout.rows):
            frame, lines = self._only_rows(frame, lines)
        rows = slice(self._rows, self._rows + frame.height)
        self._lines[rows], self._rows, texts = lines, rows.stop, frame.get_columns()
        written = [place for place, cells in enumerate(texts) if cells.dtype == pl.String]
        for place in set(range(frame.width)).difference(written):
            self._values[place, rows] = texts[place].cast(pl.Float64).to_numpy()
        if written and frame.height:
            # As one series, because a call costs as much as thousands of cells.
            cells = pl.concat([texts[place] for place in written]).str.strip_chars()
            if layout_applies:
                self.decimal = self.decimal or decimal_sign(cells, frame.height, self._separator)
            numbers, is_word, cells = parse(cells, self.decimal or ".", self._marks)
            self._values[written, rows] = numbers.reshape(len(written), -1)
            for order, (place, words) in enumerate(
                zip(written, is_word.reshape(len(written), -1), strict=True)
            ):
                texts[place] = cells.slice(order * frame.height, frame.height)
                if len(found := np.flatnonzero(words)):
                    part = {"row": rows.start + found, "word": texts[place].filter(words)}
                    self._words[place].append(pl.DataFrame(part))
        if self.keep_text:
            columns = dict(zip(frame.columns, texts, strict=True))
            self._texts.append(pl.DataFrame(columns).cast(pl.String))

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
        for place, (name, values, words) in enumerate(zip(names, block, self._words, strict=True)):
            if not name and not words and np.isnan(values).all():
                continue
            own = name or f"col{place + 1}"
            while own in taken or (own != name and own in given):
                own += f"_{place + 1}"
            if name and own != name:
                table.notes.append(f"Column {place + 1} repeats the name {name}, so it is {own}.")
            taken.add(own)
            found = pl.concat(words) if words else None
            table.columns.append(Column(own, values, found, texts[place], place, bool(name)))
        return table

    def _only_rows(
        self, frame: pl.DataFrame, lines: NDArray[np.int64]
    ) -> tuple[pl.DataFrame, NDArray[np.int64]]:
        kept, first = np.ones(frame.height, bool), frame.to_series()
        if first.dtype != pl.String:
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


def _tidy(name: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    return "".join(filter(str.isprintable, name)) if name.strip(",;") else ""
