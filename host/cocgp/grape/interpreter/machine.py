"""The compiled interpreter."""

import numpy as np
from numpy.typing import NDArray

from cocgp.grape.interpreter.memory import (
    BOUND,
    CAPACITY,
    ITEMS,
    LENGTHS,
    NEXT_INDEX,
    OPEN_LOOPS,
    Machine,
    take_snapshot,
)
from cocgp.grape.interpreter.nodes import LIST, NO, OP, START, YES, A, B, C, Graph, Op, gene
from cocgp.grape.interpreter.traps import repeats_for_ever
from cocgp.selection.inline import inlined

RUNNING, RETURNED, OVERFLOWED = range(3)
NO_RESULT = -1
WATCH = 32  # steps for which a run suspected of being endless is watched


@inlined
def run(
    graph: Graph, machine: Machine, registers: int, limit: int, usual: int
) -> tuple[int, int, int]:
    """Gives the word of the node that returned (or NO_RESULT), the steps taken, and the trail.

    Past the `usual` steps, and at growing intervals, it single-steps to look for an endless loop.
    """
    machine[OPEN_LOOPS] = 0
    node, whole_trail = gene(graph[START], YES), 1 << 2 * START
    steps, pause, watch_until, landmark, lap = 0, usual, 0, 0, 0
    while True:
        pause = min(pause, limit)
        state, node, unused, trail = _execute(graph, machine, node, pause - steps)
        steps = pause - unused
        whole_trail |= trail
        if state == RETURNED:
            return graph[node], steps, whole_trail
        if state == OVERFLOWED or steps == limit:
            return NO_RESULT, steps, whole_trail

        if steps > watch_until:
            take_snapshot(machine, registers)
            landmark, lap, watch_until = node, 0, steps + WATCH
        else:
            lap |= trail
            if node == landmark and repeats_for_ever(graph, machine, registers, lap):
                return NO_RESULT, steps, whole_trail
        pause = steps + 1 if steps < watch_until else 4 * steps


