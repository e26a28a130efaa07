"""The expression tree that scores, predictions and exports all read."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import NamedTuple


class Expression(NamedTuple):
    """A node and all below it. Operators have their plain mathematical meaning.

    | op | args | value |
    |---|---|---|
    | `input` | | the column's index |
    | `number` | | the number |
    | `add`, `mul` | two or more | |
    | any other name in `OPERATORS` | its arity | |
    | `unless_zero` | test, result | what stands for the result where the test is zero |
    | `argmax` | each class's score | (only as the root: the index of the first greatest) |
    | `clip` | one | the bound: the result is held within ± this |
    """

    op: str
    args: tuple["Expression", ...] = ()
    value: float = 0.0

    def walk(self) -> Iterator["Expression"]:
        """Every node, parents first."""
        yield self
        for arg in self.args:
            yield from arg.walk()


def number(value: float) -> Expression:
    return Expression("number", (), float(value))


def column(index: int) -> Expression:
    return Expression("input", (), index)


def call(op: str, *args: Expression) -> Expression:
    return Expression(op, args)


def replaced(expression: Expression, parts: Mapping[int, Expression]) -> Expression:
    """With other parts for some nodes, which are given by their places in `walk`."""
    places = count()

    def rebuilt(node: Expression) -> Expression:
        place = next(places)
        return parts.get(place, node._replace(args=tuple(map(rebuilt, node.args))))

    return rebuilt(expression)


def substituted(node: Expression, inputs: Mapping[int, Expression]) -> Expression:
    """With a formula in place of each of some inputs."""
    if node.op == "input":
        return inputs.get(int(node.value), node)
    return node._replace(args=tuple(substituted(arg, inputs) for arg in node.args))


def inputs_of(expression: Expression) -> list[int]:
    return sorted({int(node.value) for node in expression.walk() if node.op == "input"})
