"""Sums, products, squares and roots, from adders and LUTs.

A hard multiplier's share of a chip is worth 500 LUTs, more than any product here costs.
"""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

from cocgp.circuits import netlist as net
from cocgp.circuits.netlist import Node

SQUARE_ROM_BITS = 5  # a table of squares this wide is smaller than their partial products


class Product(NamedTuple):
    """`node` less the true product lies between `least_error` and `most_error`."""

    node: Node
    least_error: float
    most_error: float


def total(terms: Iterable[tuple[int, Node]]) -> Node:
    """The sum of nodes with signs of ±1. The smallest go first, which keeps the adders short."""
    heap = [(max(-n.low, n.high), place, sign, n) for place, (sign, n) in enumerate(terms)]
    heapq.heapify(heap)
    while len(heap) > 1:
        (_, place, sign, a), (_, _, other, b) = heapq.heappop(heap), heapq.heappop(heap)
        if sign == other:
            node = net.add(a, b)
        else:
            sign, node = 1, net.sub(a, b) if sign > 0 else net.sub(b, a)
        heapq.heappush(heap, (max(-node.low, node.high), place, sign, node))
    if not heap:
        return net.constant(0)
    _, _, sign, node = heap[0]
    return node if sign > 0 else net.sub(net.constant(0), node)


def signed_digits(value: int) -> list[tuple[int, int]]:
    """The fewest pairs (±1, k) whose ±2^k add up to `value`."""
    digits, place = [], 0
    while value:
        if value % 2:
            digits.append((2 - value % 4, place))
            value -= digits[-1][0]
        value, place = value // 2, place + 1
    return digits


def truncation(a: Node, places: int) -> float:
    """The most that rounding a · 2^places down loses."""
    return 1 - 2.0 ** min(places + a.zeros, 0)


def product(a: Node, b: Node, places: int) -> Product:
    """a · b · 2^places, with no row computed below the result's last bit.

    Each row takes two bits of b as a digit from −2 to 1, or from −1 to 2. Adding a constant to b
    makes plain bits mean that, and is free where b comes from a table.
    """
    bits, least, common = _recoding(b.low, b.high)
    starts = range(0, bits, 2)
    leasts = [least + (start == bits - 1) for start in starts]  # a lone top bit has two values
    digits = net.plus(b, -common - sum(low << s for low, s in zip(leasts, starts, strict=True)))
    terms = [(1, net.rows(a, digits, least, places, bits // 2))]
    if bits % 2:
        terms.append(
            (1, net.multiple(a, net.shift(digits, 1 - bits), leasts[-1], places + bits - 1))
        )
    below, above = float(len(starts)), 0.0
    for sign, place in signed_digits(common):
        terms.append((sign, net.shift(a, places + place)))
        lost = truncation(a, places + place)
        below, above = below + lost * (sign > 0), above + lost * (sign < 0)
    return Product(_within(total(terms), a, b, places, below, above), -below, above)


def exact_product(a: Node, b: Node) -> Node:
    rows = [
        (-1 if b.signed and place == b.bits - 1 else 1, net.shift(_gated(a, b, place), place))
        for place in range(b.bits)
    ]
    return _within(total(rows), a, b, 0, 0, 0)


def square(a: Node) -> Node:
    if a.bits <= SQUARE_ROM_BITS:
        return net.rom(a, [value * value for value in range(a.low, a.high + 1)])
    half = a.bits // 2
    top, bottom = net.shift(a, -half), net.field(a, half)
    squares = net.add(net.shift(square(top), 2 * half), square(bottom))
    whole = net.add(squares, net.shift(exact_product(top, bottom), half + 1))
    return net.narrowed(whole, 0, max(a.low**2, a.high**2))


def square_root(a: Node) -> Node:
    """Rounded down, a bit at a time, as in long division. `a` is not negative."""
    root = remainder = net.constant(0)
    for place in reversed(range(0, a.bits, 2)):
        remainder = net.add(net.shift(remainder, 2), net.field(net.shift(a, -place), 2))
        rest = net.sub(remainder, net.add(net.shift(root, 2), net.constant(1)))
        fits = net.reaches(rest, 0)
        root = net.add(net.shift(root, 1), fits)
        remainder = net.choose(fits, rest, remainder, 0, min(2 * root.high, remainder.high))
    return root


def _gated(a: Node, b: Node, place: int) -> Node:
    return net.multiple(a, net.field(net.shift(b, -place), 1), 0, 0)


def _within(node: Node, a: Node, b: Node, places: int, below: float, above: float) -> Node:
    corners = [net.shifted(x * y, places) for x in (a.low, a.high) for y in (b.low, b.high)]
    return net.narrowed(
        node,
        min(corners) - int(below + 1) * bool(below),
        max(corners) + int(above + 1) * bool(above),
    )


def _recoding(low: int, high: int) -> tuple[int, int, int]:
    """The bits, the least digit and the constant that make the cheapest sum for this range."""
    options = []
    fewest = (high - low).bit_length()
    for bits in fewest, fewest + 1, fewest + 2:
        for least in -2, -1:
            start = sum(least + (place == bits - 1) << place for place in range(0, bits, 2))
            common = _simplest(high - start - (1 << bits) + 1, low - start)
            cost = 2 * -(-bits // 2) + len(signed_digits(common))  # a row is a LUT and an adder
            options.append((cost, bits, least, common))
    return min(options)[1:]


def _simplest(low: int, high: int) -> int:
    """The number in a range that ends in the most zeros."""
    if low <= 0 <= high:
        return 0
    places = ((low - 1) ^ high).bit_length() - 1
    return high >> places << places