@inlined
def _execute(graph: Graph, machine: Machine, node: int, steps: int) -> tuple[int, int, int, int]:
    """Gives the run's state, the node reached, the steps left and the trail."""
    genes = graph.view(np.uint8)
    trail = 0
    while steps:
        steps -= 1
        op = _gene(genes, node, OP)
        a, b = machine[_gene(genes, node, A)], machine[_gene(genes, node, B)]
        passed, assigns, value = True, False, 0

        if op == Op.ADD:
            assigns, value = True, a + b
        elif op == Op.SUB:
            assigns, value = True, a - b
        elif op == Op.MUL:
            assigns, value = True, a * b
        elif op == Op.DIV:
            if b:
                assigns, value = True, _floor_divide(a, b)
        elif op == Op.MOD:
            if b:
                assigns, value = True, a - b * _floor_divide(a, b)
        elif op == Op.MIN:
            assigns, value = True, min(a, b)
        elif op == Op.MAX:
            assigns, value = True, max(a, b)
        elif op == Op.ABS:
            assigns, value = True, abs(a)
        elif op == Op.COPY:
            assigns, value = True, a
        elif op == Op.EXCHANGE:
            assigns, value = True, a
            machine[_gene(genes, node, A)] = machine[_gene(genes, node, C)]
        elif op == Op.DIVMOD:
            if b:
                quotient = _floor_divide(a, b)
                assigns, value = True, a - b * quotient
                machine[_gene(genes, node, A)] = np.int32(quotient)
        elif op == Op.ADD_PRODUCT:
            assigns, value = True, machine[_gene(genes, node, C)] + a * b
        elif op == Op.EQUAL:
            passed = a == b
        elif op == Op.LESS:
            passed = a < b
        elif op == Op.GREATER:
            passed = a > b
        elif op == Op.DIVISIBLE:
            passed = b != 0 and a == b * _floor_divide(a, b)
        elif op == Op.EQUAL_AT:
            inside, at_a, at_b = _locate(machine, _gene(genes, node, LIST), a, b)
            passed = inside and machine[at_a] == machine[at_b]
        elif op == Op.LESS_AT:
            inside, at_a, at_b = _locate(machine, _gene(genes, node, LIST), a, b)
            passed = inside and machine[at_a] < machine[at_b]
        elif op == Op.GREATER_AT:
            inside, at_a, at_b = _locate(machine, _gene(genes, node, LIST), a, b)
            passed = inside and machine[at_a] > machine[at_b]
        elif op == Op.SWAP:
            inside, at_a, at_b = _locate(machine, _gene(genes, node, LIST), a, b)
            if inside:
                machine[at_a], machine[at_b] = machine[at_b], machine[at_a]
        elif op == Op.GET:
            assigns, at_a, _ = _locate(machine, _gene(genes, node, LIST), a, a)
            value = machine[at_a] if assigns else 0
        elif op == Op.SET:
            inside, at_a, _ = _locate(machine, _gene(genes, node, LIST), a, a)
            if inside:
                machine[at_a] = b
        elif op == Op.LENGTH:
            assigns, value = True, machine[LENGTHS + _gene(genes, node, LIST)]
        elif op == Op.CONTAINS:
            passed = _contains(machine, _gene(genes, node, LIST), a)
        elif op == Op.APPEND or op == Op.PREPEND:
            if not _insert(machine, _gene(genes, node, LIST), a, op == Op.PREPEND):
                return OVERFLOWED, node, steps, trail | 1 << 2 * node
        elif op == Op.COUNT or op == Op.EACH:
            if not machine[OPEN_LOOPS] >> node & 1:
                machine[OPEN_LOOPS] |= 1 << node
                machine[NEXT_INDEX + node], machine[BOUND + node] = 0, a
            index = machine[NEXT_INDEX + node]
            if op == Op.COUNT:
                passed, value = index < machine[BOUND + node], index + 1
            else:
                passed, at_index, _ = _locate(machine, _gene(genes, node, LIST), index, index)
                value = machine[at_index] if passed else 0
            assigns = passed
            if passed:
                machine[_gene(genes, node, B)], machine[NEXT_INDEX + node] = index, index + 1
            else:
                machine[OPEN_LOOPS] &= ~(1 << node)
        else:
            return RETURNED, node, steps, trail | 1 << 2 * node

        if assigns:
            machine[_gene(genes, node, C)] = np.int32(value)
        if passed:
            trail |= 1 << 2 * node
            node = _gene(genes, node, YES)
        else:
            trail |= 2 << 2 * node
            node = _gene(genes, node, NO)
    return RUNNING, node, steps, trail


@inlined
def _gene(genes: NDArray[np.uint8], node: int, field: int) -> int:
    """One byte load, where taking the gene from its word would need a shift and a mask."""
    return np.int64(genes[np.uint64(8 * node + field // 8)])  # type: ignore[return-value]


@inlined
def _floor_divide(a: int, b: int) -> int:
    """Exact for 32-bit operands, and without the branches of Python's integer division."""
    return int(np.floor(a / b))


@inlined
def _locate(machine: Machine, which: int, a: int, b: int) -> tuple[bool, np.uint64, np.uint64]:
    """Whether two indices are in a list, and their addresses; unsigned, which spares a check."""
    length, base = np.uint64(machine[LENGTHS + which]), ITEMS + which * CAPACITY
    inside = bool(max(np.uint64(a), np.uint64(b)) < length)
    return inside, np.uint64(base + a), np.uint64(base + b)


@inlined
def _contains(machine: Machine, which: int, value: int) -> bool:
    place = ITEMS + which * CAPACITY
    end = place + machine[LENGTHS + which]
    while place < end and machine[place] != value:
        place += 1
    return place < end


@inlined
def _insert(machine: Machine, which: int, value: int, in_front: bool) -> bool:
    base, length = ITEMS + which * CAPACITY, machine[LENGTHS + which]
    if length == CAPACITY:
        return False
    place = base + length
    while in_front and place > base:
        machine[place] = machine[place - 1]
        place -= 1
    machine[place], machine[LENGTHS + which] = value, length + 1
    return True
