"""Splits a law into factors. The logarithm of |y| is their sum, so each can be found alone, with
the powers of all the others solved for exactly."""

import math
from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np

from cocgp.arrays import Floats
from cocgp.fitting import screening
from cocgp.fitting.tape import Tape, to_tape
from cocgp.formula import terms
from cocgp.formula.terms import COLUMNS, Sum, call, power, scale
from cocgp.search.auto import edits
from cocgp.search.auto.front import Entry
from cocgp.search.auto.graft import Outlook, Proposal
from cocgp.search.auto.propose import pieces, pool
from cocgp.search.auto.propose.pieces import Piece
from cocgp.search.auto.propose.shapes import (
    Shape,
    V,
    best_fits,
    frequencies,
    plus_one,
    rates,
    zoomed,
)
from cocgp.search.auto.sample import Space

ROWS = 128
OWN_INDICES, WAVES = 2, 4  # that an index may be made of, beside the piece's inputs
FAINT, FAINT_ROUNDS = 0.3, 3  # the largest argument of a curve that has hardly begun to bend
NEAR_WHOLE = 0.2  # a signed factor's power this close to a whole number is that number


@cache
def _shapes() -> list[Shape]:
    """Each shape's tape computes the logarithm of its size."""
    square, growth = power(V, 2), call("exp", V)
    forms = [plus_one(V), plus_one(V), plus_one(square), plus_one(square, -1), growth]
    forms += [call("exp", scale(square, -1)), plus_one(growth), plus_one(growth, -1)]
    forms += [call("tanh", V), call("log", V), terms.add(growth, call("exp", scale(V, -1)))]
    forms += [call("exp", call("abs", V))]
    shapes = [Shape.of(form, rates) for form in forms]
    waves = [call(name, V) for name in ("sin", "cos")]
    shapes += [Shape.of(form, grid) for form in waves for grid in (rates, frequencies)]
    return [shape._replace(tape=_logarithm(shape.form)) for shape in shapes]


def _logarithm(form: Sum) -> Tape:
    return to_tape(call("log", call("abs", form)))


class Factoring:
    """A piece's size as a product of powers of some factors, fitted by logarithms."""

    def __init__(self, space: Space, piece: Piece, factors: list[Tape]) -> None:
        self._space, self._piece, self._factors, y = space, piece, factors, piece.wanted
        self._values = pool.values(space, factors, len(y))
        logs = np.log(np.abs(np.concatenate([self._values, [y]])))
        usable = np.isfinite(logs).all(axis=0)
        self.weight = np.where(usable, piece.scales * np.abs(y), 0)
        self.weight /= self.weight.max() or 1
        logs[:, ~usable] = 0
        self._logs = logs
        slack = piece.slack * usable / (np.abs(piece.slack).max(axis=1, keepdims=True) + 1e-300)
        self._table = np.concatenate([slack, [self.weight], logs * self.weight])
        rows = min(space.size, len(y))
        self.is_usable = np.count_nonzero(self.weight) > max(len(factors) + 1, rows / 2)

    def times(self, factor: Tape) -> "Factoring":
        return Factoring(self._space, self._piece, [*self._factors, factor])

    @cached_property
    def basis(self) -> Floats:
        basis = self._table.copy()
        screening.extend(basis, 0)
        return basis

    @cached_property
    def fitted(self) -> list[float]:
        """The logarithm of the coefficient, and each factor's power."""
        fitted = np.linalg.lstsq(self._table[:-1].T, self._table[-1])[0]
        return list(fitted[len(self._piece.slack) :].tolist())

    def formula(self) -> Tape:
        """The base with the product in the piece's place."""
        vocabulary, piece = self._space.vocabulary, self._piece
        level, *powers = self.fitted
        factors, signs, odd = [*self._factors], np.sign(piece.wanted) * self.weight, []
        for place, (power_, values) in enumerate(zip(powers, self._values, strict=True)):
            whole, is_signed = round(power_), values.min() < 0
            is_whole = is_signed and (abs(power_ - whole) < NEAR_WHOLE or not vocabulary.has_abs)
            if is_whole or not vocabulary.real_powers or (power_ < 0 and not values.all()):
                level += (power_ - whole) * np.average(self._logs[place], weights=self.weight)
                powers[place] = whole
                if is_signed and whole % 2:
                    odd.append(place)
                    signs = signs * np.sign(values)
            elif is_signed:
                factors[place] = edits.called("abs", factors[place])
        for place in odd:  # its sign may belong to the law, or only its size
            if abs((flipped := signs * np.sign(self._values[place])).sum()) > abs(signs.sum()):
                signs, factors[place] = flipped, edits.called("abs", factors[place])
        coefficient = np.copysign(np.exp(level), signs.sum())
        tape = edits.total([edits.product(factors, powers)], [coefficient], edits.ZERO)
        return self._space.normalised(piece.filled(tape))


