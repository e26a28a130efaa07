"""Finds the column that an option names."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from cocgp.errors import InputError

_WITH_A_UNIT = re.compile(r"([^(\[]*)(?:\((.*)\)|\[(.*)\])\s*")


def name_and_unit(header: str) -> tuple[str, str | None]:
    """Of `speed (m/s)` or `speed [m/s]`."""
    match = _WITH_A_UNIT.fullmatch(header)
    return (match[1].strip(), match[2] or match[3] or "") if match else (header, None)


def places_of(name: str, columns: Sequence[str]) -> list[int]:
    """The column of that name, or else those that have it before a unit."""
    if name in columns:
        return [columns.index(name)]
    return [place for place, header in enumerate(columns) if name_and_unit(header)[0] == name]


def place_of(name: str, columns: Sequence[str], option: str) -> int:
    if len(places := places_of(name, columns)) == 1:
        return places[0]
    close = [other for other in columns if other.lower() == name.lower()]
    close += get_close_matches(name[:100], columns, 1)
    hint = f"did you mean {close[0]!r}?" if close else f"there are {', '.join(columns[:12])}"
    raise InputError(f"{option}: no column in use is named {name[:60]!r}; {hint}")
