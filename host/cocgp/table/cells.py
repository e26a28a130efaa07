"""What a cell holds: a number, a mark for a missing one, or a word."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from cocgp.arrays import Floats
from cocgp.errors import InputError

if TYPE_CHECKING:
    from polars import Series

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
_NUMERALS = r"^[-+−–]?[\d.,'’ \xa0\u202f]+([dDeE][-+−–]?\d+)?$"  # all that may be a number
_VOTERS = 5000


def plain(cell: str, decimal: str) -> str | None:
    """The number in a stripped cell as Python would write it, if it holds one."""
    if not cell.isascii():
        cell = cell.translate(_TYPOGRAPHY)
    if _NUMBER[decimal].fullmatch(cell):
        return cell.translate(_TO_PLAIN[decimal])
    return cell if cell.lower().lstrip("+-") in ("inf", "infinity", "nan") else None


def is_mark(cell: str) -> bool:
    return _MARK.fullmatch(cell) is not None


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal sign."""
    return plain(cell, ".") is not None or plain(cell, ",") is not None


def parse(
    cells: "Series", decimal: str, marks: Sequence[str]
) -> tuple[Floats, NDArray[np.bool_], "Series"]:
    """Stripped cells' numbers, which of them are words, and the cells with plain numbers."""
    simple = cells
    if decimal == ",":  # a point may group thousands, so it must not pass as a decimal sign
        simple = cells.str.replace_many([".", ","], ["?", "."])
    numbers = simple.cast(float, strict=False)
    odd = numbers.is_null()
    cells = cells if simple is cells else cells.zip_with(odd, simple)
    numerals = (left := cells.filter(odd)).filter(left.str.contains(_NUMERALS)).unique()
    if spellings := {cell: number for cell in numerals if (number := plain(cell, decimal))}:
        mended = cells.replace_strict(spellings, default=None).set(~odd, None)
        numbers = numbers.fill_null(mended.cast(float, strict=False))
        cells = mended.fill_null(cells)
    is_word = (numbers.is_null() & cells.is_not_null()).to_numpy(writable=True)
    left = cells.filter(is_word)
    is_word[is_word] = ~(left.str.contains(f"(?i)^({_MARK.pattern})$") | left.is_in(list(marks)))
    return numbers.to_numpy(), is_word, cells


def decimal_sign(cells: "Series", rows: int, separator: str) -> str | None:
    """The sign that most cells need, if any has one. `cells` holds one column after another."""
    signed = cells.filter(cells.str.contains("[.,]") & cells.str.contains(_NUMERALS))
    sample = signed.gather_every(1 + len(signed) // _VOTERS)
    points, commas = ({cell for cell in sample if plain(cell, sign)} for sign in ".,")
    if len(points) != len(commas) or not (either := points & commas):
        return "," if len(commas) > len(points) else "." if points else None
    if undecided := min((cell for cell in either if "," in cell), default=None):
        if separator == ";":
            return ","
    elif undecided := min((cell for cell in either if "." in cell), default=None):
        # Three decimals throughout are ordinary, except among semicolons or beside bare hundreds.
        dotted, bare = (
            cells.str.contains(pattern).fill_null(False).to_numpy().reshape(-1, rows).any(axis=1)
            for pattern in (r"^-?\d+\.\d+$", r"^-?\d{2,3}$")
        )
        if separator != ";" and not (dotted & bare).any():
            return "."
    sign = "comma" if "," in (undecided or "") else "point"
    raise InputError(
        f"{undecided!r} may have a decimal {sign} or a thousands {sign}; "
        "pass --decimal comma or --decimal point"
    )
