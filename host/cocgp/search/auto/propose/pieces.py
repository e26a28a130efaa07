"""Splits a hard law into an easier one. An approximation often has some terms and factors right,
and a tangle for the rest. What that rest should be is then known at every row, and it is a smaller
problem, in fewer columns."""

import math
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.fitting import views
from cocgp.fitting.sample import Sample
from cocgp.fitting.tape import COLUMN, FIXED, OP, STATE, VALUE, Tape, to_tape
from cocgp.formula import terms
from cocgp.formula.terms import COLUMNS, Atom, Product, Sum, columns_in
from cocgp.search.auto import edits
from cocgp.search.auto.front import Entry
from cocgp.search.auto.graft import Outlook, choose_noise
from cocgp.search.auto.propose import pool
from cocgp.search.auto.propose.symmetry import reduction
from cocgp.search.auto.sample import Space
from cocgp.search.auto.tuning import Chances

HOLE_ATOM = Atom("input", -1)
HOLE = terms.of_atom(HOLE_ATOM)
NEAR_HALF = 0.06  # a fitted power this close to a multiple of a half is taken to be that

Generator = np.random.Generator


class Piece(NamedTuple):
    """A piece of a formula, to be found anew."""

    around: Tape  # the formula, with a hole in the piece's place
    old: Sum
    inputs: list[Tape]  # that it is a function of: columns, products of them, and waves
    wanted: Floats  # its value at each row, if the rest of the formula is right
    scales: Floats  # of its errors
    slack: Floats  # the weighted effects of the formula's other constants, which may change too

    @classmethod
    def whole(cls, space: Space, old: Sum, inputs: list[Tape], scales: Floats) -> "Piece":
        y = space.sample.y[: len(scales)]
        return cls(edits.column(-1), old, inputs, y, scales, np.empty((0, len(y))))

    @property
    def columns(self) -> Indices:
        """Those of its inputs that are bare columns."""
        return np.array([tape[0, VALUE] for tape in self.inputs if len(tape) == 1], np.int64)

    def filled(self, tape: Tape) -> Tape:
        return _filled(self.around, tape)


