"""Writes a normal form as the tree that SymPy would hold, so its size is known without SymPy; and
reads a tree back."""

from collections.abc import Sequence
from functools import reduce

from cocgp.formula import terms
from cocgp.formula.expression import Expression, number
from cocgp.formula.numbers import simple_form
from cocgp.formula.terms import COLUMNS, Atom, Product, Sum, as_power, scale


def to_expression(a: Sum) -> Expression:
    parts = [_term(product, c) for product, c in a.terms]
    if a.offset or not parts:
        parts.append(number(a.offset))
    return parts[0] if len(parts) == 1 else Expression("add", tuple(parts))


def _term(product: Product, coefficient: float) -> Expression:
    if coefficient != 1:
        product, coefficient = _distributed(product, coefficient)
    parts = [number(coefficient)] if coefficient != 1 else []
    for atom, exponent in product:
        op, arg = atom
        if op in COLUMNS:
            base = Expression("input", (), arg)
        elif op == "ramp":
            base = Expression("max", (to_expression(arg), number(0)))
        elif power := as_power(atom):
            base = Expression("pow", tuple(map(to_expression, power)))
        elif op == "exp" and arg.offset:
            base = Expression(op, (_from_origin(arg),))
        else:
            base = to_expression(arg) if op == "sum" else Expression(op, (to_expression(arg),))
        parts.append(base if exponent == 1 else Expression("pow", (base, number(exponent))))
    return parts[0] if len(parts) == 1 else Expression("mul", tuple(parts))


def _from_origin(line: Sum) -> Expression:
    """k·x + b as k·(x − origin)."""
    [(product, rate)] = line.terms
    distance = to_expression(Sum(((product, 1.0),), float(f"{line.offset / rate:.15g}")))
    return distance if rate == 1 else Expression("mul", (number(rate), distance))


def _distributed(product: Product, coefficient: float) -> tuple[Product, float]:
    """SymPy multiplies out a number that is printed next to a bracket, when it reads that back."""
    simple = simple_form(coefficient)
    for side in (1, -1) if simple and simple.denominator > 1 else (1,):
        if any(atom.op in COLUMNS and exponent * side > 0 for atom, exponent in product):
            continue
        for place, (atom, exponent) in enumerate(product):
            if atom.op == "sum" and exponent == side:
                factor = Atom("sum", scale(atom.arg, coefficient**side)), exponent
                return (*product[:place], factor, *product[place + 1 :]), 1.0
    return product, coefficient


def node_count(node: Expression, within_product: bool = False) -> int:
    if node.op == "pow" and node.args[0].op == node.args[1].op == "number":
        return int(not within_product)  # SymPy works it out, and joins it to the coefficient
    if node.op != "number":
        return (
            1 + (node.op == "step") + sum([node_count(arg, node.op == "mul") for arg in node.args])
        )
    simple = simple_form(node.value)
    if not (simple and simple.pi_power):
        return 1
    pi = 1 if simple.pi_power == 1 else 3
    return pi if simple[:2] == (1, 1) else pi + 1 + (not within_product)


def to_form(node: Expression, columns: Sequence[Sum]) -> Sum:
    """The normal form of a tree, given that of each input."""
    if node.op == "input":
        return columns[int(node.value)]
    if node.op == "number":
        return Sum((), node.value)
    args = [to_form(arg, columns) for arg in node.args]
    a, b = args[0], args[-1]
    if node.op in ("add", "mul"):
        return reduce(terms.add if node.op == "add" else terms.multiply, args)
    if node.op == "sub":
        return terms.add(a, b, -1)
    if node.op == "max":
        return terms.add(b, terms.call("ramp", terms.add(a, b, -1)))
    if node.op == "min":
        return terms.add(b, terms.call("ramp", terms.add(b, a, -1)), -1)
    if node.op == "div":
        return terms.multiply(a, terms.power(b, -1))
    if node.op == "pow" and b.terms:
        return terms.call("exp", terms.multiply(b, terms.call("log", a)))
    if node.op in ("pow", "sqrt", "square"):
        return terms.power(a, {"sqrt": 0.5, "square": 2.0}.get(node.op, b.offset))
    return terms.call(node.op, a)
