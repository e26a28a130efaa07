"""Writes the curves that people know as they know them: a peak with its width, a logistic over 1.

The results are for printing, and are no longer in normal form.
"""

import math
from collections.abc import Callable

from cocgp.formula.expression import Expression, call, number
from cocgp.formula.terms import Atom, Sum


def regauged(a: Sum, divisor: Callable[[Sum], float]) -> Sum:
    """Divides each bracket by a positive number, so that another of its constants becomes 1."""
    terms = []
    for product, coefficient in a.terms:
        factors: list[tuple[Atom, float]] = []
        for (op, arg), exponent in product:
            if op == "sum":
                inner = regauged(arg, divisor)
                by = divisor(inner)
                coefficient *= by**exponent
                arg = Sum(tuple((p, c / by) for p, c in inner.terms), inner.offset / by)
            factors.append((Atom(op, arg), exponent))
        terms.append((tuple(sorted(factors)), coefficient))
    return Sum(tuple(sorted(terms)), a.offset)


def over_one(a: Sum) -> Sum:
    """a/(b + exp(u)) becomes c/(1 + d·exp(u))."""
    return regauged(a, lambda bracket: abs(bracket.offset) * is_logistic(bracket) or 1.0)


def is_logistic(bracket: Sum) -> bool:
    return [[atom.op for atom, _ in product] for product, _ in bracket.terms] == [["exp"]]


def with_widths(node: Expression) -> Expression:
    """exp(−c·(x − m)²) shows its standard deviation, and (x − m)² + c its half-width."""
    node = node._replace(args=tuple(map(with_widths, node.args)))
    inner = node.args[0] if node.op == "exp" else node
    if len(inner.args) != 2:
        return node
    first, second = inner.args
    is_bell = (node.op, inner.op, first.op) == ("exp", "mul", "number") and first.value < 0
    if is_bell and _is_centred_square(second) and first.value not in (-1, -0.5):
        width = call("pow", number(math.sqrt(-0.5 / first.value)), number(-2))
        return call("exp", call("mul", number(-0.5), second, width))
    is_lorentzian = (node.op, second.op) == ("add", "number") and second.value > 0
    if is_lorentzian and _is_centred_square(first) and second.value % 1:
        return call("add", first, call("pow", number(math.sqrt(second.value)), number(2)))
    return node


def _is_centred_square(node: Expression) -> bool:
    if node.op != "pow" or node.args[1] != number(2) or node.args[0].op != "add":
        return False
    return [arg.op for arg in node.args[0].args] == ["input", "number"]
