"""What a cell holds: a number, a mark for a missing one, or a word."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from cocgp.errors import InputError

MARKS = ("NA", "N/A", "n/a", "NaN", "null", "NULL", "None", "?", "#N/A")  # the usual spellings
_MARK = re.compile(
    r"[-–—*?.,;_]*|n[./]?a\.?|<na>|nan|nat|null|none|nil|missing|\\n"
    r"|#(n/a|div/0!|value!|ref!|name\?|num!|null!|#+)",
    re.IGNORECASE,
)
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "’": "'"})
_NUMBER = {
    point: re.compile(
        rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|\d+)(?:[{point}]\d*)?|[{point}]\d+)"
        r"(?:[eE][-+]?\d+|[dD][-+]\d+)?"
    )
    for point, group in (".,", ",.")
}
_TO_PLAIN = {
    point: str.maketrans({point: ".", group: "", "'": "", " ": "", "d": "e", "D": "e"})
    for point, group in (".,", ",.")
}
_DIGITS = r"[-+−]?\d[\d,]*(?:\.\d+)?"
_DRESSED_NUMBER = re.compile(
    rf"-?[$€£¥] ?{_DIGITS}|\({_DIGITS}\)|{_DIGITS}(?:-| ?[%°$€£¥]\w?| [^\W\d][^\s\d]{{0,6}})?"
)


@dataclass(frozen=True)
class Spelling:
    """How a file writes its numbers."""

    decimal: str = "."
    marks: frozenset[str] = frozenset()  # the user's own marks for a missing value

    def plain(self, cell: str) -> str | None:
        """The number in a stripped cell as Python would write it, if it holds one."""
        if not cell.isascii():
            cell = cell.translate(_TYPOGRAPHY)
        if _NUMBER[self.decimal].fullmatch(cell):
            return cell.translate(_TO_PLAIN[self.decimal])
        return cell if cell.lower().lstrip("+-") in ("inf", "infinity", "nan") else None

    def value(self, cell: str) -> float | None:
        """A stripped cell's number; NaN if it is missing, and None if it is a word."""
        if (plain := self.plain(cell)) is not None:
            return float(plain)
        return math.nan if cell in self.marks or is_mark(cell) else None


_POINT, _COMMA = Spelling("."), Spelling(",")


def is_mark(cell: str) -> bool:
    return _MARK.fullmatch(cell) is not None


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal sign."""
    return _POINT.plain(cell) is not None or _COMMA.plain(cell) is not None


def is_dressed_number(cell: str) -> bool:
    """Whether a word is a number with a unit, a currency or an accountant's sign."""
    return is_number(cell) or _DRESSED_NUMBER.fullmatch(cell) is not None


def decimal_sign(cells: Iterable[str], separator: str | None) -> str:
    """The sign that most cells need. Some, like 1,234, are a number with either."""
    votes, undecided = 0, None
    for cell in cells:
        point, comma = _POINT.plain(cell) is not None, _COMMA.plain(cell) is not None
        votes += comma - point
        if point and comma and "," in cell:
            undecided = cell
    if votes or not undecided:
        return "," if votes > 0 else "."
    if separator == ";":
        return ","
    raise InputError(
        f"{undecided!r} may have a decimal comma or a thousands comma; "
        "pass --decimal comma or --decimal point"
    )
