"""What new parts are made of: columns, pieces of the base, and combinations of columns."""

from functools import cache
from itertools import combinations

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.fitting import views
from cocgp.fitting.indices import IndexSearch, find_index
from cocgp.fitting.tape import ADD, COLUMN, FIXED, NUMBER, OP, POWER, VALUE, Tape
from cocgp.search.auto import edits
from cocgp.search.auto.sample import Space

ANGLE_SPANS = (0.8, 40.0)  # a column in radians spans this much
LARGEST_MULTIPLE = 4


def some_columns(space: Space, tape: Tape, most: int, rng: np.random.Generator) -> Indices:
    """All that vary; if too many, a sample that favours those that the tape reads."""
    chosen = space.varying
    if len(chosen) <= most:
        return chosen
    order = rng.random(len(space.atoms))
    order[tape[tape[:, OP] == COLUMN, VALUE].astype(int)] *= most / len(chosen)
    return chosen[np.argsort(order[chosen])[:most]]


def values(space: Space, tapes: list[Tape], rows: int) -> Floats:
    ends = np.cumsum([len(tape) for tape in tapes]) - 1
    return views.values(np.concatenate(tapes), space.sample.columns, rows, ends)


def pieces(tape: Tape, roots: Indices) -> list[Tape]:
    starts = views.outline(tape)[0]
    return [tape[starts[root] : root + 1] for root in roots.tolist()]


def atoms(tape: Tape, most: int, rng: np.random.Generator) -> list[Tape]:
    """The tape's brackets and function calls."""
    ops = tape[:, OP]
    roots = np.flatnonzero((ops > POWER) | ((ops == ADD) & (np.r_[ops[1:], 0] == POWER)))
    return pieces(tape, np.array(edits.some(roots, most, rng), int))


def waves(space: Space, columns: Indices, rng: np.random.Generator) -> list[Tape]:
    """Sines and cosines of the columns that could be angles, and of a few of their differences."""
    if not {"sin", "cos"} <= {*space.functions}:
        return []
    low, high = space.ranges[columns].T
    could = (high - low > ANGLE_SPANS[0]) & (np.maximum(high, -low) < ANGLE_SPANS[1])
    angles = [edits.column(column) for column in columns[could].tolist()]
    pairs = list(combinations(angles, 2))
    differences = [
        np.concatenate([*pairs[place], [(ADD, -1, FIXED)]])
        for place in edits.some(np.arange(len(pairs)), 4, rng)
    ]
    cosines = [edits.called("cos", angle) for angle in angles + differences]
    return cosines + [edits.called("sin", angle) for angle in angles]


def product_index(
    factors: list[Tape], table: Floats, weight: Floats, residual: Floats, rng: np.random.Generator
) -> Tape:
    """The product of whole powers of some factors that the residual most depends on."""
    sizes = np.abs(table)
    logs = np.log(np.maximum(sizes, 1e-6 * np.median(sizes, axis=1, keepdims=True) + 1e-300))
    negative = np.einsum("fr,f->r", table < 0, 1 << np.arange(len(table)))
    job = IndexSearch(logs, negative, weight, residual)
    multiples, _ = find_index(job, _starts(len(table), rng), LARGEST_MULTIPLE)
    if (divisor := np.gcd.reduce(multiples)) > 1:
        multiples //= divisor
    return edits.product(factors, (multiples if multiples.sum() >= 0 else -multiples).tolist())


def sum_index(
    factors: list[Tape], table: Floats, weight: Floats, residual: Floats, rng: np.random.Generator
) -> Tape:
    """The sum or difference of some factors that the residual most depends on."""
    job = IndexSearch(table, np.zeros(len(weight), np.int64), weight, residual)
    multiples, _ = find_index(job, _starts(len(table), rng), 1)
    used = np.flatnonzero(multiples).tolist()
    return edits.total([factors[j] for j in used], multiples[used], (NUMBER, 0, FIXED))


def _starts(count: int, rng: np.random.Generator) -> Indices:
    """Half of the simple combinations, so that a second try may climb elsewhere."""
    starts = _simple_combinations(count)
    return starts[rng.permutation(len(starts))[: min(len(starts) // 2 + 1, 120)]]


@cache
def _simple_combinations(count: int) -> Indices:
    units = np.eye(count, dtype=np.int64)
    pairs = [a + sign * b for a, b in combinations(units, 2) for sign in (1, -1)]
    signs = [(1, 1), (1, -1), (-1, 1), (-1, -1)] if count <= 7 else []
    triples = [a + s * b + t * c for a, b, c in combinations(units, 3) for s, t in signs]
    return np.array([*units, *pairs, *triples])
