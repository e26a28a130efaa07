"""Writes the curves that people know as they know them: a peak with its width, a logistic over 1.

The results are for printing, and are no longer in normal form.
"""

import math
from collections.abc import Callable, Sequence

from cocgp.formula.constants import find_constants
from cocgp.formula.expression import Expression, call, number
from cocgp.formula.printed import node_count, to_expression
from cocgp.formula.rewrites import multiplied_out
from cocgp.formula.terms import COLUMNS, FAR_OFFSET, ONE, Atom, Product, Sum, add, is_line, power

SPARE_NODES = 3  # that multiplying out may add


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


def with_known_constants(a: Sum) -> Sum:
    """A logistic over 1, a Lorentzian with its width, and a saturation with its power on top."""
    return _saturating(regauged(_divided_out(a), _known_gauge))


def as_known(a: Sum) -> Sum:
    """With the constants that people know, and no bracket that saves nothing."""
    a = with_known_constants(a)
    for place, (product, _) in enumerate(a.terms):
        if any(atom.op == "sum" and exponent == 1 for atom, exponent in product):
            opened = multiplied_out(a, place)
            (size, numbers), (its_size, its_numbers) = map(_size_and_numbers, (a, opened))
            if (
                its_numbers <= numbers
                and its_size <= size + SPARE_NODES
                and _has_odd_bracket(product)
            ):
                return as_known(opened)
    return a


def from_origins(a: Sum, origins: Sequence[float], in_logistic: bool = False) -> Sum:
    """An exponential of a column that is far from zero counts from that column's origin, as
    exp(k·(year − 1990)) does. A logistic's counts from its midpoint."""
    terms = []
    for product, coefficient in a.terms:
        factors = []
        for (op, arg), exponent in product:
            if op == "exp" and is_line(arg):
                [([((_, column), _)], rate)] = arg.terms
                whole = arg.offset + math.log(abs(coefficient))
                offset = whole if in_logistic and coefficient > 0 else -rate * origins[column]
                offset *= abs(offset) > FAR_OFFSET
                if offset != arg.offset:
                    coefficient = math.copysign(math.exp(whole - offset), coefficient)
                    arg = Sum(arg.terms, offset)
            elif op not in COLUMNS:
                is_over_one = op == "sum" and arg.offset == 1
                arg = from_origins(arg, origins, is_over_one and is_logistic(arg))
            factors.append((Atom(op, arg), exponent))
        terms.append((tuple(factors), coefficient))
    return Sum(tuple(terms), a.offset)


def _known_gauge(bracket: Sum) -> float:
    """A logistic's constant is 1, and so is the coefficient of a Lorentzian's square."""
    match bracket.terms:
        case [([(Atom("sum", Sum([([(column, 1)], _)], _)), 2)], k)] if column.op in COLUMNS:
            return float(k) if k > 0 and bracket.offset > 0 else 1.0
    return abs(bracket.offset) * is_logistic(bracket) or 1.0


def _divided_out(a: Sum) -> Sum:
    """c/(b + k/D), for a bracket D, becomes c/b − (c·k/b²)/(D + k/b)."""
    for term in a.terms:
        match term:
            case ([(Atom("sum", Sum([([(Atom("sum", inner), -1)], k)], b)), -1)], c) if b:
                rest = add(add(a, Sum((term,)), -1), ONE, c / b)
                return add(rest, power(add(inner, ONE, k / b), -1), -c * k / b**2)
    return a


def _saturating(a: Sum) -> Sum:
    """c/(b + k/x^n), c/b − c/(b + k·x^n) and c·x^n/(b + k·x^n) become d·x^n/(x^n + e)."""
    match a.terms:
        case [([first, (Atom("sum", Sum([([second], k)], b)), -1)], _)] if (
            first == second and first[0].op in COLUMNS and k > 0 and b > 0
        ):
            return regauged(a, lambda _: k)
        case [([(Atom("sum", Sum([([(atom, exponent)], k)], b)), -1)], c)] if (
            atom.op in COLUMNS and k * b > 0
        ):
            if exponent < 0:
                top, half, rest = c / b, k / b, a.offset
            elif math.isclose(a.offset, -c / b):
                top, half, rest = a.offset, b / k, 0.0
            else:
                return a
            rising = (atom, abs(exponent))
            below = Atom("sum", Sum((((rising,), 1.0),), half))
            return Sum((((rising, (below, -1.0)), top),), rest)
    return a


def _has_odd_bracket(product: Product) -> bool:
    """x·(x + 2.505) and x·(3·x·y − 1) are polynomials in disguise, where x·(y + 1) is not."""
    outside = {atom for atom, _ in product}
    for bracket in (atom.arg for atom, exponent in product if atom.op == "sum" and exponent == 1):
        inside = {atom for term, c in bracket.terms for atom, _ in term if abs(c) != 1}
        if abs(bracket.offset) not in (0, 1) or inside & outside:
            return True
    return False


def _size_and_numbers(a: Sum) -> tuple[int, int]:
    printed = to_expression(a)
    return node_count(printed), len(find_constants(printed))


def familiar(a: Sum) -> Expression:
    return with_widths(with_extremes(as_known(a)))


def with_extremes(a: Sum) -> Expression:
    """b + max(a − b, 0) becomes max(a, b), and likewise for min, if that is no longer."""
    choices = []
    for product, c in a.terms:
        if len(product) == 1 and product[0][0].op == "ramp" and product[0][1] == 1:
            rest = add(a, Sum(((product, c),)), -1)
            sides = map(with_extremes, (add(rest, product[0][0].arg, c), rest))
            choices.append(call("max" if c > 0 else "min", *sides))
            break
    return min([*choices, to_expression(a)], key=node_count)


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
    *columns, centre = node.args[0].args
    if len(columns) == 1 and columns[0].op == "mul" and columns[0].args[0] == number(-1):
        columns = list(columns[0].args[1:])
    return [arg.op for arg in (*columns, centre)] == ["input", "number"]