def powers(space: Space, rng: np.random.Generator) -> Iterator[Proposal]:
    """A product of powers of the columns, from nothing."""
    columns = edits.some(space.varying, min(space.tuning.columns, space.size // 2), rng)
    scales = space.sample.scales[: space.tuning.least_rows]
    y = np.abs(space.sample.y[: len(scales)])
    piece = Piece.whole(space, Sum(), [*map(edits.column, columns)], scales / np.where(y > 0, y, 1))
    factoring = Factoring(space, piece, piece.inputs)
    if factoring.is_usable:
        yield Proposal(factoring.formula())


def multiplied(
    space: Space, base: Entry, outlook: Outlook, rng: np.random.Generator
) -> Iterator[Proposal]:
    """A piece's factors, or some of them, times one more curve over an index."""
    piece = pieces.draw(space, base, outlook, min(ROWS, len(space.sample.y)), rng)
    share = rng.choice(space.chances.keep_factors)
    factors = piece.inputs + [f for f in _own_factors(piece.old) if rng.random() < share]
    known = Factoring(space, piece, factors)
    if not known.is_usable:
        return
    index, kind = _index(space, piece, known, rng)
    if kind == "sum":
        known = known.times(index)
        yield Proposal(known.formula())
    if rng.random() < space.chances.inverse_index:
        index = edits.product([index], [-1])
    yield from _curved(space, known, index, rng)


def _index(
    space: Space, piece: Piece, known: Factoring, rng: np.random.Generator
) -> tuple[Tape, str]:
    offered, chances = [*piece.inputs], space.chances
    if rng.random() < chances.own_index:
        offered += pool.atoms(to_tape(piece.old), OWN_INDICES, rng)
    if rng.random() < chances.guess_angle:
        waves = pool.waves(space, piece.columns, rng)
        offered += [waves[place] for place in edits.some(np.arange(len(waves)), WAVES, rng)]
    kind = "product" if rng.random() < chances.product_index else rng.choice(["sum", "single"])
    kind = kind if len(offered) > 1 else "single"
    finder = pool.IndexFinder(offered, pool.values(space, offered, len(known.weight)), kind)
    return finder.best(known.weight, known.basis[-1], rng)[0], kind


def _curved(
    space: Space, known: Factoring, index: Tape, rng: np.random.Generator
) -> Iterator[Proposal]:
    weight, basis = known.weight, known.basis
    form, u = space.form(index), pool.values(space, [index], len(weight))[0]
    shapes = [shape for shape in _shapes() if space.vocabulary.admits(shape.form)]
    if not (shapes and 0 < np.ptp(u) < np.inf):
        return
    fits = [zoomed(fit, u, weight, basis) for fit in best_fits(shapes, u, weight, basis, rng)[:3]]
    for found, shape, rate, _ in sorted(fits, key=lambda fit: -fit[0])[:2]:
        if found > max(max(fit[0] for fit in fits) / 2, 10 / space.size):
            for _ in range(FAINT_ROUNDS):
                curved = known.times(to_tape(shape.at(form, rate, 0.0)))
                if abs(rate * u).max() > FAINT:
                    break
                # A faint curve's rate and power make up for each other, and a law's power is 1.
                rate *= math.sqrt(abs(curved.fitted[-1]))
            yield Proposal(curved.formula())


def _own_factors(form: Sum) -> list[Tape]:
    if len(form.terms) + bool(form.offset) > 1:
        return [to_tape(form)]
    atoms = [
        (atom, 1.0) for product, _ in form.terms for atom, _ in product if atom.op not in COLUMNS
    ]
    return [*map(to_tape, pieces.factors(tuple(atoms)))]
