"""The expression tree that scores, predictions and exports all read."""

from collections.abc import Iterator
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
