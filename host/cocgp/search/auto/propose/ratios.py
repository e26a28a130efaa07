"""Writes a piece, or its square, as a ratio of polynomials in a few inputs.

If t = P/Q, then P − t·Q is zero on every row, which is linear in all the coefficients. So they are
the weakest direction of one matrix, and there is no local best to be caught in.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.fitting.tape import FIXED, POWER, RESTING, Tape
from cocgp.formula.terms import Sum
from cocgp.search.auto import edits
from cocgp.search.auto.front import Entry
from cocgp.search.auto.graft import Outlook, Proposal
from cocgp.search.auto.propose import pieces, pool
from cocgp.search.auto.propose.pieces import Piece
from cocgp.search.auto.sample import Space

ROWS = 128
MOST_INPUTS, MOST_DEGREE, MOST_MONOMIALS, MOST_TERMS = 6, 4, 36, 12
SURE = 0.8  # the quantile of the rows' precision past which they all count alike
CLEAR = 6.0  # the weakest direction must be this many times weaker than the next
SIGNIFICANT = 4.0  # standard errors, for a coefficient to be kept


def rational(space: Space, rng: np.random.Generator) -> Iterator[Proposal]:
    """A ratio of polynomials in the columns, from nothing."""
    columns = [*map(edits.column, space.varying[: MOST_INPUTS + 1].tolist())]
    yield from _ratio(space, Piece.whole(space, Sum(), columns, space.sample.scales[:ROWS]))


def divided(
    space: Space, base: Entry, outlook: Outlook, rng: np.random.Generator
) -> Iterator[Proposal]:
    """The base with a ratio in place of a piece."""
    yield from _ratio(space, pieces.draw(space, base, outlook, min(ROWS, len(space.sample.y)), rng))


def _ratio(space: Space, piece: Piece) -> Iterator[Proposal]:
    rows, vocabulary = len(piece.wanted), space.vocabulary
    if not (0 < len(piece.inputs) <= MOST_INPUTS and vocabulary.raises(-1)):
        return
    values, wanted = pool.values(space, piece.inputs, rows), piece.wanted
    sureness = piece.scales * np.abs(wanted)
    weight = np.minimum(
        sureness / np.sort(sureness)[int((SURE - 1) * min(rows, space.size)) - 1], 1
    )
    has_root = vocabulary.raises(0.5) and ((wanted > 0).all() or (wanted < 0).all())
    found = []
    for degree in range(1, MOST_DEGREE + 1):
        exponents = _monomials(len(values), degree)
        if len(exponents) > min(MOST_MONOMIALS, space.size // 3):
            break
        table = (values ** exponents[:, :, None]).prod(axis=1)
        for power in (1, 2)[: 1 + has_root]:
            clearness, coefficients = relation(np.r_[table, -table * wanted**power], weight)
            above, below = np.split(coefficients, 2)
            if above.any() and below.any() and np.count_nonzero(coefficients) <= MOST_TERMS:
                found.append((clearness, power, exponents, above, below))
    if found:
        _, power, exponents, above, below = max(found, key=lambda each: each[0])
        top, bottom = (_polynomial(piece.inputs, exponents, c) for c in (above, below))
        sign = np.sign(wanted[0]) if power == 2 else 1.0
        ratio = np.r_[
            top, bottom, [(POWER, -1, RESTING), edits.MULTIPLY, (POWER, 1 / power, FIXED)]
        ]
        yield Proposal(space.normalised(piece.filled(edits.total([ratio], [sign], edits.ZERO))))


@cache
def _monomials(count: int, degree: int) -> Indices:
    choices = combinations_with_replacement(range(count + 1), degree)
    return np.array([np.bincount(choice, minlength=count + 1)[1:] for choice in choices])


def relation(table: Floats, weight: Floats) -> tuple[float, Floats]:
    """How clearly one sum of the table's rows is zero, and its coefficients, without those that
    are only error. They are all zero if no sum stands out."""
    coefficients, kept = np.zeros(len(table)), np.arange(len(table))
    units = np.abs(table).mean(axis=1)
    for _ in range(2):  # rows of every size must count, and so must terms
        lengths = np.linalg.norm(table / units[:, None], axis=0)
        units = np.linalg.norm(table * (weight / lengths), axis=1)
    scaled = table * (weight / lengths) / units[:, None]
    if not np.isfinite(scaled).all():
        return 0.0, coefficients
    triangle, clearness = np.asarray(np.linalg.qr(scaled.T, "r")), 0.0
    while len(kept) > 1:
        _, strengths, directions = np.linalg.svd(triangle[:, kept], full_matrices=False)
        strengths = np.maximum(strengths, 1e-14)
        clearness = float(strengths[-2] / strengths[-1])
        if clearness < CLEAR or np.count_nonzero(weight) <= len(kept):
            break
        errors = strengths[-1] * np.linalg.norm(directions[:-1] / strengths[:-1, None], axis=0)
        evidence = np.abs(directions[-1]) / errors * np.sqrt(np.count_nonzero(weight) - len(kept))
        if evidence.min() > SIGNIFICANT:
            coefficients[kept] = directions[-1] / units[kept]
            break
        kept = kept[evidence > min(SIGNIFICANT, np.median(evidence[evidence <= SIGNIFICANT]) * 2)]
    return clearness, coefficients


def _polynomial(inputs: list[Tape], exponents: Indices, coefficients: Floats) -> Tape:
    used = np.flatnonzero(coefficients)
    parts = [edits.product(inputs, row) for row in exponents[used].tolist()]
    return edits.total(parts, coefficients[used].tolist(), edits.ZERO)
