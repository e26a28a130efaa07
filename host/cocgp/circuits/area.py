"""Estimates a netlist's area on an ECP5, as Yosys's `synth_ecp5` maps it.

The area is the number of LUT4s or of flip-flops, whichever is greater, since a slice holds as many
of each. An adder's bit counts as a LUT4.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from cocgp.circuits.netlist import Node, bits_for, ordered, shifted
from cocgp.circuits.pipeline import Pipeline, clamped_sides

LUT_ENTRIES = 16
CODE_BYTES = {"constant": 0, "shift": 2, "rom": 8, "multiple": 14, "rows": 36, "rank": 30}


def area(pipeline: Pipeline) -> int:
    return round(max(luts(pipeline.result), flip_flops(pipeline)))


def luts(result: Node, given: Iterable[Node] = ()) -> float:
    """The logic behind `result`, without that behind the `given` nodes."""
    return sum(map(_luts, ordered(result, given)))


def code_bytes(result: Node, given: Iterable[Node] = ()) -> int:
    """Roughly, of the same logic as C for a Cortex-M0."""
    count = 0
    for node in ordered(result, given):
        count += CODE_BYTES.get(node.op, 4)
        if node.op == "rom" or (node.op == "rank" and len(node.numbers) > 1):
            bits = bits_for(min(node.numbers), max(node.numbers))
            count += len(node.numbers) * storage_bits(bits) // 8
    return count


def storage_bits(bits: int) -> int:
    return next(size for size in (8, 16, 32, 64) if bits <= size)


def _luts(node: Node) -> float:
    match node.op:
        case "add" | "sub":
            a, b = node.args
            free = b.zeros if node.op == "sub" else max(a.zeros, b.zeros)
            chain = max(node.bits - free, 0)
            return chain + chain % 2  # a carry cell holds two bits
        case "multiple":
            if node.args[1].op == "constant":
                return node.bits * (node.numbers[0] + node.args[1].low < 0)
            return node.bits - max(node.numbers[1] - 1, 0)
        case "rows":
            return luts(node.logic, node.args)
        case "choose":
            return node.bits
        case "field":
            return bool(node.numbers[1])
        case "rom":
            return _rom(node.numbers, node.args[0].low, node.bits)
        case "rank":
            return _rank(node)
        case "window":
            a, places = node.args
            reach = node.numbers[0] + places.high
            return sum(
                1.1 * min(node.bits + (1 << k) - 1, a.bits, reach) for k in range(places.bits)
            )
        case "clamp":
            return node.bits * (0, 0.3, 1.0)[clamped_sides(node)]
    return 0


@lru_cache(maxsize=256)
def _rom(entries: tuple[int, ...], first: int, bits: int) -> float:
    """A LUT for each distinct run of 16 bits that isn't constant, and some to choose among them."""
    padding = first % LUT_ENTRIES * (len(entries) > LUT_ENTRIES)
    padded = np.pad(entries, (padding, -(padding + len(entries)) % LUT_ENTRIES), mode="edge")
    planes = padded.reshape(-1, LUT_ENTRIES) >> np.arange(bits)[:, None, None] & 1
    runs = planes @ (1 << np.arange(LUT_ENTRIES))
    count = 0.0
    for plane in set(map(tuple, runs.tolist())):
        busy = len(set(plane) - {0, (1 << LUT_ENTRIES) - 1})
        if len(set(plane)) == 1:
            count += busy
        else:
            count += max(
                busy * (1.2 if len(plane) > 8 else 1),
                (busy + len(plane)) / 2 * (len(plane) <= 8),
                1,
            )
    return count


def _rank(node: Node) -> float:
    bits = node.args[0].bits
    if len(node.numbers) == 1:
        return -(-(bits - 1) // 3)
    return 0.8 * len(node.numbers) + 1.5 * bits


def flip_flops(pipeline: Pipeline) -> int:
    """Synthesis keeps one register for a bit, however it is wired on, and none for a constant."""
    sources: dict[Node, list[tuple[Node, int] | None]] = {}
    held: dict[tuple[Node, int], int] = defaultdict(int)

    def bit(node: Node, place: int) -> tuple[Node, int] | None:
        if place < 0 or (place >= node.bits and not node.signed):
            return None
        return sources[node][min(place, node.bits - 1)]

    def read(node: Node, stage: int) -> None:
        for source in filter(None, sources[node]):
            held[source] = max(held[source], stage - pipeline.stages[source[0]])

    for node in pipeline.nodes:
        places, args = range(node.bits), node.args
        if node.op == "shift":
            sources[node] = [bit(args[0], place - node.numbers[0]) for place in places]
        elif node.op == "field" or (node.op == "clamp" and not clamped_sides(node)):
            sources[node] = [bit(args[0], place) for place in places]
        elif node.op == "join":
            sources[node] = [bit(args[0], place) or bit(args[1], place) for place in places]
        else:
            sources[node] = [(node, p) if _varies(node, p) else None for p in places]
            for arg in args:
                read(arg, pipeline.stages[node])
    read(pipeline.result, pipeline.latency)
    return sum(held.values()) + pipeline.latency  # and one a stage for `valid_out`


def _varies(node: Node, place: int) -> bool:
    return shifted(node.low, -place) != shifted(node.high, -place)
