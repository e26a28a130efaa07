"""A formula as a straight-line program in the core's fixed-point arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from cocgp.arrays import Floats
from cocgp.errors import InputError
from cocgp.formula.expression import Expression, number
from cocgp.numerics.fixed import Words, apply_rows, arithmetic
from cocgp_hdl.number import Format
from cocgp_hdl.opcodes import Opcode

BLOCK = 4096  # rows at a time, so that every node's values stay in the cache
MAX_MULTIPLIED_POWER = 16


class Input(NamedTuple):
    column: int


class Constant(NamedTuple):
    word: int


class Operation(NamedTuple):
    """`a` and `b` are places of earlier nodes; a unary function has its operand in both."""

    opcode: Opcode
    a: int
    b: int


Node = Input | Constant | Operation


@dataclass(frozen=True)
class Program:
    format: Format
    nodes: tuple[Node, ...]  # no two alike; the last is the result

    @property
    def columns(self) -> list[int]:
        """The inputs that the result depends on."""
        return sorted(node.column for node in self.nodes if isinstance(node, Input))

    def run(self, columns: Floats) -> tuple[Floats, bool]:
        """The results for an array of shape (inputs, rows), and whether any node saturated."""
        words, saturated = self.run_words(self.format.encode(columns))
        return self.format.decode(words), saturated

    def run_words(self, columns: Words) -> tuple[Words, bool]:
        """As `run`, on raw words."""
        q, rows = arithmetic(self.format), columns.shape[1]
        results, saturated = np.empty(rows, np.int64), False
        for start in range(0, rows, BLOCK):
            block = columns[:, start : start + BLOCK]
            values = np.empty((len(self.nodes), block.shape[1]), np.int64)
            for node, out in zip(self.nodes, values, strict=True):
                if isinstance(node, Operation):
                    apply_rows(q, int(node.opcode), values[node.a], values[node.b], out)
                else:
                    out[:] = block[node.column] if isinstance(node, Input) else node.word
            results[start : start + BLOCK] = values[-1]
            saturated |= bool(values.max() == q.highest or values.min() == q.lowest)
        return results, saturated


def lower(searched: Expression, format: Format) -> Program:
    """The program for an expression whose div and log are the core's protected ones.

    The core's own functions keep their operands and order, so a program that was searched in
    `format` gives the same words. Roots, real powers and abs go through exp and log of the base's
    magnitude, and tanh and sigmoid through exp.
    """
    lowering = _Lowering(format)
    lowering.place_of(searched)
    return Program(format, tuple(lowering.nodes))


class _Lowering:
    def __init__(self, format: Format) -> None:
        self.format = format
        self.nodes: list[Node] = []
        self._places: dict[tuple[type, Node], int] = {}
        # By identity: hashing a deeply shared graph would walk it as a tree.
        self._lowered: dict[int, int] = {}

    def place_of(self, expression: Expression) -> int:
        if id(expression) not in self._lowered:
            self._lowered[id(expression)] = self._lower(expression)
        return self._lowered[id(expression)]

    def _lower(self, expression: Expression) -> int:
        op, args, value = expression
        match op:
            case "input":
                return self._place(Input(int(value)))
            case "number":
                return self._number(value)
            case "add":
                return self._sum(args)
            case "mul":
                return self._product(args)
            case "sub" | "div" | "sin" | "cos" | "exp":
                return self._apply(Opcode[op.upper()], *map(self.place_of, args))
            case "log":
                return self._log(args[0])
            case "square":
                return self._power(args[0], 2)
            case "sqrt":
                return self._power(args[0], 0.5)
            case "pow" if args[1].op == "number":
                return self._power(args[0], args[1].value)
            case "pow":
                return self._real_power(args[0], self.place_of(args[1]))
            case "abs":
                return self._real_power(args[0], self._number(1))
            case "tanh":
                return self._tanh(self.place_of(args[0]))
            case "tan":
                x = self.place_of(args[0])
                return self._apply(
                    Opcode.DIV, self._apply(Opcode.SIN, x), self._apply(Opcode.COS, x)
                )
            case "sigmoid":
                growth = self._apply(Opcode.EXP, self.place_of(args[0]))
                return self._apply(
                    Opcode.DIV, growth, self._apply(Opcode.ADD, growth, self._number(1))
                )
        raise InputError(f"the fixed-point units have no {op}")

    def _sum(self, terms: Sequence[Expression]) -> int:
        first, *rest = sorted(terms, key=_is_negation)
        total = self.place_of(first)
        for term in rest:
            if _is_negation(term):
                total = self._apply(Opcode.SUB, total, self._product(term.args[1:]))
            else:
                total = self._apply(Opcode.ADD, total, self.place_of(term))
        return total

    def _product(self, factors: Sequence[Expression]) -> int:
        above, below = [], []
        for factor in factors:
            if factor.op == "pow" and factor.args[1].op == "number" and factor.args[1].value < 0:
                below.append(self._power(factor.args[0], -factor.args[1].value))
            else:
                above.append(self.place_of(factor))
        multiply = partial(self._apply, Opcode.MUL)
        numerator = reduce(multiply, above) if above else self._number(1)
        return self._apply(Opcode.DIV, numerator, reduce(multiply, below)) if below else numerator

    def _power(self, base: Expression, exponent: float) -> int:
        if exponent % 1 or abs(exponent) > MAX_MULTIPLIED_POWER:
            if exponent % 2 == 1:  # an odd power keeps its base's sign
                return self._apply(Opcode.MUL, self._power(base, exponent - 1), self.place_of(base))
            return self._real_power(base, self._number(exponent))
        if exponent < 0:
            return self._apply(Opcode.DIV, self._number(1), self._power(base, -exponent))
        if exponent <= 1:
            return self.place_of(base) if exponent else self._number(1)
        half = self._power(base, exponent // 2)
        square = self._apply(Opcode.MUL, half, half)
        return self._apply(Opcode.MUL, square, self.place_of(base)) if exponent % 2 else square

    def _real_power(self, base: Expression, exponent: int) -> int:
        power = self._apply(Opcode.EXP, self._apply(Opcode.MUL, self._log(base), exponent))
        # At zero the protected log makes that 1. So is 0/base, which is 0 anywhere else.
        at_zero = self._apply(Opcode.DIV, self._number(0), self.place_of(_unsigned(base)))
        return self._apply(Opcode.SUB, power, at_zero)

    def _log(self, operand: Expression) -> int:
        return self._apply(Opcode.LOG, self.place_of(_unsigned(operand)))

    def _tanh(self, x: int) -> int:
        one, growth = self._number(1), self._apply(Opcode.EXP, self._apply(Opcode.ADD, x, x))
        below, above = (self._apply(opcode, growth, one) for opcode in (Opcode.SUB, Opcode.ADD))
        return self._apply(Opcode.DIV, below, above)

    def _number(self, value: float) -> int:
        if not self.format.lowest <= value * self.format.one <= self.format.highest:
            raise InputError(f"the constant {value:.6g} is outside the range of {self.format}")
        return self._place(Constant(round(value * self.format.one)))

    def _apply(self, opcode: Opcode, *operands: int) -> int:
        return self._place(Operation(opcode, operands[0], operands[-1]))

    def _place(self, node: Node) -> int:
        place = self._places.setdefault((type(node), node), len(self.nodes))
        if place == len(self.nodes):
            self.nodes.append(node)
        return place


def _is_negation(expression: Expression) -> bool:
    return expression.op == "mul" and expression.args[0] == number(-1)


def _unsigned(expression: Expression) -> Expression:
    return expression.args[0] if expression.op == "abs" else expression
