"""Finds the column that an option names."""

from collections.abc import Sequence
from difflib import get_close_matches

from cocgp.errors import InputError


def place_of(name: str, columns: Sequence[str], option: str) -> int:
    if name in columns:
        return columns.index(name)
    close = [other for other in columns if other.lower() == name.lower()]
    close += get_close_matches(name[:100], columns, 1)
    hint = f"did you mean {close[0]!r}?" if close else f"there are {', '.join(columns[:12])}"
    raise InputError(f"{option}: no column in use is named {name[:60]!r}; {hint}")
