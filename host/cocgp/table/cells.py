"""What a cell holds: a number, a mark for a missing one, or a word."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from cocgp.arrays import Floats
from cocgp.errors import InputError

if TYPE_CHECKING:
    from polars import Series

_MARK = re.compile(
    r"[-–—*?.,;_]*|n[./]?a\.?|<na>|nan|nat|null|none|nil|missing|\\n"
    r"|#(n/a|div/0!|value!|ref!|name\?|num!|null!|#+)",
    re.IGNORECASE,
)
_GAPS = "'’ \xa0\u202f"  # that may stand between thousands, under either decimal sign
_LOOKALIKES = dict(zip("−–－＋．０１２３４５６７８９dD", "---+.0123456789ee", strict=True))
_SIGN, _DIGIT = "[-+−–－＋]", "[0-9０-９]"
_NUMBER = {  # by the decimal sign. Python and Polars read these patterns alike.
    point: f"^{_SIGN}?(?:(?:[1-9]{_DIGIT}{{0,2}}(?:[{group}{_GAPS}]{_DIGIT}{{3}})+|{_DIGIT}+)"
    f"(?:[{point}．]{_DIGIT}*)?|[{point}]{_DIGIT}+)(?:(?:[eE]{_SIGN}?|[dD]{_SIGN}){_DIGIT}+)?$"
    for point, group in (".,", ",.")
}
_ANY_NUMBER = re.compile("|".join([*_NUMBER.values(), f"{_SIGN}?(?i:inf|infinity|nan)$"]))
_TO_PLAIN = {
    point: _LOOKALIKES | {point: "."} | dict.fromkeys(group + _GAPS, "")
    for point, group in (".,", ",.")
}


def value_of(cell: str) -> float:
    """The number in a stripped cell, with a decimal point if that fits and else a comma, or NaN."""
    sign = next((sign for sign, pattern in _NUMBER.items() if re.match(pattern, cell)), None)
    return float(cell.translate(str.maketrans(_TO_PLAIN[sign]))) if sign else np.nan


def is_mark(cell: str) -> bool:
    return _MARK.fullmatch(cell) is not None


@lru_cache(maxsize=1 << 14)  # the first rows' cells are asked about several times
def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal sign."""
    return _ANY_NUMBER.match(cell) is not None


def parse(cells: "Series", decimal: str, marks: Sequence[str]) -> tuple[Floats, "Series", "Series"]:
    """Stripped cells' numbers, their words, and the cells again with their numbers made plain."""
    # Under a decimal comma a point may group thousands, so it must not pass as a decimal sign.
    plain = cells.str.replace_many([".", ","], ["?", "."]) if decimal == "," else cells
    numbers = plain.cast(float, strict=False)
    words = cells.set(numbers.is_not_null(), None)
    if (spelled := words.str.contains(_NUMBER[decimal])).any():
        plain = cells.str.replace_many(_TO_PLAIN[decimal]).zip_with(spelled, plain)
        numbers = plain.cast(float, strict=False)
        words = cells.set(numbers.is_not_null(), None)
    is_missing = words.str.contains(f"(?i)^(?:{_MARK.pattern})$") | words.is_in(list(marks))
    return numbers.to_numpy(), words.set(is_missing, None), words.fill_null(plain)


def decimal_sign(cells: "Series", rows: int, separator: str) -> str | None:
    """The sign that most cells need, if any has one. `cells` holds one column after another."""
    signed = cells.filter(cells.str.contains("[0-9][.,]|[.,][0-9]")).unique()
    points, commas = (signed.str.contains(_NUMBER[sign]) for sign in ".,")
    if points.sum() != commas.sum() or (either := signed.filter(points & commas).sort()).is_empty():
        return "," if commas.sum() > points.sum() else "." if points.any() else None
    undecided = next((cell for cell in either if "," in cell), either[0])
    if "," in undecided and separator == ";":
        return ","
    if "," not in undecided and separator != ";":
        # Three decimals throughout are ordinary, except among semicolons or beside bare hundreds.
        dotted, bare = (
            cells.str.contains(pattern).fill_null(False).to_numpy().reshape(-1, rows).any(axis=1)
            for pattern in (r"^-?\d+\.\d+$", r"^-?\d{2,3}$")
        )
        if not (dotted & bare).any():
            return "."
    sign = "comma" if "," in undecided else "point"
    raise InputError(
        f"{undecided!r} may have a decimal {sign} or a thousands {sign}; "
        "pass --decimal comma or --decimal point"
    )
