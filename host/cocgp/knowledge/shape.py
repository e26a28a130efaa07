"""Proves that a formula rises, falls or stays positive over its columns' whole ranges.

A quantity is never negative where its square root is defined, so the interval arithmetic that
rules out poles gives most of these proofs too.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cocgp.arrays import Floats
from cocgp.fitting.poles import is_bounded
from cocgp.fitting.tape import FIXED, LOG, POWER, Row, to_tape
from cocgp.formula.expression import call, number
from cocgp.formula.intervals import SLOPES, U, is_above_zero
from cocgp.formula.printed import to_expression, to_form
from cocgp.formula.terms import COLUMNS, ONE, Atom, Sum, add, is_positive, multiply, of_atom, scale

_SLOPES = SLOPES | {
    "sum": number(1),
    "abs": call("sub", call("mul", number(2), call("step", U)), number(1)),
    "step": number(0),  # its jump is proved apart
    "ramp": call("step", U),
}


@dataclass(frozen=True)
class Shape:
    directions: tuple[tuple[int, int], ...]  # a column, and 1 for rising or −1 for falling
    positive: bool

    def holds(self, form: Sum, atoms: list[Atom], ranges: Floats, closely: bool = False) -> bool:
        """False also where no proof is found, which takes far longer if it is sought `closely`.
        A flat stretch counts as either direction."""
        if any(atom.op not in (*_SLOPES, *COLUMNS) for atom in _atoms(form)):
            return False  # nothing is known of a function written in Python

        def is_shown(a: Sum) -> bool:
            return (
                closely and _is_defined(a, [], ranges) and is_above_zero(to_expression(a), ranges)
            )

        if not _is_defined(form, [(LOG, 0, FIXED)] * self.positive, ranges) and not is_shown(form):
            return False
        changes = (
            scale(change, sign)
            for column, sign in self.directions
            for change in _changes(form, atoms[column])
        )
        return all(_is_never_negative(change, ranges) or is_shown(change) for change in changes)


def slope(a: Sum, against: Atom) -> Sum:
    total = Sum()
    for product, coefficient in a.terms:
        for atom, exponent in product:
            if atom == against:
                inner = ONE
            elif atom.op in COLUMNS or (inner := slope(atom.arg, against)) == Sum():
                continue
            else:
                inner = multiply(to_form(_SLOPES[atom.op], [atom.arg]), inner)
            term = inner
            for other, own in product:
                term = multiply(term, _raised(other, own - (other == atom)))
            total = add(total, term, coefficient * exponent)
    return total


def _raised(atom: Atom, exponent: float) -> Sum:
    return of_atom(atom, exponent) if exponent else ONE


def _changes(form: Sum, column: Atom) -> Iterator[Sum]:
    """The slope, and for each step what has the sign of its jump."""
    yield slope(form, column)
    for step in {atom for atom in _atoms(form) if atom.op == "step"}:
        for change in _changes(step.arg, column):
            yield multiply(slope(form, step), change)


def _atoms(a: Sum) -> Iterator[Atom]:
    for product, _ in a.terms:
        for atom, _ in product:
            yield atom
            yield from () if atom.op in COLUMNS else _atoms(atom.arg)


def _is_never_negative(a: Sum, ranges: Floats) -> bool:
    root = [(POWER, 0.5, FIXED)]
    return _is_defined(_without_positive_factors(a), root, ranges) or _is_defined(a, root, ranges)


def _without_positive_factors(a: Sum) -> Sum:
    """Intervals can't settle the sign of x·u − x·v where x reaches zero, but can that of u − v."""
    products = [dict(product) for product, _ in a.terms] + [{}] * bool(a.offset)
    least = {atom: min(p.get(atom, 0) for p in products) for each in products for atom in each}
    common = {atom: e for atom, e in least.items() if is_positive(atom) or e % 2 != 1}
    rest = Sum()
    for product, coefficient in [*a.terms, *[((), a.offset)] * bool(a.offset)]:
        term, own = ONE, dict(product)
        for atom in least:
            term = multiply(term, _raised(atom, own.get(atom, 0) - common.get(atom, 0)))
        rest = add(rest, term, coefficient)
    return rest


def _is_defined(a: Sum, then: Sequence[Row], ranges: Floats) -> bool:
    tape = to_tape(a)
    return bool(is_bounded(np.vstack([tape, *then]), ranges))
