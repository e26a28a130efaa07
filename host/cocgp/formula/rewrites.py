"""Other ways to write the same formula: a bracket multiplied out, or a factor taken out."""

from collections.abc import Callable, Iterator
from functools import partial

from cocgp.formula.terms import (
    COLUMNS,
    ONE,
    Atom,
    Product,
    Sum,
    add,
    call,
    multiply,
    of_atom,
    power,
)

Rewrite = Callable[[], Sum]  # there are many, and most are never wanted


def rewrites(a: Sum) -> Iterator[Rewrite]:
    for place, (product, _) in enumerate(a.terms):
        for spot, (atom, exponent) in enumerate(product):
            if atom.op == "sum" and exponent in (1, 2):
                yield partial(_multiplied_out, a, place)
            if len(a.terms) + bool(a.offset) > 1:
                sharers = [i for i, (other, _) in enumerate(a.terms) if atom in dict(other)]
                if len(sharers) > 1:
                    yield partial(_taken_out, a, sharers, of_atom(atom, exponent))
                if exponent < 0:
                    yield partial(_over_one_divisor, a, of_atom(atom, exponent))
            if atom.op not in COLUMNS:
                for inner in rewrites(atom.arg):
                    yield partial(_within, a, place, spot, inner)


def _without(a: Sum, places: list[int]) -> Sum:
    return Sum(tuple(term for i, term in enumerate(a.terms) if i not in places), a.offset)


def _pieces(a: Sum) -> list[Sum]:
    return [Sum((term,)) for term in a.terms] + ([Sum((), a.offset)] if a.offset else [])


def _times_each(a: Sum, b: Sum) -> Sum:
    result = Sum()
    for left in _pieces(a):
        for right in _pieces(b):
            result = add(result, multiply(left, right))
    return result


def _expanded(product: Product, coefficient: float) -> Sum:
    result = Sum((), coefficient)
    for atom, exponent in product:
        opens = atom.op == "sum" and exponent in (1, 2)
        for factor in [atom.arg] * int(exponent) if opens else [of_atom(atom, exponent)]:
            result = _times_each(result, factor)
    return result


def _multiplied_out(a: Sum, place: int) -> Sum:
    return add(_without(a, [place]), _expanded(*a.terms[place]))


def _taken_out(a: Sum, places: list[int], factor: Sum) -> Sum:
    inside = _times_each(Sum(tuple(a.terms[place] for place in places)), power(factor, -1))
    return add(_without(a, places), multiply(factor, inside))


def _over_one_divisor(a: Sum, factor: Sum) -> Sum:
    divisor, above = power(factor, -1), Sum()
    for piece in _pieces(a):
        raised = multiply(piece, divisor)
        above = add(above, ONE, raised.offset)
        for term in raised.terms:
            above = add(above, _expanded(*term))
    return multiply(factor, above)


def _within(a: Sum, place: int, spot: int, rewrite: Rewrite) -> Sum:
    product, coefficient = a.terms[place]
    (atom, exponent), others = product[spot], product[:spot] + product[spot + 1 :]
    term = power(rewrite() if atom.op == "sum" else call(atom.op, rewrite()), exponent)
    for other in others:
        term = multiply(term, _factor(*other))
    return add(_without(a, [place]), term, coefficient)


def _factor(atom: Atom, exponent: float) -> Sum:
    return atom.arg if atom.op == "sum" and exponent == 1 else of_atom(atom, exponent)
