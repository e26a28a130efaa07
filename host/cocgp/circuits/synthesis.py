"""Builds the netlist for a budget, part by part, keeping a bound on the error as it goes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.circuits import netlist as net
from cocgp.circuits import words
from cocgp.circuits.area import area
from cocgp.circuits.budget import Budget
from cocgp.circuits.inputs import Port
from cocgp.circuits.netlist import Node, Unbuildable
from cocgp.circuits.parts import LOG, Column, Curve, Operation, Part, Step, Sum, is_class, values
from cocgp.circuits.pipeline import Pipeline
from cocgp.circuits.segments import Band
from cocgp.circuits.tables import tabulate
from cocgp.circuits.words import Word
from cocgp.formula.expression import Expression
from cocgp.formula.intervals import overshoot

FAR_FROM_ZERO = 64  # spans; such a value's port counts from near its least, and not from zero
MOST_LISTED = 1 << 17  # words whose limits are worked out once, for all of a table's trials
OVERSHOOT_SHARE = 0.01  # of a table's error is kept for what its function does between two words
STEP_POINTS = 1 << 16  # on which a step's thresholds are looked for
MOST_THRESHOLDS = 64


@dataclass(frozen=True)
class Circuit:
    """A netlist, and what the words at its ports stand for."""

    result: Node
    inputs: Mapping[int, Port]  # by column
    output: Port
    bound: float  # on the error from the formula; infinite if none is proved

    @classmethod
    def of(cls, result: Word, inputs: Mapping[int, Word], bound: float) -> "Circuit":
        """The result's offset is a whole number of steps."""
        low, high = result.ends
        offset = result.offset
        shift = result.offset + result.step * result.node.low if _is_far(low, high) else 0.0
        node = net.rebuilt(net.plus(result.node, round((offset - shift) / result.step)), {})
        ports = {column: _port(word) for column, word in sorted(inputs.items())}
        return cls(node, ports, _port(Word(node, result.step, shift)), bound)

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline.of(self.result)

    @cached_property
    def area(self) -> int:
        return area(self.pipeline)

    def run(self, inputs: Mapping[int, Any]) -> Indices:
        """The result's words, for arrays of each column's words, which broadcast."""
        given = {n: inputs[n.numbers[0]] for n in net.ordered(self.result) if n.op == "input"}
        shape = np.broadcast_shapes(*map(np.shape, inputs.values()))
        return np.broadcast_to(net.evaluate(self.result, given), shape)


def _port(word: Word) -> Port:
    node = word.node
    return Port(node.bits, node.signed, word.offset, word.step, node.low, node.high)


def _is_far(low: float, high: float) -> bool:
    return max(low, -high) > FAR_FROM_ZERO * (high - low) > 0


def synthesise(budget: Budget, bounded: bool) -> Circuit:
    """If not `bounded`, the caller will try every input, and no time goes into proving a bound."""
    builder = _Builder(budget, bounded and not budget.clamped)
    root = budget.root
    if root.args and is_class(root.args[0]):
        result = builder.word(root.args[0], None)
    else:
        result = builder.sum(root, 1.0, budget.errors[root], anchored=True)
    return Circuit.of(result, builder.inputs, result.error if builder.bounded else math.inf)


def synthesise_table(column: int, low: int, lows: Floats, highs: Floats) -> Circuit:
    """For one column of whole numbers, given the limits of the result at each, from `low` up."""
    word = Word(net.port(column, low, low + len(lows) - 1), 1.0)
    table = tabulate(word.node, Band.listed(low, lows, highs), 1.0)
    return Circuit.of(Word(table.node, table.step), {column: word}, math.inf)