def draw(space: Space, base: Entry, outlook: Outlook, rows: int, rng: Generator) -> Piece:
    """Some piece of the base, or all of it, on the first rows."""
    view = space.weighted[choose_noise(space, base, rng)].without(base.outliers)
    form, chances, most = space.form(base.tape), space.chances, space.tuning.columns
    offered = pool.some_columns(space, base.tape, min(most, space.size // 3 + 1), rng).tolist()
    whole = Piece.whole(space, form, [*map(edits.column, offered)], view.scales[:rows])
    if not form.terms or rng.random() > chances.piece[outlook.lawful]:
        return whole
    outer, old = _split(form, chances, rng) if rng.random() < chances.split else (HOLE, form)
    front, inputs = _inputs(space, old, rng)
    if not inputs or rng.random() < chances.more_columns:
        read = columns_in((old, form)[edits.pick((0, 1), rng)] if inputs else form)
        inputs += map(edits.column, sorted({*offered} - read - columns_in(_product(_waves(outer)))))
    if not 0 < len(inputs) <= most:
        return whole
    around = _filled(to_tape(outer), to_tape(terms.multiply(front, HOLE)))
    old = terms.multiply(old, terms.power(front, -1))
    wanted, scales, slack = _wanted(around, to_tape(old), view, rows)
    if not np.isfinite([wanted, *slack]).all():
        return whole
    # Around a bracket, the other constants could stand in for the whole piece.
    is_outermost = any((HOLE_ATOM, 1) in product for product, _ in outer.terms)
    return Piece(around, old, inputs, wanted, scales, slack if is_outermost else slack[:0])


def _wanted(around: Tape, old: Tape, view: Sample, rows: int) -> tuple[Floats, Floats, Floats]:
    """The values that would leave no residual, their scales, and the slack."""
    old[:, STATE] = FIXED
    place = np.array([_hole(around) + len(old) - 1])
    jacobian, [slopes], [values] = views.linearise(_filled(around, old), view, rows, place)
    change = np.divide(jacobian[-1], slopes, out=np.zeros(rows), where=slopes != 0)
    return values + change, np.abs(slopes), jacobian[:-1]


def _inputs(space: Space, old: Sum, rng: Generator) -> tuple[Sum, list[Tape]]:
    """A product that can stand in front of the piece, and what the rest is a function of."""
    waves = _likely_waves(space, old, rng)
    columns = sorted(columns_in(old) - columns_in(_product(waves)))
    bare, front = [edits.column(column) for column in columns], terms.ONE
    if 1 < len(columns) <= space.tuning.columns and rng.random() < space.chances.reduce:
        negligible = math.exp(rng.uniform(*np.log(space.tuning.negligible)))
        if found := reduction(to_tape(old), space.sample.columns, columns, negligible, rng):
            front = space.form(edits.product(bare, found[0].tolist()))
            bare = [edits.product(bare, row) for row in found[1].tolist()]
    return front, [*bare, *map(to_tape, waves)]


def _likely_waves(space: Space, old: Sum, rng: Generator) -> list[Sum]:
    chances = space.chances
    waves = _waves(old, guesses=rng.random() < chances.guess_wave)
    angles = [terms.of_atom(space.atoms[column]) for column in sorted(columns_in(_product(waves)))]
    if len(waves) > 1 and len(angles) == 2 and rng.random() < chances.difference:
        return [terms.call("cos", terms.add(angles[0], angles[1], -1))]
    if not waves and rng.random() < chances.guess_angle:
        column = rng.permutation(np.array(sorted(columns_in(old)), np.int64))[:1]
        return [*map(space.form, pool.waves(space, column, rng)[:1])]
    return waves


def _waves(a: Sum, guesses: bool = False) -> list[Sum]:
    """The sines and cosines, at any depth, that have no fitted constant. With `guesses`, one of a
    sum of columns is taken for that of the plain sum."""
    found: list[Sum] = []
    for op, arg in (atom for product, _ in a.terms for atom, _ in product):
        if op in ("sin", "cos") and _is_tidy(((Atom(op, arg), 1.0),)):
            found.append(terms.call(op, arg))
        elif op in ("sin", "cos") and guesses and all(map(_is_column, arg.terms)):
            plain = Sum(tuple((product, math.copysign(1, c)) for product, c in arg.terms))
            found.append(terms.call(op, plain))
        elif op not in COLUMNS:
            found += _waves(arg, guesses)
    return [*dict.fromkeys(found)]


def _is_column(term: tuple[Product, float]) -> bool:
    ((atom, exponent), *others), _ = term
    return atom.op in COLUMNS and exponent == 1 and not others


def factors(product: Product) -> Iterator[Sum]:
    """An exponential of a sum is a factor for each term."""
    for atom, exponent in product:
        if atom.op == "exp":
            yield from (terms.call("exp", Sum((term,))) for term in atom.arg.terms)
        else:
            yield terms.power(atom.arg if atom.op == "sum" else terms.of_atom(atom), exponent)


def _split(a: Sum, chances: Chances, rng: Generator) -> tuple[Sum, Sum]:
    """The sum with a hole, and what was there."""
    kept = tuple(term for term in a.terms if _seems_right(term, a, chances, rng))
    if 0 < len(kept) < len(a.terms) - 1:
        rest = Sum(tuple(term for term in a.terms if term not in kept), a.offset)
        return terms.add(Sum(kept), HOLE), rest
    place = max(range(len(a.terms)), key=lambda k: _tangle(a.terms[k][0]) * rng.random())
    others = Sum(a.terms[:place] + a.terms[place + 1 :], a.offset)
    product, coefficient = a.terms[place]
    nested = [factor for factor in product if factor[0].op == "sum"]
    if nested and rng.random() < chances.descend:
        factor = atom, exponent = nested[edits.pick(range(len(nested)), rng)]
        inner, old = _split(atom.arg, chances, rng)
        beside = _product([*factors(tuple(f for f in product if f != factor))])
        term = terms.multiply(beside, terms.power(inner, exponent))
        return terms.add(others, term, coefficient), old
    taken, left = _parted(
        [*factors(tuple((atom, _tidied(e)) for atom, e in product))], chances, rng
    )
    term = terms.multiply(_product(left), HOLE)
    old = terms.scale(_product(taken), coefficient)
    return terms.add(others, term), old


def _seems_right(term: tuple[Product, float], a: Sum, chances: Chances, rng: Generator) -> bool:
    others = Sum(tuple(other for other in a.terms if other != term))
    is_lone = bool(columns_in(Sum((term,))) - columns_in(others))
    return _is_tidy(term[0]) and rng.random() < (chances.keep_term, chances.keep_lone_term)[is_lone]


def _parted(every: list[Sum], chances: Chances, rng: Generator) -> tuple[list[Sum], list[Sum]]:
    """The factors that share a column with some doubtful ones, and the others."""
    doubtful = [f for f in every if len(f.terms) != 1 or f.offset or not _is_tidy(f.terms[0][0])]
    if rng.random() < chances.one_factor:
        doubtful = [doubtful[place] for place in edits.some(np.arange(len(doubtful)), 1, rng)]
    doubtful = doubtful or [factor for factor in every if rng.random() < chances.sound_factor]
    columns = columns_in(_product(doubtful))
    stay = [
        f for f in every if _waves(f) and f not in doubtful and rng.random() < chances.keep_wave
    ]
    taken = [factor for factor in every if columns_in(factor) & columns and factor not in stay]
    return taken, [factor for factor in every if factor not in taken]


def _is_tidy(product: Product) -> bool:
    """Whether it has no fitted constant, and so may well be right as it is."""
    return all(
        exponent * 2 % 1 == 0
        and (
            op in COLUMNS
            or (op != "sum" and all(c * 2 % 1 == 0 and _is_tidy(p) for p, c in arg.terms))
        )
        for (op, arg), exponent in product
    )


def _tangle(product: Product) -> int:
    return 1 + sum(3 * (not _is_tidy((factor,))) for factor in product)


def _tidied(exponent: float) -> float:
    half = round(2 * exponent) / 2
    return half if abs(half - exponent) < NEAR_HALF else exponent


def _product(every: list[Sum]) -> Sum:
    return reduce(terms.multiply, every, terms.ONE)


def _filled(around: Tape, tape: Tape) -> Tape:
    place = _hole(around)
    return np.concatenate([around[:place], tape, around[place + 1 :]])


def _hole(tape: Tape) -> int:
    return int(np.argmax((tape[:, OP] == COLUMN) & (tape[:, VALUE] < 0)))
