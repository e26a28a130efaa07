"""Formulas whose constants stand apart from them, to be named, shared or refitted."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.formula.constants import Places, find_constants, slope_of
from cocgp.formula.evaluate import operate
from cocgp.formula.expression import Expression, call, column, number, replaced, substituted
from cocgp.knowledge.reader import constant

Values = tuple[tuple[float, ...], ...]
_Swept = tuple[Any, list[Any], bool]  # a node's value, its operands, and whether it has a constant


@dataclass(frozen=True)
class Fit:
    expression: Expression  # whose inputs −1, −2, … are the constants
    values: Values  # of each constant: one that all labels share, or one for each
    nats: float = 0.0  # how surprising the form is
    names: tuple[str, ...] = ()  # that the user gave the first constants
    parts: tuple["Fit", ...] = ()  # of a template; their constants follow in this order

    @classmethod
    def of(cls, expression: Expression, nats: float, given: Collection[float] = ()) -> "Fit":
        """Each number becomes a constant, but for plain exponents and the `given` ones."""
        nodes, found = [*expression.walk()], find_constants(expression, given)
        leaves = {}
        for index, places in enumerate(found):
            for place in places:
                same = nodes[place].value == nodes[places[0]].value
                leaves[place] = (
                    constant(index) if same else call("mul", number(-1), constant(index))
                )
        return cls(replaced(expression, leaves), tuple((nodes[p[0]].value,) for p in found), nats)

    @property
    def vector(self) -> Floats:
        return np.array([value for own in self.values for value in own])

    @property
    def typical(self) -> list[float]:
        """Each constant's middle value."""
        return [sorted(own)[len(own) // 2] for own in self.values]

    def moved_to(self, vector: Floats) -> "Fit":
        flat = iter(vector.tolist())
        return replace(self, values=tuple(tuple(next(flat) for _ in own) for own in self.values))

    def shared(self, values: Sequence[float]) -> "Fit":
        return replace(self, values=tuple((float(value),) for value in values))

    def for_label(self, code: int) -> list[float]:
        return [own[code % len(own)] for own in self.values]

    def at(self, values: Sequence[float]) -> Expression:
        return substituted(self.expression, {-1 - k: number(v) for k, v in enumerate(values)})

    def written(self, first_label: int) -> tuple[Expression, list[Places]]:
        """The formula, in which the labels' columns pick a constant's value, and where each of the
        vector's numbers stands in it."""
        brackets, count = {}, 0
        for index, own in enumerate(self.values):
            slots = [constant(count + label) for label in range(len(own))]
            terms = (call("mul", slot, column(first_label + k)) for k, slot in enumerate(slots))
            brackets[-1 - index] = call("add", *terms) if len(own) > 1 else slots[0]
            count += len(own)
        marked = substituted(self.expression, brackets)
        places: list[list[int]] = [[] for _ in range(count)]
        for place, node in enumerate(marked.walk()):
            if node.op == "input" and node.value < 0:
                places[-1 - int(node.value)].append(place)
        numbers = {-1 - slot: number(value) for slot, value in enumerate(self.vector)}
        return substituted(marked, numbers), [*map(tuple, places)]

    def predict(self, X: Floats, codes: Indices) -> Floats:
        """`codes` has each row's label."""
        return np.broadcast_to(self._swept(X, codes)[0], len(X))

    def linearised(self, X: Floats, codes: Indices) -> tuple[Floats, Floats]:
        """The values, and a row of slopes against each of the vector's numbers."""
        swept, by_constant = self._swept(X, codes), np.zeros((len(self.values), len(X)))
        _backward(self.expression, swept, 1.0, by_constant)
        values = np.broadcast_to(swept[0], len(X))
        if all(len(own) == 1 for own in self.values):
            return values, by_constant
        rows = [
            slopes * (codes == np.arange(len(own))[:, None]) if len(own) > 1 else slopes
            for own, slopes in zip(self.values, by_constant, strict=True)
        ]
        return values, np.vstack(rows)

    def linear_constants(self) -> list[int]:
        """Some that the formula is linear in, all at once."""
        found: list[int] = []
        for index in range(len(self.values)):
            if _degree(self.expression, [*found, index]) <= 1:
                found.append(index)
        return found

    def _swept(self, X: Floats, codes: Indices) -> _Swept:
        values = [
            np.array(own)[codes] if len(own) > 1 else np.float64(own[0]) for own in self.values
        ]
        return _forward(self.expression, X, values)


def _forward(node: Expression, X: Floats, values: list[Any]) -> _Swept:
    op, args, value = node
    if op == "number":
        return np.float64(value), [], False
    if op == "input":
        return (values[-1 - int(value)], [], True) if value < 0 else (X[:, int(value)], [], False)
    operands = [_forward(arg, X, values) for arg in args]
    result = operate(op, [each[0] for each in operands[:2]], value)
    for each in operands[2:]:
        result = operate(op, [result, each[0]])
    return result, operands, any(each[2] for each in operands)


def _backward(node: Expression, swept: _Swept, slope: Any, slopes: Floats) -> None:
    result, operands, has_constant = swept
    if has_constant and not operands:
        slopes[-1 - int(node.value)] += slope
    values = [each[0] for each in operands]
    for place, operand in enumerate(operands):
        if operand[2]:
            if node.op == "mul":
                local = math.prod(values[:place] + values[place + 1 :])
            else:
                local = result if node.op == "exp" else slope_of(node, values, place)
            _backward(node.args[place], operand, slope * local, slopes)


def _degree(node: Expression, constants: list[int]) -> float:
    if node.op == "input":
        return float(-1 - node.value in constants)
    degrees = [_degree(arg, constants) for arg in node.args]
    if node.op == "mul":
        return sum(degrees)
    return max(degrees, default=0) * (1 if node.op == "add" else 2)
