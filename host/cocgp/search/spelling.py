"""Writes a CGP program as a formula, spelling out whatever protection it relies on."""

from typing import Any, NamedTuple

import numpy as np

from cocgp.arrays import Floats
from cocgp.cgp.genome import Grid, Program
from cocgp.formula.evaluate import operate
from cocgp.formula.expression import Expression, call, column, number

MAX_NODES = 2000  # a graph that shares nodes deeply may be too large to write out


class _Part(NamedTuple):
    printed: Expression
    searched: Expression
    values: Any
    nodes: int


def spell(
    grid: Grid, program: Program, columns: Floats, units: list[float], bound: float
) -> tuple[Expression, Expression] | None:
    """The formula in the table's units, and the graph as searched; None if it is too large, or
    has one guard in another's test, which SymPy can't keep finite.

    `columns` were divided by `units`, whose last is the target's. Values saturate at `bound`.
    """
    parts: dict[int, _Part] = {}
    active = grid.active(program.genes)
    output = int(program.genes[-1])
    for source in {output}.union(*(sources for _, sources in active.values())):
        if source < grid.inputs:
            printed = _scaled(column(source), 1 / units[source])
            parts[source] = _Part(printed, column(source), columns[source], 1)
    for source, (name, sources) in active.items():
        args = [parts[operand] for operand in sources]
        nodes = 1 + sum(arg.nodes for arg in args)
        if nodes > MAX_NODES:
            return None
        printed, values = _protected(name, args)
        if np.max(np.abs(values)) > bound:
            printed, values = Expression("clip", (printed,), bound), np.clip(values, -bound, bound)
        if name in ("add", "sub") and np.all(np.abs(values) <= 1e-13 * np.abs(args[0].values)):
            values = np.float64(0)  # SymPy cancels what only rounding keeps apart
        if np.ndim(values) == 0 or not values.any():
            if not np.isfinite(values).all():
                return None
            printed, nodes = number(np.max(values)), 1
        parts[source] = _Part(printed, call(name, *(arg.searched for arg in args)), values, nodes)
    searched = parts[output].searched
    if any(count > MAX_NODES for count, _ in enumerate(searched.walk())):
        return None
    printed = parts[output].printed
    guards = (node for node in printed.walk() if node.op == "unless_zero")
    if any(inner.op == "unless_zero" for guard in guards for inner in guard.args[0].walk()):
        return None
    return _scaled(printed, units[-1]), searched


def _scaled(expression: Expression, factor: float) -> Expression:
    return expression if factor == 1 else call("mul", number(factor), expression)


def _protected(name: str, args: list[_Part]) -> tuple[Expression, Any]:
    printed, operands = [arg.printed for arg in args], [arg.values for arg in args]
    if name == "div" and printed[0] == printed[1]:
        return number(1), np.float64(1)
    test = operands[-1]
    if name == "log" and np.min(test) < 0:
        printed, operands = [call("abs", *printed)], [np.abs(test)]
    expression, values = call(name, *printed), operate(name, operands)
    if name in ("div", "log") and np.any(test == 0):
        stand_in = float(name == "div")
        if np.all(test == 0):
            return number(stand_in), np.float64(stand_in)
        expression = Expression("unless_zero", (args[-1].printed, expression), stand_in)
        values = np.where(test == 0, stand_in, values)
    return expression, values
