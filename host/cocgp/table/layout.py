"""Finds the header and the first row of data among a file's first records."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress, pairwise
from typing import NamedTuple

from cocgp.table.cells import is_mark, is_number, value_of
from cocgp.table.types import Record

_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[%°/].*|[kMmµμunc]?(m|s|g|V|A|W|N|J|K|Pa|Hz|l|L|bar|mol|Ω)[²³23]?"
    r"|C|h|min|sec|deg|rad|rpm|ppm|psi|dB|units?"
)
_BRACKETED = re.compile(r"\(.*\)|\[.*\]")
_YEAR = re.compile(r"(1[89]|2[01])\d\d")


class Layout(NamedTuple):
    header: list[str] | None
    header_line: int
    rows: list[Record]  # the data among the first records
    numeric: list[bool]  # for each column: it holds more numbers than words
    marks: Sequence[str] = ()  # for a missing value, that the first rows use
    doubtful: Record | None = None  # a line above the rows with too few names for a header

    @property
    def width(self) -> int:
        return len(self.numeric)

    def is_comment(self, cells: Sequence[str]) -> bool:
        """A row may start like a comment, if its first cell is a label such as #00ff00."""
        if not _starts_with_hash(cells):
            return False
        measured = [cell for cell in compress(cells, self.numeric) if not is_mark(cell)]
        is_label = not self.numeric[0] and cells[0][1:2].strip() and len(cells) == self.width
        return not (is_label and measured and all(map(is_number, measured)))


