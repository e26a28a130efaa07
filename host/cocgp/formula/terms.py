"""The normal form that `auto` keeps formulas in: a sum of products of powers.

Building through these functions collects like terms, cancels, and leaves no redundant constant,
in microseconds. A formula that is undefined everywhere raises ArithmeticError or ValueError.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from cocgp.operators import OPERATORS


class Atom(NamedTuple):
    """A column by its index, as `input` or as `positive` if it is never negative; a `sum` in
    brackets; or a function of a sum."""

    op: str
    arg: Any


Product = tuple[tuple[Atom, float], ...]  # atoms and their exponents


class Sum(NamedTuple):
    terms: tuple[tuple[Product, float], ...] = ()  # products and their coefficients
    offset: float = 0.0


COLUMNS = ("input", "positive")
ONE = Sum((), 1.0)
# An offset past this stays inside an exponential of one column. On years or time stamps, the
# coefficient that it would become is unreadable, or overflows.
FAR_OFFSET = 30.0


def of_atom(atom: Atom, exponent: float = 1.0, coefficient: float = 1.0) -> Sum:
    return Sum(((((atom, exponent),), coefficient),))


def scale(a: Sum, factor: float) -> Sum:
    if factor == 1:
        return a
    terms = tuple([(product, c * factor) for product, c in a.terms if c * factor])
    return Sum(terms, a.offset * factor)


def add(a: Sum, b: Sum, factor: float = 1.0) -> Sum:
    """a + factor × b"""
    return Sum(_merged(a.terms, b.terms, factor), a.offset + factor * b.offset)


def _merged(first: Iterable[Any], second: Iterable[Any], factor: float = 1.0) -> Any:
    amounts = dict(first)
    for key, amount in second:
        amounts[key] = amounts.get(key, 0.0) + factor * amount
    return tuple(sorted([item for item in amounts.items() if item[1]]))


def multiply(a: Sum, b: Sum) -> Sum:
    if not a.terms or not b.terms:
        return scale(a, b.offset) if a.terms else scale(b, a.offset)
    (first, c), (second, d) = _as_product(a), _as_product(b)
    return _of_product(_merged(first, second), c * d)


def power(a: Sum, exponent: float) -> Sum:
    if exponent in (0, 1):
        return a if exponent else ONE
    if not a.terms:
        return Sum((), math.pow(a.offset, exponent))
    whole = exponent % 1 == 0
    product, c = _as_product(a, keep_sign=not whole)
    if not whole and (c < 0 or not _roots_split(product)):
        inner = Atom("sum", Sum(((product, math.copysign(1, c)),)))
        return of_atom(inner, exponent, math.pow(abs(c), exponent))
    return _of_product(tuple([(atom, e * exponent) for atom, e in product]), math.pow(c, exponent))


def _roots_split(product: Product) -> bool:
    """Whether a root of the product, which isn't negative, is the product of the roots."""
    unknown = [e for atom, e in product if not (e % 1 or is_positive(atom))]
    return not unknown or (len(unknown) == 1 and unknown[0] % 2 == 1)


def _as_product(a: Sum, keep_sign: bool = False) -> tuple[Product, float]:
    """A lone term as it is, or else the sum in brackets with its largest coefficient taken out.
    A sum that has a 1, such as 1 − c·x, keeps it."""
    if len(a.terms) == 1 and not a.offset:
        return a.terms[0]
    lead = max([c for _, c in a.terms], key=abs)
    if abs(a.offset) == 1 or any(abs(c) == 1 for _, c in a.terms):
        lead = math.copysign(1, lead)
    has_plus = a.offset > 0 or any(c > 0 for _, c in a.terms)
    if keep_sign or (has_plus and (abs(lead) == 1 or a.offset >= 0)):
        lead = abs(lead)  # keeps 1 − x the way round that people write it
    inner = Sum(tuple([(product, c / lead) for product, c in a.terms]), a.offset / lead)
    return ((Atom("sum", inner), 1.0),), lead


def _of_product(product: Product, coefficient: float) -> Sum:
    if not (product and coefficient):
        return Sum((), coefficient)
    plain, exponentials, loose = [], [], []
    for factor in product:
        atom, exponent = factor
        if atom.op == "exp":
            exponentials.append(factor)
        elif (atom.op == "abs" and exponent % 2 == 0) or (
            atom.op == "sum"
            and exponent % 1 == 0
            and len(atom.arg.terms) + bool(atom.arg.offset) == 1
        ):
            loose.append(power(atom.arg, exponent))
        else:
            plain.append(factor)
    if len(exponentials) > 1 or (exponentials and exponentials[0][1] != 1):
        inner = Sum()
        for atom, exponent in exponentials:
            inner = add(inner, atom.arg, exponent)
        loose.append(call("exp", inner))
    elif exponentials:
        plain = sorted(plain + exponentials)
    if loose:
        result = _of_product(tuple(plain), coefficient)
        for other in loose:
            result = multiply(result, other)
        return result
    if len(product) == 1 and product[0][1] == 1 and product[0][0].op == "sum":
        return scale(product[0][0].arg, coefficient)
    return Sum(((product, coefficient),))


def is_positive(atom: Atom) -> bool:
    """Whether an atom can never be negative."""
    if atom.op in ("sum", "tanh"):
        return _is_positive_sum(atom.arg)
    return atom.op in ("positive", "exp", "abs", "ramp", "step")


def _is_positive_sum(a: Sum) -> bool:
    return a.offset >= 0 and all(
        c > 0 and all(e % 2 != 1 or is_positive(atom) for atom, e in product)
        for product, c in a.terms
    )


