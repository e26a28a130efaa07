"""Reads a starting formula as a template with its constants and parts written in."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cocgp.errors import InputError
from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression, call, column, inputs_of, number, substituted
from cocgp.knowledge.reader import FIRST_PART, Part, Template

MOST_TRIALS = 20_000  # pairs of nodes; like terms can be paired in very many ways

# A piece of the template with only constants, or a part; and what stands for it in the start
Pairs = list[tuple[Expression, Expression]]


class Filling(NamedTuple):
    values: tuple[float, ...]  # of the template's constants
    parts: tuple[Expression, ...]  # each of its own arguments


def filling(template: Template, start: Template) -> Filling:
    """Terms and factors may come in any order. A constant that is left as a name begins at 1."""
    written = substituted(
        start.expression, {-1 - k: number(1) for k in range(len(start.constants))}
    )
    for pairs in _Matcher().pairs(template.expression, written):
        values = _values(len(template.constants), pairs)
        stands_for = {int(piece.value): own for piece, own in pairs if _is_part(piece)}
        parts = [
            _of_arguments(stands_for[FIRST_PART + place], part)
            for place, part in enumerate(template.parts)
        ]
        if all(parts):
            return Filling(values, (*filter(None, parts),))
    raise InputError(
        "start: with a template, it must be the template with numbers for its constants "
        "and formulas for its parts"
    )


class _Matcher:
    _trials = 0

    def pairs(self, piece: Expression, own: Expression) -> Iterator[Pairs]:
        self._trials += 1
        if self._trials > MOST_TRIALS:
            return
        if _is_part(piece) or (_is_constant(piece) and own.op == "number" and inputs_of(piece)):
            yield [(piece, own)]
        elif piece.op in ("add", "mul"):
            yield from self._operands(piece, own.args if own.op == piece.op else (own,))
        elif (piece.op, piece.value) == (own.op, own.value):
            yield from self._in_turn(piece.args, own.args)
        elif piece.op == "pow":
            yield from self._in_turn(piece.args, (own, number(1)))

    def _operands(self, piece: Expression, given: tuple[Expression, ...]) -> Iterator[Pairs]:
        """The numbers go to the constants, and whatever is left over goes to a part."""
        op, neutral = piece.op, number(piece.op == "mul")
        constants = [arg for arg in piece.args if _is_constant(arg)]
        others = sorted((arg for arg in piece.args if not _is_constant(arg)), key=_is_part)
        value = next((arg for arg in given if arg.op == "number"), neutral)
        rest, pairs = [arg for arg in given if arg.op != "number"], []
        if any(map(inputs_of, constants)):
            pairs = [(call(op, neutral, *constants), value)]
        elif value != (fixed := next(iter(constants), neutral)):
            rest.append(
                number(value.value / fixed.value if op == "mul" else value.value - fixed.value)
            )
        for more in self._any_order(op, others, rest):
            yield pairs + more

    def _any_order(
        self, op: str, pieces: list[Expression], given: list[Expression]
    ) -> Iterator[Pairs]:
        if len(pieces) == 1:
            whole = call(op, *given) if given[1:] else next(iter(given), number(op == "mul"))
            yield from self.pairs(pieces[0], whole)
            return
        for place, own in enumerate(given if pieces else ()):
            for first in self.pairs(pieces[0], own):
                for rest in self._any_order(op, pieces[1:], given[:place] + given[place + 1 :]):
                    yield first + rest

    def _in_turn(
        self, pieces: tuple[Expression, ...], given: tuple[Expression, ...]
    ) -> Iterator[Pairs]:
        for first in self.pairs(pieces[0], given[0]) if pieces else ():
            yield from (first + rest for rest in self._in_turn(pieces[1:], given[1:]))
        if not pieces:
            yield []


def _is_part(piece: Expression) -> bool:
    return piece.op == "input" and piece.value >= FIRST_PART


def _is_constant(piece: Expression) -> bool:
    return max(inputs_of(piece), default=-1) < 0


def _values(count: int, pairs: Pairs) -> tuple[float, ...]:
    """Each pair is an equation, such as 1/(2·s²) = 0.02. Those with the fewest constants go first,
    and each is solved for one that is still free, as if it were a power of that."""
    values: dict[int, float] = {}

    def at(piece: Expression, free: int, value: float) -> float:
        numbers = {-1 - k: number(values.get(-1 - k, 1)) for k in range(count)}
        return evaluate(substituted(piece, numbers | {free: number(value)}), np.empty((1, 0)))[0]

    equations = [(piece, own.value) for piece, own in pairs if not _is_part(piece)]
    for piece, wanted in sorted(equations, key=lambda pair: len(inputs_of(pair[0]))):
        if free := [index for index in inputs_of(piece) if index not in values]:
            with np.errstate(all="ignore"):
                one, two = at(piece, free[-1], 1), at(piece, free[-1], 2)
                root = abs(wanted / one) ** (1 / np.log2(two / one))
                trials = np.nan_to_num([root, -root, 1 + (wanted - one) / (two - one)], nan=1)
                misses = [abs(at(piece, free[-1], trial) - wanted) for trial in trials]
            values[free[-1]] = float(trials[np.nan_to_num(misses, nan=np.inf).argmin()])
            values |= dict.fromkeys(free[:-1], 1.0)
    return tuple(values.get(-1 - k, 1.0) for k in range(count))


def _of_arguments(node: Expression, part: Part) -> Expression | None:
    """None if it reads a column other than through the part's arguments."""
    if node in part.args:
        return column(part.args.index(node))
    args = [_of_arguments(arg, part) for arg in node.args]
    return node._replace(args=(*filter(None, args),)) if node.op != "input" and all(args) else None
