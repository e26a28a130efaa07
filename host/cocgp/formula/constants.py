"""The fitted constants of a printed formula: where they stand, and how the formula responds."""

from collections.abc import Collection, Iterator, Mapping
from itertools import count
from typing import Any

import numpy as np

from cocgp.arrays import Floats
from cocgp.formula.evaluate import operate
from cocgp.formula.expression import Expression
from cocgp.formula.numbers import simple_form

STEP = 1e-6  # relative, for the slope of a function of one argument
LONGEST_STEP = 1e-4

Places = tuple[int, ...]  # of one constant, in the order of `Expression.walk`


def find_constants(expression: Expression, given: Collection[float] = ()) -> list[Places]:
    """Every number but signs, plain exponents and the `given` ones. Equal numbers are one constant,
    unless they are so simple that they may be equal by chance."""
    found: dict[object, list[int]] = {}
    places = count()

    def visit(node: Expression, plain: bool, in_step: bool = False) -> None:
        place, value = next(places), node.value
        if node.op == "number" and not (plain or abs(value) in (0, 1) or value in given):
            found.setdefault((place,) if simple_form(value) else abs(value), []).append(place)
        # The half in a peak's −x²/(2·width²)
        has_width = any(arg.op == "pow" and arg.args[0].op == "number" for arg in node.args)
        is_threshold = node.op == "step" or (in_step and node.op == "add")  # with no slope
        for position, arg in enumerate(node.args):
            is_exponent = node.op == "pow" and position == 1 and arg.value * 2 % 1 == 0
            visit(
                arg,
                is_exponent or is_threshold or (node.op == "mul" and has_width),
                node.op == "step",
            )

    visit(expression, False)
    return [tuple(each) for each in found.values()]


def with_values(expression: Expression, values: Mapping[Places, float]) -> Expression:
    """Sets each constant's first place. Its others keep their sign against that one."""
    nodes, places = list(expression.walk()), count()
    changed = {
        place: value if nodes[place].value == nodes[own[0]].value else -value
        for own, value in values.items()
        for place in own
    }

    def rebuilt(node: Expression) -> Expression:
        value = changed.get(next(places), node.value)
        return Expression(node.op, tuple(map(rebuilt, node.args)), value)

    return rebuilt(expression)


def jacobian(expression: Expression, constants: list[Places], X: Floats) -> Floats:
    """The formula's slope against each constant, with a column for each row of X."""
    nodes = list(expression.walk())
    with np.errstate(all="ignore"):
        _, slopes = _sweep(expression, X, count(), {p for own in constants for p in own})
    table = np.zeros((len(constants), len(X)))
    for row, own in zip(table, constants, strict=True):
        for place in own:
            row += slopes[place] * (1 if nodes[place].value == nodes[own[0]].value else -1)
    return table


def _sweep(
    node: Expression, X: Floats, places: Iterator[int], wanted: set[int]
) -> tuple[Any, dict[int, Any]]:
    place = next(places)
    if node.op == "number":
        return np.float64(node.value), {place: 1.0} if place in wanted else {}
    if node.op == "input":
        return X[:, int(node.value)], {}
    value, slopes = _sweep(node.args[0], X, places, wanted)
    if len(node.args) == 1:
        local = slope_of(node, [value], 0) if slopes else 0
        return operate(node.op, [value], node.value), {k: s * local for k, s in slopes.items()}
    for arg in node.args[1:]:
        other, its = _sweep(arg, X, places, wanted)
        sides = [
            (side, slope_of(node, [value, other], i))
            for i, side in enumerate((slopes, its))
            if side
        ]
        slopes = {k: s * local for side, local in sides for k, s in side.items()}
        value = operate(node.op, [value, other], node.value)
    return value, slopes


def slope_of(node: Expression, args: list[Any], which: int) -> Any:
    if node.op == "add":
        return 1.0
    if node.op == "mul":
        return args[1 - which]
    if node.op == "pow":
        (base, exponent), value = args, operate("pow", args)
        return np.where(base == 0, 0, value * (np.log(base) if which else exponent / base))
    x = args[which]
    step = np.where(x == 0, STEP, np.minimum(STEP * np.abs(x), LONGEST_STEP + 1e-10 * np.abs(x)))
    up, down = ([*args[:which], x + move, *args[which + 1 :]] for move in (step, -step))
    return (operate(node.op, up, node.value) - operate(node.op, down, node.value)) / (2 * step)