def find_layout(
    records: list[Record], header_line: int | None, marks: Sequence[str], spaced: bool = False
) -> Layout | None:
    """None if no table of numbers starts here. `spaced` says that blanks split the cells."""
    filled = [record for record in records if not all(map(_is_blank, record.cells))]
    body = [record for record in filled if record.line > (header_line or 0)]
    with_numbers = [record for record in body if any(map(is_number, record.cells))]
    with_numbers = [row for row in with_numbers if not _starts_with_hash(row.cells)] or with_numbers
    if not with_numbers:
        return None
    # The later records decide, because a preamble may hold numbers too.
    late = with_numbers[len(with_numbers) // 2 :]
    width = Counter(len(record.cells) for record in late).most_common(1)[0][0]
    typical = [record.cells for record in late if len(record.cells) == width]
    numeric = [_is_numeric(cells, marks) for cells in zip(*typical, strict=True)]
    layout = Layout(None, 0, [], numeric)
    if not (body := [record for record in body if not layout.is_comment(record.cells)]):
        return None

    start = 0 if header_line else _first_row(body, numeric, marks, spaced)
    above = [record for record in filled if record.line < body[start].line]
    # Empty columns at the end need no names.
    used = 1 + max(i for cells in typical for i, cell in enumerate(cells) if not _is_blank(cell))
    if header_line is None:
        found = _header(above, used, spaced)
        if not found or len({*found.cells} - {""}) < used - 1:
            found = _numbered_header(body[start:], numeric) or found
    else:
        named = (record for record in above if record.line == header_line)
        found = next((Record(row.line, _names(row, used, spaced)) for row in named), None)
        if header_line and not found:
            return None
    rows = [record for record in body[start:] if not found or record.line > found.line]
    seen = {cell for row in rows for cell in row.cells if cell and not is_number(cell)}
    layout = layout._replace(rows=rows, marks=[c for c in seen if is_mark(c) or c in marks])
    names = found.cells if found else []
    if len(names) == used - 1 > 0 and _has_row_names(typical, numeric):
        names = ["", *names]  # R leaves that column out of the header
    elif found and len(names) < used and header_line is None:
        return layout._replace(doubtful=None if spaced else found)
    if not found:
        return layout
    width = max(width, len(names))
    names, numeric = names + [""] * (width - len(names)), numeric + [True] * (width - len(numeric))
    return layout._replace(header=names, header_line=found.line, numeric=numeric)


def _starts_with_hash(cells: Sequence[str]) -> bool:
    return bool(cells) and cells[0].startswith("#") and (cells[0] == "#" or not is_mark(cells[0]))


def _is_blank(cell: str) -> bool:
    return not cell.strip(",;")


def _is_word(cell: str, marks: Sequence[str]) -> bool:
    return not (is_number(cell) or is_mark(cell) or cell in marks)


def _is_numeric(cells: Sequence[str], marks: Sequence[str]) -> bool:
    return sum(map(is_number, cells)) >= sum(_is_word(cell, marks) for cell in cells)


def _first_row(body: list[Record], numeric: list[bool], marks: Sequence[str], spaced: bool) -> int:
    """The first flawless row, or the flawed rows that run up to it."""
    width = len(numeric)

    def measured(record: Record) -> list[str]:
        return [cell for cell, wanted in zip(record.cells, numeric, strict=False) if wanted]

    def flawless(record: Record) -> bool:
        cells = measured(record)
        fits = len(record.cells) == width
        return fits and any(map(is_number, cells)) and not any(_is_word(c, marks) for c in cells)

    first = next((index for index, record in enumerate(body) if flawless(record)), 0)
    start = first
    while start > 0:
        cells = measured(body[start - 1])
        if any(_is_word(cell, marks) for cell in cells) and not any(map(is_number, cells)):
            break
        start -= 1
    header = _header(body[:start], width, spaced)
    if start == first or (header and len(header.cells) >= width - 1):
        return start
    # No header lies above the flawed rows, so they are a preamble or hold it, as in "nm,400,500".
    while first > start and _is_flawed_data(body[first - 1].cells, width):
        first -= 1
    return first


def _is_flawed_data(cells: list[str], width: int) -> bool:
    fractions = any(is_number(cell) and not cell.isdecimal() for cell in cells)
    return len(cells) == width and (fractions or all(map(is_mark, cells)))


def _header(above: list[Record], width: int, spaced: bool) -> Record | None:
    """The row of names, which may have units below it and a title or groups above."""
    candidates: list[Record] = []
    for record in reversed(above[-3:]):
        names = _names(record, width, spaced)
        if _starts_with_hash(record.cells):
            fits = len(names) == width and not any(map(is_number, names))
        elif spaced:
            fits = len(names) == width or len(names) == width - 1 > 1
        else:
            fits = len(names) > 1 or width == 1
        if fits and (not candidates or candidates[-1].line == record.line + 1):
            candidates.append(Record(record.line, names))
        elif candidates or not _starts_with_hash(record.cells):
            break

    def merit(record: Record) -> tuple[int, bool]:
        names = {name for name in record.cells if not is_mark(name)}
        all_units = all(_UNIT.fullmatch(name) for name in names)
        return min(len(names), width), not all_units

    return max(candidates, key=merit, default=None)


def _numbered_header(rows: list[Record], numeric: list[bool]) -> Record | None:
    """A first row of whole numbers that name columns: pandas' 0, 1, 2, years, or wavelengths."""
    places = [i for i, cell in enumerate(rows[0].cells) if cell and numeric[i : i + 1] == [True]]
    names, *later = ([row.cells[i] for i in places if i < len(row.cells)] for row in rows)
    if len(names) < 2 or not later or not all(cell.isdecimal() and len(cell) < 9 for cell in names):
        return None
    numbers = list(map(int, names))
    steps = {b - a for a, b in pairwise(numbers)}
    if numbers == list(range(len(numbers))) and all(numeric):
        is_header = not any(cell.lstrip("-").isdecimal() for cells in later for cell in cells)
    elif all(map(_YEAR.fullmatch, names)) and (min(steps) > 0 or max(steps) < 0):
        is_header = not any(all(map(_YEAR.fullmatch, cells)) for cells in later)
    else:
        sizes = (abs(value_of(cell)) for cells in later for cell in cells)
        evenly_spaced = len(steps) == 1 and 0 not in steps and len(names) > 2
        is_header = (
            evenly_spaced and len(later) > 2 and not any(5 * size >= min(numbers) for size in sizes)
        )
    return rows[0] if is_header else None


def _has_row_names(rows: list[list[str]], numeric: list[bool]) -> bool:
    firsts = [cells[0] for cells in rows]
    if not all(cell.isdecimal() and len(cell) < 20 for cell in firsts):
        return not numeric[0]
    return all(int(b) == int(a) + 1 for a, b in pairwise(firsts))


def _names(record: Record, width: int, spaced: bool) -> list[str]:
    names = list(record.cells)
    if _starts_with_hash(names) and (spaced or names[0] != "#"):
        names[0] = names[0].lstrip("# ")
    while len(names) > width and _is_blank(names[-1]):
        names.pop()
    if not spaced:
        return names
    names = [name for name in names if name]
    if len(names) > width and names[0].endswith(":"):
        del names[0]  # a label, as in "Data: y x"
    for index in reversed(range(1, len(names))):
        if len(names) > width and _BRACKETED.fullmatch(names[index]):
            names[index - 1] += " " + names.pop(index)
    phrases = re.split(r"\s{2,}|\t", record.text.strip("# \t\n"))
    return phrases if len(names) > width == len(phrases) > 1 else names
