"""Splits a law into factors. The logarithm of |y| is their sum, so each can be found alone, with
the powers of all the others solved for exactly."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from cocgp.arrays import Floats
from cocgp.fitting import screening
from cocgp.fitting.tape import Tape, to_tape
from cocgp.formula import terms
from cocgp.formula.terms import COLUMNS, Sum, call, power, scale
from cocgp.search.auto import edits
from cocgp.search.auto.front import Entry
from cocgp.search.auto.graft import Outlook, Proposal
from cocgp.search.auto.propose import pool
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

NEAR_WHOLE = 0.2  # a signed factor's power this close to a whole number is that number


@cache
def _shapes() -> list[Shape]:
    """Each shape's tape computes the logarithm of its size."""
    square, growth = power(V, 2), call("exp", V)
    forms = [plus_one(V), plus_one(V), plus_one(square), plus_one(square, -1), growth]
    forms += [call("exp", scale(square, -1)), plus_one(growth), plus_one(growth, -1)]
    forms += [call("tanh", V), call("log", V), terms.add(growth, call("exp", scale(V, -1)))]
    shapes = [Shape.of(form, rates) for form in forms]
    waves = [call(name, V) for name in ("sin", "cos")]
    shapes += [Shape.of(form, grid) for form in waves for grid in (rates, frequencies)]
    return [shape._replace(tape=_logarithm(shape.form)) for shape in shapes]


def _logarithm(form: Sum) -> Tape:
    return to_tape(call("log", call("abs", form)))


class Factoring:
    """|y| as a product of powers of some factors, fitted by logarithms."""

    def __init__(self, space: Space, factors: list[Tape], scales: Floats) -> None:
        """`scales` weigh the rows' errors in y."""
        self._space, self._factors = space, factors
        self._values, self._y = (
            pool.values(space, factors, len(scales)),
            space.sample.y[: len(scales)],
        )
        logs = np.log(np.abs(np.concatenate([self._values, [self._y]])))
        usable = np.isfinite(logs).all(axis=0)
        self.weight = np.where(usable, scales * np.abs(self._y), 0)
        self.weight /= self.weight.max() or 1
        logs[:, ~usable] = 0
        self._table = table = np.concatenate([np.ones((1, len(scales))), logs])
        rows = min(space.size, len(scales))
        self.is_usable = np.count_nonzero(self.weight) > max(len(factors) + 1, rows / 2)
        self._fit = np.linalg.lstsq((table[:-1] * self.weight).T, table[-1] * self.weight)[0]

    def basis(self) -> Floats:
        basis = self._table * self.weight
        screening.extend(basis, 0)
        return basis

    def formula(self) -> Tape:
        vocabulary, (level, *powers) = self._space.vocabulary, self._fit.tolist()
        factors, signs, odd = [*self._factors], np.sign(self._y) * self.weight, []
        for place, (power_, values) in enumerate(zip(powers, self._values, strict=True)):
            whole, is_signed = round(power_), values.min() < 0
            is_whole = is_signed and (abs(power_ - whole) < NEAR_WHOLE or not vocabulary.has_abs)
            if is_whole or not vocabulary.real_powers or (power_ < 0 and not values.all()):
                level += (power_ - whole) * np.average(self._table[place + 1], weights=self.weight)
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
        return self._space.normalised(tape)


def powers(space: Space, rng: np.random.Generator) -> Iterator[Proposal]:
    """A product of powers of the columns, from nothing."""
    columns = edits.some(space.varying, min(space.tuning.columns, space.size // 2), rng)
    scales = space.sample.scales[: space.tuning.least_rows]
    y = np.abs(space.sample.y[: len(scales)])
    factoring = Factoring(space, [*map(edits.column, columns)], scales / np.where(y > 0, y, 1))
    if factoring.is_usable:
        yield Proposal(factoring.formula())


def multiplied(
    space: Space, base: Entry, outlook: Outlook, rng: np.random.Generator
) -> Iterator[Proposal]:
    """The base's factors, or most of them, times one more curve over an index."""
    rows = min(space.tuning.least_rows, len(space.sample.y))
    columns = pool.some_columns(
        space, base.tape, min(space.tuning.columns, space.size // 3 + 1), rng
    )
    plain = [edits.column(column) for column in columns.tolist()]
    factors = plain + [f for f in _own_factors(space, base) if rng.random() < 0.8]
    noise = base.noise if rng.random() < 0.7 else edits.pick(range(len(space.noises)), rng)
    scales = space.weighted[noise].without(base.outliers).scales[:rows]
    known = Factoring(space, factors, scales)
    if not known.is_usable:
        return
    weight, basis, draw = known.weight, known.basis(), rng.random()
    offered = plain + (pool.atoms(base.tape, 2, rng) if rng.random() < 0.4 else [])
    if draw < 0.2:
        waves = pool.waves(space, columns, rng)
        offered += [waves[place] for place in edits.some(np.arange(len(waves)), 4, rng)]
    kind = "single" if draw > 0.85 or len(offered) == 1 else "product" if draw < 0.7 else "sum"
    finder = pool.IndexFinder(offered, pool.values(space, offered, rows), kind)
    index, _ = finder.best(weight, basis[-1], rng)
    if kind == "sum":
        factors.append(index)
        known = Factoring(space, factors, scales)
        yield Proposal(known.formula())
        weight, basis = known.weight, known.basis()
    if rng.random() < 0.3:
        index = edits.product([index], [-1])
    form, u = space.form(index), pool.values(space, [index], rows)[0]
    shapes = [shape for shape in _shapes() if space.vocabulary.admits(shape.form)]
    if not (shapes and 0 < np.ptp(u) < np.inf):
        return
    fits = [zoomed(fit, u, weight, basis) for fit in best_fits(shapes, u, weight, basis, rng)[:3]]
    for found, shape, rate, _ in sorted(fits, key=lambda fit: -fit[0])[:2]:
        if found > max(max(fit[0] for fit in fits) / 2, 10 / space.size):
            factor = to_tape(shape.at(form, rate, 0.0))
            yield Proposal(Factoring(space, [*factors, factor], scales).formula())


def _own_factors(space: Space, base: Entry) -> list[Tape]:
    form = space.form(base.tape)
    if len(form.terms) + bool(form.offset) > 1:
        return [base.tape]
    atoms = [atom for product, _ in form.terms for atom, _ in product if atom.op not in COLUMNS]
    return [to_tape(atom.arg if atom.op == "sum" else terms.of_atom(atom)) for atom in atoms]