class _Builder:
    """A part's `unit` is a wish: that times a power of two, as a step, saves a multiplier."""

    def __init__(self, budget: Budget, bounded: bool) -> None:
        self._budget, self.bounded = budget, bounded
        self.inputs: dict[int, Word] = {}
        self._words: dict[Part, Word] = {}

    def word(self, part: Part, unit: float | None) -> Word:
        if part not in self._words:
            word = self._build(part, unit, self._budget.errors[part])
            if part in self._budget.clamped:
                low, high = map(word.nearest, self._budget.ranges[part])
                word = word._replace(node=net.clamp(word.node, low, high))
            self._words[part] = word
        return self._words[part]

    def _build(self, part: Part, unit: float | None, error: float) -> Word:
        match part:
            case Column():
                return self._column(part, error)
            case Sum():
                return self.sum(part, unit, error)
            case Curve():
                return self._curve(part, unit or 1.0, error)
            case Step():
                return self._step(part)
            case Operation(op="mul"):
                first, second = sorted(part.args, key=_takes_any_unit)
                a = self.word(first, None)
                return words.product(a, self.word(second, unit and unit / a.step), error)
            case Operation(op="log"):
                return self._logarithm(self.word(part.args[0], None), unit, error)
            case Operation(op="sqrt"):
                return words.square_root(self.word(part.args[0], None), error, unit or 1.0)
        assert isinstance(part, Operation)
        if is_class(part):
            return words.first_greatest(self._alike(part.args, None, error / 2))
        operands = self._alike(part.args, unit, error)
        return words.magnitude(*operands) if part.op == "abs" else words.extreme(part.op, *operands)

    def _alike(self, parts: Sequence[Part], unit: float | None, error: float) -> list[Word]:
        """Words that can be compared: with no offsets, on steps that differ by powers of two."""
        found = {}
        for part in sorted(parts, key=_takes_any_unit):
            word = self.word(part, unit)
            unit = unit or word.step
            word = words.weighted_sum([(1.0, word)], 0.0, error, unit, anchored=True)
            found[part] = words.rounded(word, 0)
        return [found[part] for part in parts]

    def _column(self, part: Column, error: float) -> Word:
        low, high, whole = self._budget.spans[part.index]
        step = 1.0 if whole else words.step_within(1.0, min(2 * error, high - low))
        shift = math.floor(low / step) * step if not whole and _is_far(low, high) else 0.0
        node = net.port(part.index, round((low - shift) / step), round((high - shift) / step))
        self.inputs[part.index] = Word(node, step, shift, 0.0 if whole else step / 2)
        return self.inputs[part.index]

    def sum(self, part: Sum, unit: float | None, error: float, anchored: bool = False) -> Word:
        def order(term: tuple[float, Part]) -> tuple[bool, float]:
            return _takes_any_unit(term[1]), -abs(term[0]) * self._budget.width(term[1])

        terms = []
        for weight, arg in sorted(zip(part.weights, part.args, strict=True), key=order):
            terms.append((weight, word := self.word(arg, unit and unit / abs(weight))))
            unit = unit or abs(weight) * word.step
        if not terms and not anchored:
            return Word(
                net.constant(0), words.step_within(unit or 1.0, error or 1.0), part.constant
            )
        return words.weighted_sum(terms, part.constant, error, unit or 1.0, anchored)

    def _curve(self, part: Curve, unit: float, error: float) -> Word:
        source = part.args[0]
        low, high = self._budget.ranges[source]
        # A range just short of a power of two leaves no table half empty.
        argument = self.word(
            source, (high - low) * 1.02 or None if _takes_any_unit(source) else None
        )
        return self._table(part.function, argument, (low, high), unit, error)

    def _logarithm(self, argument: Word, unit: float | None, error: float) -> Word:
        """The place of the leading one, plus a table of the bits that follow it."""
        argument = words.rounded(argument, argument.error / 8)
        least = argument.ends[0] - argument.error
        if not least > 0:
            raise Unbuildable("the argument of a logarithm in it reaches zero")
        inherited, node = math.log1p(argument.error / least), argument.node
        if not inherited < error:
            raise Unbuildable("a logarithm in it is too steep for the rounding of its argument")
        places = range(node.low.bit_length() - 1, node.bits)
        kept = min(places[-1], math.ceil(math.log2(4 / error)))
        exponent = net.rank(node, [1 << place for place in places[1:]])
        mantissa = net.window(net.shift(node, kept - places[0]), exponent, kept)
        lost = 2.0 ** -(kept + 1) * (kept < places[-1])
        spare = (error - inherited) * (1 if unit is None else 0.8)
        fraction = self._table(
            LOG, Word(mantissa, 2.0**-kept, 1 + lost, lost), (1, 2), unit or math.log(2), spare
        )
        if unit is None:
            whole = Word(exponent, math.log(2), math.log(argument.step * 2 ** places[0]))
        else:
            step = words.step_within(unit, 0.38 * (error - inherited))
            entries = [round(math.log(argument.step * 2**place) / step) for place in places]
            whole = Word(net.rom(exponent, entries), step, 0.0, step / 2)
        total = words.weighted_sum(
            [(1, fraction), (1, whole)], 0, error - inherited, fraction.step, False
        )
        return total._replace(error=total.error + inherited)

    def _table(
        self,
        function: Expression,
        argument: Word,
        ends: tuple[float, float],
        unit: float,
        error: float,
    ) -> Word:
        low, high = ends
        kept_back = OVERSHOOT_SHARE * error * self.bounded

        def at(words: Indices, side: int) -> Floats:
            points = argument.offset + argument.step * words + side * argument.error
            found = values(function, [points]) + np.zeros(len(points))
            if (outside := ~np.isfinite(found)).any():
                found[outside] = values(function, [points[outside].clip(low, high)])
            return np.where(np.isfinite(found), found, np.nan)

        def limits(first: Indices, last: Indices) -> tuple[Floats, Floats]:
            left = at(first, -1)
            right = left if first is last and not argument.error else at(last, 1)
            lows, highs = (
                np.fmax(left, right) - error + kept_back,
                np.fmin(left, right) + error - kept_back,
            )
            return np.nan_to_num(lows, nan=-np.inf), np.nan_to_num(highs, nan=np.inf)

        node = argument.node
        band, listed = Band(node.low, node.high, limits), node.high - node.low < MOST_LISTED
        if listed:
            every = np.arange(node.low, node.high + 1)
            band = Band.listed(node.low, *limits(every, every))
        table = tabulate(node, band, unit)
        if self.bounded:
            width = argument.step * (0 if listed else table.longest_cell - 1) + 2 * argument.error
            first, last = argument.ends
            reach = first - argument.error, last + argument.error
            self.bounded = not width or overshoot(function, *reach, width) <= kept_back
        return Word(table.node, table.step, 0.0, error - table.slack)

    def _step(self, part: Step) -> Word:
        argument = self.word(part.args[0], None)
        node = argument.node

        def is_on(words: Any) -> Any:
            return values(part.function, [argument.offset + argument.step * words]) > 0

        points = np.unique(np.linspace(node.low, node.high, STEP_POINTS).astype(np.int64))
        states = is_on(points)
        changes = np.flatnonzero(np.diff(states))
        if len(changes) > MOST_THRESHOLDS:
            raise Unbuildable(f"a step in it switches more than {MOST_THRESHOLDS} times")
        before, after = points[changes], points[changes + 1]
        while (after - before > 1).any():
            middle = (before + after) // 2
            same = is_on(middle) == states[changes]
            before, after = np.where(same, middle, before), np.where(same, after, middle)
        # Near a threshold, any rounding of a computed argument flips the result.
        self.bounded &= isinstance(part.args[0], Column) and (
            len(points) > node.high - node.low or not overshoot(part.function, *argument.ends, 1.0)
        )
        entries = [int(states[0]) ^ place % 2 for place in range(len(changes) + 1)]
        return Word(net.rom(net.rank(node, after.tolist()), entries), 1.0)


def _takes_any_unit(part: Part) -> bool:
    """Whether the part can be built on any step at no extra cost."""
    if isinstance(part, Operation) and part.op == "mul":
        return part.args[0] != part.args[1] and any(map(_takes_any_unit, part.args))
    return isinstance(part, Curve) or (
        isinstance(part, Sum) and all(map(_takes_any_unit, part.args))
    )
