"""A table as read, and the limits on its size."""

import difflib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cocgp.arrays import Floats
from cocgp.errors import InputError
from cocgp.knowledge.columns import places_of
from cocgp.wording import counted, listed

if TYPE_CHECKING:
    import polars

MAX_COLUMNS = 5_000
MAX_LINE = 1_000_000
MAX_CELLS = 250_000_000


class ReadOptions(NamedTuple):
    """What the user says about a file. None leaves it to be worked out."""

    missing: tuple[str, ...] = ()
    separator: str | None = None  # " " stands for any run of blanks
    decimal: str | None = None
    header: int | None = None  # its line, from 1; 0 when there is none
    sheet: str | None = None
    encoding: str = "utf-8"


class Record(NamedTuple):
    line: int
    cells: list[str]
    text: str = ""  # the line itself, where blanks split it


@dataclass
class Column:
    name: str
    values: Floats  # NaN wherever the cell is missing or a word
    words: "polars.Series | None" = None  # null wherever the cell is no word
    text: "polars.Series | None" = None  # the cells, when they were asked for
    place: int = 0  # in its table's block
    is_named: bool = True

    def word(self, row: int) -> str | None:
        return None if self.words is None else self.words[row]

    @property
    def word_count(self) -> int:
        return 0 if self.words is None else self.words.count()

    @cached_property
    def numbers(self) -> int:
        return int(np.count_nonzero(np.isfinite(self.values)))

    @property
    def is_text(self) -> bool:
        return self.word_count > self.numbers


@dataclass
class Table:
    columns: list[Column]
    lines: Sequence[int] | NDArray[np.int64]  # where each row stands in the file
    has_header: bool = True
    notes: list[str] = field(default_factory=list)  # what was skipped or assumed
    block: Floats | None = None  # the columns' values, when one array holds them all
    skipped: int = 0  # lines among or below the rows, apart from empty ones

    def note_skipped(self, kind: str, lines: Sequence[object]) -> None:
        self.skipped += len(lines)
        if lines:
            self.notes.append(f"Skipped {counted(len(lines), f'{kind} line')}: {listed(lines, 8)}.")

    def drop(self, rows_by_kind: dict[str, list[int]]) -> None:
        kept = np.ones(self.rows, bool)
        for kind, rows in rows_by_kind.items():
            labels = (next(filter(None, (c.word(row) for c in self.columns)), "") for row in rows)
            named = zip(rows, labels, strict=True)
            self.note_skipped(kind, [f"{self.lines[row]} ({text[:40]!r})" for row, text in named])
            kept[rows] = False
        if not kept.all():
            self.lines, self.block = np.asarray(self.lines)[kept], None
            for index, column in enumerate(self.columns):
                words, text = (
                    s if s is None else s.filter(kept) for s in (column.words, column.text)
                )
                self.columns[index] = replace(
                    column, values=column.values[kept], words=words, text=text
                )

    def stacked(self, columns: list[Column], rows: NDArray[np.bool_] | slice) -> Floats:
        """An array of shape (rows, columns); for a large table's usual features, without a copy."""
        span = range(columns[0].place, columns[-1].place + 1)
        adjacent = [column.place for column in columns] == list(span)
        if self.block is not None and adjacent and isinstance(rows, slice):
            return self.block[span.start : span.stop, rows].T
        X = np.empty((len(columns), len(columns[0].values[rows])))
        for values, column in zip(X, columns, strict=True):
            values[:] = column.values[rows]
        return X.T

    @property
    def rows(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> Column | None:
        """The column of this name, else the only one that differs from it just in case."""
        exact = [column for column in self.columns if column.name == name]
        alike = exact or [column for column in self.columns if _fold(column.name) == _fold(name)]
        return alike[0] if len(alike) == 1 else None

    def column(self, name: str) -> Column:
        """A column by its name, with or without a unit in brackets, or by its number from 1."""
        if column := self.find(name):
            return column
        numbered = {str(number): column for number, column in enumerate(self.columns, 1)}
        if name in numbered:
            return numbered[name]
        names = [column.name for column in self.columns]
        if len(places := places_of(name, names)) == 1:
            return self.columns[places[0]]
        close = difflib.get_close_matches(name, names, n=1)
        hint = f"did you mean {close[0]!r}? The" if close else "the"
        raise InputError(f"no column {name!r}; {hint} columns are {listed(names)}")


def check_size(rows: float, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"the table has {columns:,} columns; the limit is {MAX_COLUMNS:,}")
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"the table has about {rows * columns:,.0f} cells; the limit is {MAX_CELLS:,}, "
            "so fit a sample of its rows"
        )


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip()