def is_line(a: Sum) -> bool:
    match a.terms:
        case [([(atom, 1)], _)]:
            return atom.op in COLUMNS
    return False


def call(name: str, a: Sum) -> Sum:
    if not a.terms:
        value = float(OPERATORS[name].evaluate(a.offset))
        if not math.isfinite(value):
            raise ArithmeticError(name)
        return Sum((), value)
    return _RULES.get(name, _plain)(name, a)


def _plain(name: str, a: Sum) -> Sum:
    return of_atom(Atom(name, a))


def _exp(name: str, a: Sum) -> Sum:
    if abs(a.offset) > FAR_OFFSET and is_line(a):
        return _plain(name, a)
    result, rest = Sum((), math.exp(a.offset)), []
    for product, c in a.terms:
        if len(product) == 1 and product[0][0].op == "log" and product[0][1] == 1:
            result = multiply(result, power(product[0][0].arg, c))
        else:
            rest.append((product, c))
    return multiply(result, _plain(name, Sum(tuple(rest)))) if rest else result


def _log(name: str, a: Sum) -> Sum:
    product, c = _as_product(a, keep_sign=True)
    (atom, exponent), shift = product[0], Sum((), math.log(abs(c)))
    if len(product) == 1 and c > 0 and (exponent % 2 or is_positive(atom)):
        inner = atom.arg if atom.op == "exp" else _plain(name, _of_product(((atom, 1.0),), 1.0))
        return add(shift, inner, exponent)
    return add(shift, _plain(name, Sum(((product, math.copysign(1, c)),))))


def _abs(name: str, a: Sum) -> Sum:
    product, c = _as_product(a)
    unsigned = [  # a bracket's sign is lost here, unless it is under a root
        (Atom(op, _upright(arg)[0] if op == "sum" and e % 1 == 0 else arg), e)
        for (op, arg), e in product
    ]
    inner = _of_product(_merged((), unsigned), 1.0)
    return scale(inner if _is_positive_sum(inner) else _plain(name, _upright(inner)[0]), abs(c))


def _corner(name: str, a: Sum) -> Sum:
    """A step doesn't depend on its argument's scale, and a ramp is in proportion to it."""
    lead = max([abs(c) for _, c in a.terms])
    inner = Sum(tuple([(product, c / lead) for product, c in a.terms]), a.offset / lead)
    return of_atom(Atom(name, inner), 1.0, lead if name == "ramp" else 1.0)


def _upright(a: Sum) -> tuple[Sum, float]:
    """The sum or its negation, whichever has fewer minus signs, and the sign taken out."""
    balance = sum([1 if c > 0 else -1 for _, c in a.terms]) + (a.offset > 0) - (a.offset < 0)
    sign = math.copysign(1, balance or a.terms[0][1])
    return scale(a, sign), sign


def _odd(name: str, a: Sum) -> Sum:
    inner, sign = _upright(a)
    return of_atom(Atom(name, inner), 1.0, sign)


def _wave(name: str, a: Sum) -> Sum:
    """Whole quarter turns of phase become the choice of sine or cosine, and a sign."""
    turns = round(a.offset / (math.pi / 2))
    if a.offset != turns * (math.pi / 2):
        turns = round(a.offset / math.pi) * 2
    inner = Sum(a.terms, a.offset - turns * (math.pi / 2))
    turns += name == "cos"
    wave = _plain("cos", _upright(inner)[0]) if turns % 2 else _odd("sin", inner)
    return scale(wave, -1.0 if turns % 4 > 1 else 1.0)


_RULES: dict[str, Callable[[str, Sum], Sum]] = {
    "exp": _exp,
    "log": _log,
    "abs": _abs,
    "ramp": _corner,
    "step": _corner,
    "tanh": _odd,
    "sin": _wave,
    "cos": _wave,
}


def substitute(a: Sum, column: Callable[[int], Sum]) -> Sum:
    """The sum with a formula in place of each column."""
    result = Sum((), a.offset)
    for product, c in a.terms:
        term = ONE
        for (op, arg), exponent in product:
            base = column(arg) if op in COLUMNS else substitute(arg, column)
            base = base if op in COLUMNS or op == "sum" else call(op, base)
            term = multiply(term, power(base, exponent))
        result = add(result, term, c)
    return result


def columns_in(a: Sum) -> set[int]:
    found: set[int] = set()
    for product, _ in a.terms:
        for (op, arg), _ in product:
            found |= {arg} if op in COLUMNS else columns_in(arg)
    return found


def as_power(atom: Atom) -> tuple[Sum, Sum] | None:
    """The base and exponent, if the atom is exp(exponent × log(base))."""
    if atom.op == "exp" and len(atom.arg.terms) == 1:
        product, coefficient = atom.arg.terms[0]
        for place, (factor, exponent) in enumerate(product):
            if factor.op == "log" and exponent == 1:
                return factor.arg, _of_product(product[:place] + product[place + 1 :], coefficient)
    return None


def from_plain(plain: Any, columns: list[Atom]) -> Sum:
    """A sum from the nested lists that JSON makes of one."""

    def atom(op: str, arg: Any) -> Atom:
        if op in COLUMNS:
            return columns[range(len(columns)).index(arg)]
        if op != "sum" and not OPERATORS[op].shape:
            raise ValueError(f"unknown function {op!r}")
        return Atom(op, from_plain(arg, columns))

    listed, offset = plain
    if not all(product for product, _ in listed):
        raise ValueError("an empty product")
    return Sum(
        tuple((tuple((atom(*a), float(e)) for a, e in product), float(c)) for product, c in listed),
        float(offset),
    )
