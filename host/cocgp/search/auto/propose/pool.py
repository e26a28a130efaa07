"""What new parts are made of: columns, pieces of the base, and combinations of columns."""

from functools import cache
from itertools import combinations

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.fitting import views
from cocgp.fitting.indices import IndexSearch, find_index
from cocgp.fitting.tape import ADD, COLUMN, FIXED, OP, POWER, VALUE, Tape
from cocgp.search.auto import edits
from cocgp.search.auto.sample import Space

ANGLE_SPANS = (0.8, 40.0)  # a column in radians spans this much
LARGEST_MULTIPLE, MOST_STARTS = 4, 80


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


def subformulas(tape: Tape, roots: Indices) -> list[Tape]:
    starts = views.outline(tape)[0]
    return [tape[starts[root] : root + 1] for root in roots.tolist()]


def atoms(tape: Tape, most: int, rng: np.random.Generator) -> list[Tape]:
    """The tape's brackets and function calls."""
    ops = tape[:, OP]
    roots = np.flatnonzero((ops > POWER) | ((ops == ADD) & (np.r_[ops[1:], 0] == POWER)))
    return subformulas(tape, np.array(edits.some(roots, most, rng), int))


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


class IndexFinder:
    """Finds what a residual most depends on, among some factors and their combinations."""

    def __init__(self, factors: list[Tape], table: Floats, kind: str) -> None:
        """The `kind` is single, product or sum."""
        self._factors, self._kind = factors, kind
        self._table, self._negative = table, np.zeros(table.shape[1], np.int64)
        if kind == "product":
            sizes = np.abs(table)
            self._table = np.log(np.maximum(sizes, 1e-6 * sizes.mean(axis=1)[:, None] + 1e-300))
            self._negative = np.einsum("fr,f->r", table < 0, 1 << np.arange(len(table)))

    def best(
        self, weight: Floats, residual: Floats, rng: np.random.Generator
    ) -> tuple[Tape, float]:
        """An index, and the gain of a broken line over it."""
        factors, job = self._factors, IndexSearch(self._table, self._negative, weight, residual)
        largest = {"single": 0, "sum": 1, "product": LARGEST_MULTIPLE}[self._kind]
        multiples, gain = find_index(job, _starts(len(factors), bool(largest), rng), largest)
        if self._kind == "product":
            multiples //= np.gcd.reduce(multiples) * (1 if multiples.sum() >= 0 else -1)
            return edits.product(factors, multiples.tolist()), gain
        used = np.flatnonzero(multiples).tolist()
        return edits.total([factors[j] for j in used], multiples[used], edits.ZERO), gain


def _starts(count: int, combined: bool, rng: np.random.Generator) -> Indices:
    """Half of the simple combinations, so that a second try may climb elsewhere."""
    starts = _simple_combinations(count)[: None if combined else count]
    return starts[rng.permutation(len(starts))[: min(len(starts) // 2 + 1, MOST_STARTS)]]


@cache
def _simple_combinations(count: int) -> Indices:
    units = np.eye(count, dtype=np.int64)
    pairs = [a + sign * b for a, b in combinations(units, 2) for sign in (1, -1)]
    signs = [(1, 1), (1, -1), (-1, 1), (-1, -1)] if count <= 7 else []
    triples = [a + s * b + t * c for a, b, c in combinations(units, 3) for s, t in signs]
    return np.array([*units, *pairs, *triples])
