"""How finely a target was written down, which is how closely an exact law can match it."""

import numpy as np

from cocgp.arrays import Floats

GLANCE = 64  # rows that show a column's digits
FULL_PRECISION = 1e-10  # leaves room for a law that cancels a few digits
SINGLE_PRECISION = 2e-7
FEWEST_EXACT_DIGITS = 6  # with fewer, rounding is noise like any other
COARSEST_EXACT = 2e-5  # of the target's spread; likewise


def digits(y: Floats) -> int:
    """The significant digits that the values were saved with."""
    values = y[:GLANCE].tolist()
    return next((n for n in range(1, 14) if all(float(f"{v:.{n}g}") == v for v in values)), 17)


def step(y: Floats) -> float:
    """The power of ten that every value is a multiple of, or else zero."""
    values = y[y != 0][:GLANCE].tolist() if digits(y) < 17 else []
    places = [
        int(exponent) - len(mantissa.rstrip("0").partition(".")[2])
        for mantissa, _, exponent in (f"{value:.14e}".partition("e") for value in values)
    ]
    return 10.0 ** min(places) if places else 0.0


def rounding_errors(y: Floats) -> Floats:
    """The standard deviation that rounding gives each value."""
    last_digit = 10.0 ** (np.floor(np.log10(np.abs(y) + 1e-300)) + 1 - digits(y))
    return np.maximum(last_digit, step(y)) / np.sqrt(12)


def exact_tolerances(y: Floats, spread: float) -> Floats:
    """The error to expect of an exact law at each row. The inputs were rounded too, which moves
    even a value near zero by some share of a typical one."""
    sizes, kept = np.abs(y), digits(y)
    sizes = sizes + (np.median(sizes[sizes > 0]) if sizes.any() else 1e-100)
    precision = 5 * 0.1**kept if kept >= FEWEST_EXACT_DIGITS else 0.0
    if (y == y.astype(np.float32)).all() and (y != y.astype(np.float16)).any() and kept > 9:
        precision = SINGLE_PRECISION
    last_place = step(y)
    saved = precision * sizes + last_place * (last_place < COARSEST_EXACT * spread)
    saved = np.minimum(saved, COARSEST_EXACT * spread)
    return np.maximum(
        saved, np.clip(FULL_PRECISION * sizes, 1e-14 * sizes, 1e-9 * spread + 1e-14 * sizes)
    )
