"""Finds the few products of columns through which alone a formula depends on them.

A law is a product of powers, times a function of a few dimensionless products (Buckingham's
theorem). Its slopes against the columns' logarithms then span only those products' exponents. An
approximation's slopes nearly do, so they show the products with no unit being known.
"""

import numpy as np

from cocgp.arrays import Floats
from cocgp.fitting import views
from cocgp.fitting.sweep import BLOCK
from cocgp.fitting.tape import Tape

STEP = 1e-6
LEAST_PIVOT = 0.3  # of a row's largest entry, so that an exponent of 1 beside a 3 can be chosen
NEAR_HALF = 0.2


def reduction(
    tape: Tape, table: Floats, columns: list[int], negligible: float, rng: np.random.Generator
) -> tuple[Floats, Floats] | None:
    """The exponents of the product in front, and a row of whole ones for each dimensionless
    product. Gives None if the slopes show none. A direction that is weaker than the `negligible`
    share of the strongest is taken for the approximation's error."""
    slopes = _slopes(tape, table, columns)
    if not np.isfinite(slopes).all():
        return None
    _, strengths, directions = np.linalg.svd(slopes, full_matrices=False)
    span = directions[strengths > strengths[0] * negligible]
    _eliminate(span, np.abs(span[:, -1]).argmax(), -1)
    span = span[np.argsort(-np.abs(span[:, -1])), :-1]
    for row in range(1, len(span)):
        sizes = np.abs(span[row])
        _eliminate(span, row, rng.choice(np.flatnonzero(sizes >= LEAST_PIVOT * sizes.max())))
    whole = np.round(2 * span) / 2
    if not np.abs(span - whole).max() < NEAR_HALF:
        return None
    products = whole[1:] * np.where((whole[1:] % 1).any(axis=1), 2, 1)[:, None]
    return whole[0], products


def _slopes(tape: Tape, table: Floats, columns: list[int]) -> Floats:
    """A unit vector for each of some rows: the slopes, and last the value."""
    probes = np.tile(table[:, :BLOCK], len(columns) + 1)
    for place, column in enumerate(columns):
        probes[column, place * BLOCK : (place + 1) * BLOCK] *= 1 + STEP
    values = views.values(tape, probes, probes.shape[1], np.array([len(tape) - 1]))
    slopes = values.reshape(-1, BLOCK).T
    slopes[:, :-1] = (slopes[:, :-1] - slopes[:, -1:]) / STEP
    return slopes / (np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-300)


def _eliminate(span: Floats, row: int | np.integer, column: int) -> None:
    pivot = span[row] / span[row, column]
    span -= np.outer(span[:, column], pivot)
    span[row] = pivot
