"""Other ways to write the same formula, by algebra and by the identities of its functions."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import permutations

from cocgp.formula.terms import (
    COLUMNS,
    ONE,
    Atom,
    Product,
    Sum,
    add,
    call,
    is_positive,
    multiply,
    of_atom,
    power,
    scale,
)

Rewrite = Callable[[], Sum]  # there are many, and most are never wanted


def rewrites(a: Sum) -> Iterator[Rewrite]:
    shared = set()
    for place, (product, _) in enumerate(a.terms):
        for spot, (atom, exponent) in enumerate(product):
            if len(a.terms) + bool(a.offset) > 1:
                sharers = tuple(
                    i
                    for i, (other, _) in enumerate(a.terms)
                    if dict(other).get(atom, 0) * exponent > 0
                )
                if len(sharers) > 1 and sharers not in shared:
                    shared.add(sharers)
                    yield partial(_taken_out, a, sharers)
                if exponent < 0:
                    yield partial(_over_one_divisor, a, of_atom(atom, exponent))
            if atom.op == "sum":
                if exponent in (1, 2):
                    yield partial(multiplied_out, a, place)
                others = product[:spot] + product[spot + 1 :]
                for taken in [others] * bool(others) + [(f,) for f in others if len(others) > 1]:
                    keeps_sign = all(is_positive(a) or e % 2 != 1 for a, e in taken)
                    if abs(exponent) == 1 or (abs(exponent) == 0.5 and keeps_sign):
                        yield partial(_taken_in, a, place, spot, taken)
                for term, _ in atom.arg.terms:
                    yield partial(_replaced, a, place, spot, partial(_over_term, atom.arg, term))
            for identity in _identities(atom, exponent, dict(product)):
                yield partial(_replaced, a, place, spot, identity)
            if atom.op not in COLUMNS:
                for inner in rewrites(atom.arg):
                    yield partial(_replaced, a, place, spot, partial(_called, atom.op, inner))
    products = {product for product, _ in a.terms} | {()}
    for first, second in permutations(range(len(a.terms)), 2):
        ratio = _quotient(a.terms[second][0], a.terms[first][0])
        if _quotient(a.terms[second][0], _quotient((), ratio)) in products:
            yield partial(_square_completed, a, first, second)


def _identities(atom: Atom, exponent: float, factors: dict[Atom, float]) -> Iterator[Rewrite]:
    """Other ways to write an atom, given the factors that it stands among."""
    op, u = atom

    def of(name: str, factor: float) -> Sum:
        return call(name, scale(u, factor))

    if op in ("sin", "cos") and exponent % 2 == 0:
        sign = 1 if op == "cos" else -1
        yield lambda: power(scale(add(ONE, of("cos", 2), sign), 0.5), 0.5)
        yield lambda: power(add(ONE, power(of("sin" if sign > 0 else "cos", 1), 2), -1), 0.5)
    if op == "cos":
        yield lambda: add(ONE, power(of("sin", 0.5), 2), -2)
        yield lambda: add(scale(power(of("cos", 0.5), 2), 2), ONE, -1)
    if op == "sin" and factors.get(Atom("cos", u)) == exponent:
        yield lambda: scale(multiply(of("sin", 2), power(of("cos", 1), -1)), 0.5)
    if op == "tanh":
        yield lambda: add(ONE, power(add(ONE, of("exp", 2)), -1), -2)
        yield lambda: add(scale(power(add(ONE, of("exp", -2)), -1), 2), ONE, -1)


def _quotient(a: Product, b: Product) -> Product:
    exponents = dict(a)
    for atom, exponent in b:
        exponents[atom] = exponents.get(atom, 0) - exponent
    return tuple(sorted(item for item in exponents.items() if item[1]))


def _of(product: Product, coefficient: float = 1.0) -> Sum:
    result = Sum((), coefficient)
    for factor in product:
        result = multiply(result, _factor(*factor))
    return result


def _factor(atom: Atom, exponent: float) -> Sum:
    return atom.arg if atom.op == "sum" and exponent == 1 else of_atom(atom, exponent)


def _without(a: Sum, places: tuple[int, ...]) -> Sum:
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


def multiplied_out(a: Sum, place: int) -> Sum:
    return add(_without(a, (place,)), _expanded(*a.terms[place]))


def _taken_out(a: Sum, places: tuple[int, ...]) -> Sum:
    """All that some terms have in common, in front of a bracket."""
    first, *others = (dict(a.terms[place][0]) for place in places)
    common = tuple(
        (atom, min([exponent, *(other[atom] for other in others)], key=abs))
        for atom, exponent in first.items()
        if all(other.get(atom, 0) * exponent > 0 for other in others)
    )
    inside = Sum()
    for product, c in (a.terms[place] for place in places):
        inside = add(inside, _of(_quotient(product, common), c))
    return add(_without(a, places), multiply(_of(common), inside))


def _taken_in(a: Sum, place: int, spot: int, taken: Product) -> Sum:
    """Some of a term's other factors inside one of its brackets, where they may cancel."""
    product, coefficient = a.terms[place]
    atom, exponent = product[spot]
    inside = _times_each(atom.arg, power(_of(taken), 1 / exponent))
    left = _of(_quotient(product, (*taken, product[spot])))
    return add(_without(a, (place,)), multiply(left, power(inside, exponent)), coefficient)


def _over_term(a: Sum, term: Product) -> Sum:
    """term × (the sum over that term)"""
    return multiply(_of(term), _times_each(a, power(_of(term), -1)))


def _over_one_divisor(a: Sum, factor: Sum) -> Sum:
    divisor, above = power(factor, -1), Sum()
    for piece in _pieces(a):
        raised = multiply(piece, divisor)
        above = add(above, ONE, raised.offset)
        for term in raised.terms:
            above = add(above, _expanded(*term))
    return multiply(factor, above)


def _square_completed(a: Sum, first: int, second: int) -> Sum:
    """c·P + d·P·N/D = c·P·(D + k·N)²/D² − c·k²·P·N²/D², where k = d/2c"""
    (product, c), (other, d) = a.terms[first], a.terms[second]
    ratio, k = _quotient(other, product), d / (2 * c)
    below = _of(tuple((atom, -exponent) for atom, exponent in ratio if exponent < 0))
    square = power(add(below, multiply(_of(ratio), below), k), 2)
    result = add(
        _without(a, (first, second)), multiply(multiply(_of(product), power(below, -2)), square), c
    )
    return _cancelled(add(result, multiply(_of(other), _of(ratio)), -c * k * k), a)


def _cancelled(a: Sum, before: Sum) -> Sum:
    """Drops each term that was cancelled but for rounding."""
    sizes = dict(before.terms)
    terms = tuple((p, c) for p, c in a.terms if abs(c) > 1e-7 * abs(sizes.get(p, 0)))
    return Sum(terms, a.offset if abs(a.offset) > 1e-7 * abs(before.offset) else 0.0)


def _called(op: str, rewrite: Rewrite) -> Sum:
    return rewrite() if op == "sum" else call(op, rewrite())


def _replaced(a: Sum, place: int, spot: int, atom: Rewrite) -> Sum:
    """With something equal in place of one atom."""
    product, coefficient = a.terms[place]
    term = multiply(power(atom(), product[spot][1]), _of(product[:spot] + product[spot + 1 :]))
    return add(_without(a, (place,)), term, coefficient)
