"""Spots numbers, like -200 or 9999, that stand for a missing value."""

import re

import numpy as np

from cocgp.arrays import Floats

_SAMPLE = 100_000
_NINES = re.compile(r"-?(0\.)?9\.?9[9.]*")
_INTEGER_LIMITS = (-32768, -32767, 32767, 65535, -(2**31), 2**31 - 1)
_FILL = 1e20  # netCDF and GIS formats fill gaps with values from here up


def suspected_sentinel(values: Floats) -> float | None:
    """The column's lowest or highest value, if it is a customary mark and stands apart."""
    for extreme in (float(np.fmin.reduce(values)), float(np.fmax.reduce(values))):
        if np.isfinite(extreme) and _is_customary(extreme) and _stands_apart(extreme, values):
            return extreme
    return None


def _is_customary(value: float) -> bool:
    round_negative = value == -1 or (value < 0 and value % 100 == 0)
    return round_negative or _is_nines(value) or value in _INTEGER_LIMITS or abs(value) >= _FILL


def _is_nines(value: float) -> bool:
    return _NINES.fullmatch(f"{value:.12g}") is not None and not 0 < value < 99


def _stands_apart(extreme: float, values: Floats) -> bool:
    count = np.count_nonzero(values == extreme)
    rest = values[np.isfinite(values) & (values != extreme)]
    levels = np.unique(rest[:: 1 + len(rest) // _SAMPLE])
    if len(levels) < 2:
        return False
    distances = np.sort(np.abs(levels - extreme))
    gap, spread = distances[0], levels[-1] - levels[0]
    if abs(extreme) >= _FILL:
        return bool(gap > 1e12 * np.abs(levels).max())
    if count == 1:
        return bool(_is_nines(extreme) and abs(extreme) >= 999 and gap > 5 * spread)
    # Levels of a designed experiment repeat too, but evenly, and about as far apart as the rest.
    isolated = gap > 3 * np.diff(distances[:10]).max() and gap > spread / 10
    frequent = len(levels) >= 10 and count > 3 * len(rest) / len(levels)
    return bool(isolated or (frequent and extreme < 0 <= levels[0]))
