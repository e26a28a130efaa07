"""The one description of a circuit: a graph of whole-number operations, each with its range.

Verilog, C and Amaranth are printed from it, and `evaluate` is their bit-exact model. No operation
wraps or saturates, as every node is as wide as its range needs.

| op | args | numbers | value |
|---|---|---|---|
| `input` | | column | the port's word |
| `constant` | | | `low` |
| `add`, `sub` | a, b | | a + b, a − b |
| `join` | a, b | | a + b, where b only fills zeros at the bottom of a |
| `shift` | a | k | a · 2^k, rounded down |
| `field` | a | bits, bias | the low bits of a, less the bias: 0 or half their span |
| `window` | a, k | bits | the low bits of a / 2^k |
| `multiple` | a, d | least, k | m · a · 2^k, rounded down, for m = least + d; see `multiple` |
| `rows` | a, d | least, k, count | the sum of a `multiple` for each two bits of d |
| `rom` | i | entries | the entry at i, counted from the least i |
| `rank` | a | thresholds | how many of them a reaches |
| `choose` | c, a, b | | a if c is 1, and b if it is 0 |
| `clamp` | a | | a, held within the node's range |
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

MAX_BITS = 62  # so that NumPy's and C's 64-bit integers hold every value


class Unbuildable(Exception):
    """This way of building the circuit fails, for the reason given. Another may not."""


@dataclass(frozen=True, eq=False)
class Node:
    op: str
    args: tuple["Node", ...]
    numbers: tuple[int, ...]
    low: int
    high: int

    def __post_init__(self) -> None:
        if self.bits > MAX_BITS:
            raise Unbuildable(f"a value would need more than {MAX_BITS} bits")

    @property
    def signed(self) -> bool:
        return self.low < 0

    @property
    def bits(self) -> int:
        return bits_for(self.low, self.high)

    @property
    def zeros(self) -> int:
        """How many of the lowest bits are always zero."""
        if self.op == "constant":
            return trailing_zeros(self.low)
        if self.op == "shift":
            return max(self.args[0].zeros + self.numbers[0], 0)
        return self.args[1].zeros if self.op == "join" else 0

    @cached_property
    def logic(self) -> "Node":
        """A node of `rows` as gates and adders. It stays whole for C, where it is a short loop."""
        (a, digits), (least, places, count) = self.args, self.numbers
        total = constant(0)
        for start in range(0, 2 * count, 2):
            total = add(total, multiple(a, field(shift(digits, -start), 2), least, places + start))
        return total


def bits_for(low: int, high: int) -> int:
    if low >= 0:
        return max(high.bit_length(), 1)
    return max(~low, high).bit_length() + 1


def trailing_zeros(value: int) -> int:
    return (value & -value).bit_length() - 1 if value else MAX_BITS


def shifted(value: Any, places: int) -> Any:
    return value << places if places >= 0 else value >> -places


def constant(value: int) -> Node:
    return Node("constant", (), (), value, value)


def _node(op: str, args: Sequence[Node], numbers: Iterable[int], low: int, high: int) -> Node:
    return constant(low) if low == high else Node(op, tuple(args), tuple(numbers), low, high)


def port(column: int, low: int, high: int) -> Node:
    """An input with as few bits as hold `low` to `high`, and clamped to them."""
    bits = bits_for(low, high)
    least = -(1 << bits - 1) if low < 0 else 0
    pins = Node("input", (), (column,), least, least + (1 << bits) - 1)
    return Node("clamp", (pins,), (), low, high)


def narrowed(a: Node, low: int, high: int) -> Node:
    """`a`, for a caller who has proved that it stays within a smaller range."""
    if a.op in ("add", "sub", "join", "multiple", "rows"):
        return _node(a.op, a.args, a.numbers, max(a.low, low), min(a.high, high))
    return a


def add(a: Node, b: Node) -> Node:
    if a.zeros < b.zeros:
        a, b = b, a
    if a.low == a.high == 0:
        return b
    op = "join" if not b.signed and b.bits <= a.zeros else "add"
    return _node(op, (a, b), (), a.low + b.low, a.high + b.high)


def sub(a: Node, b: Node) -> Node:
    if b.op == "constant":
        return add(a, constant(-b.low))
    return _node("sub", (a, b), (), a.low - b.high, a.high - b.low)


def shift(a: Node, places: int) -> Node:
    if a.op == "shift" and (a.numbers[0] > 0 or places < 0):
        return shift(a.args[0], a.numbers[0] + places)
    low, high = shifted(a.low, places), shifted(a.high, places)
    return _node("shift", (a,), (places,), low, high) if places else a


def field(a: Node, bits: int, centred: bool = False) -> Node:
    span = 1 << bits
    bias = span // 2 if centred else 0
    low, high = (a.low % span, a.high % span) if a.low >> bits == a.high >> bits else (0, span - 1)
    if (low - bias, high - bias) == (a.low, a.high):
        return a
    return _node("field", (a,), (bits, bias), low - bias, high - bias)


def window(a: Node, places: Node, bits: int) -> Node:
    return _node("window", (a, places), (bits,), 0, (1 << bits) - 1)


def multiple(a: Node, digit: Node, least: int, places: int) -> Node:
    """One row of a multiplier, for a factor from −2 to 2.

    A negative factor inverts the bits and leaves out the carry, so each bit is one LUT4. The row
    falls short by at most 1.
    """
    ends = [
        _multiple(end, least + d, places)
        for end in (a.low, a.high)
        for d in range(digit.low, digit.high + 1)
    ]
    return _node("multiple", (a, digit), (least, places), min(ends), max(ends))


def rows(a: Node, digits: Node, least: int, places: int, count: int) -> Node:
    logic = Node("rows", (a, digits), (least, places, count), 0, 0).logic
    if count < 2:
        return logic
    return _node("rows", (a, digits), (least, places, count), logic.low, logic.high)


def _multiple(a: Any, factor: Any, places: int) -> Any:
    return ((factor * a << max(places, 0)) - (factor < 0)) >> max(-places, 0)


def rom(index: Node, entries: Sequence[int]) -> Node:
    assert len(entries) == index.high - index.low + 1
    return _node("rom", (index,), entries, min(entries), max(entries))


def rank(a: Node, thresholds: Sequence[int]) -> Node:
    """The thresholds rise, and lie above the least value of `a` and within its range."""
    if not thresholds:
        return constant(0)
    unread = min(*map(trailing_zeros, thresholds), a.bits - 1)
    thresholds = [threshold >> unread for threshold in thresholds]
    return Node("rank", (shift(a, -unread),), tuple(thresholds), 0, len(thresholds))


def reaches(a: Node, threshold: int) -> Node:
    return (
        rank(a, [threshold]) if a.low < threshold <= a.high else constant(int(a.low >= threshold))
    )


def choose(condition: Node, a: Node, b: Node, low: int, high: int) -> Node:
    """The caller knows the range better, as the condition depends on the operands."""
    if condition.op == "constant":
        return a if condition.low else b
    return _node("choose", (condition, a, b), (), low, high)


def clamp(a: Node, low: int, high: int) -> Node:
    if low <= a.low and a.high <= high:
        return a
    return _node("clamp", (a,), (), min(max(a.low, low), high), max(min(a.high, high), low))


def plus(a: Node, value: int) -> Node:
    """a + value, which is free if a table or a constant within the sum can take it."""
    return (_absorbed(a, value) or add(a, constant(value))) if value else a


def _absorbed(a: Node, value: int) -> Node | None:
    moved = {"low": a.low + value, "high": a.high + value}
    if a.op == "constant":
        return constant(a.low + value)
    if a.op == "rom":
        return rom(a.args[0], [entry + value for entry in a.numbers])
    if a.op == "shift":
        places = a.numbers[0]
        if inner := _absorbed(a.args[0], shifted(value, -places)):
            return add(shift(inner, places), constant(value % (1 << max(places, 0))))
    if a.op in ("add", "sub", "join"):
        for side in sorted((1, 0), key=lambda side: a.args[side].op not in ("constant", "rom")):
            if inner := _absorbed(a.args[side], -value if side and a.op == "sub" else value):
                operands = (a.args[0], inner) if side else (inner, a.args[1])
                return narrowed((sub if a.op == "sub" else add)(*operands), **moved)
    return None


def ordered(result: Node, given: Iterable[Node] = ()) -> list[Node]:
    """The nodes behind `result`, operands first, without `given` and what only they read."""
    seen, nodes, stack = set(given), [], [(result, False)]
    while stack:
        node, ready = stack.pop()
        if ready:
            nodes.append(node)
        elif node not in seen:
            seen.add(node)
            stack += [(node, True), *((arg, False) for arg in reversed(node.args))]
    return nodes


def rebuilt(result: Node, substitutes: Mapping[Node, Node]) -> Node:
    """The same circuit with some nodes replaced, and with equal nodes built once."""
    distinct: dict[tuple, Node] = {}
    kept = dict(substitutes)
    for node in ordered(result, substitutes):
        args = tuple(kept[arg] for arg in node.args)
        key = node.op, args, node.numbers, node.low, node.high
        kept[node] = distinct.setdefault(key, replace(node, args=args))
    return kept[result]


def as_logic(result: Node) -> Node:
    """The same circuit, with every node of `rows` written out."""
    written: dict[Node, Node] = {}
    for node in ordered(result):
        copy = replace(node, args=tuple(written[arg] for arg in node.args))
        written[node] = narrowed(copy.logic, node.low, node.high) if node.op == "rows" else copy
    return rebuilt(written[result], {})


def evaluate(result: Node, given: Mapping[Node, Any]) -> Any:
    """The result's words, from arrays of the words of the `given` nodes, which broadcast."""
    nodes, values = ordered(result, given), dict(given)
    last_reader = {arg: node for node in nodes for arg in node.args}
    for node in nodes:
        values[node] = _compute(node, *(values[arg] for arg in node.args))
        for arg in set(node.args):
            if last_reader[arg] is node:
                del values[arg]  # its memory is reused while it is still in the cache
    return values[result]


def _compute(node: Node, a: Any = None, b: Any = None, c: Any = None) -> Any:
    numbers = node.numbers
    match node.op:
        case "constant":
            return np.int64(node.low)
        case "add" | "join":
            return a + b
        case "sub":
            return a - b
        case "shift":
            return shifted(a, numbers[0])
        case "field":
            return (a & (1 << numbers[0]) - 1) - numbers[1]
        case "window":
            return a >> b & (1 << numbers[0]) - 1
        case "multiple":
            return _multiple(a, b + numbers[0], numbers[1])
        case "rows":
            least, places, count = numbers
            return sum(
                _multiple(a, (b >> k & 3) + least, places + k) for k in range(0, 2 * count, 2)
            )
        case "rom":
            return np.array(numbers)[a - node.args[0].low]
        case "rank" if len(numbers) == 1:
            return (a >= numbers[0]).astype(np.int64)
        case "rank":
            return np.searchsorted(numbers, a, side="right")
        case "choose":
            return c + a * (b - c)
        case "clamp":
            return np.clip(a, node.low, node.high)
    raise ValueError(f"{node.op} has no value of its own")
