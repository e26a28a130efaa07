"""Proves that a child behaves as its parent does, which saves running it."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from cocgp.grape.interpreter.nodes import (
    EXITS,
    FIRST_LIST,
    NO,
    OP,
    START,
    USED_GENES,
    YES,
    A,
    B,
    Graph,
    gene,
    nodes_on,
    reads,
    with_gene,
    writes,
)
from cocgp.numerics.jit import leaf
from cocgp.selection.inline import inlined

REWIRED = -1


def find_twins(registers: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each register, the first one that starts with the same value in every example."""
    return (registers[:, :, None] == registers[:, None, :]).all(axis=0).argmax(axis=0)


@inlined
def altered_nodes(graph: Graph, parent: Graph, trail: int) -> int:
    """The nodes on a parent's trail that compute something else in the child, or REWIRED if an
    exit on the trail leads somewhere else. Nothing off the trail can matter."""
    altered, waiting = 0, nodes_on(trail)
    while waiting:
        bit = trailing_zeros(waiting) & 63
        waiting &= waiting - 1
        word = parent[bit >> 1]
        difference = graph[bit >> 1] ^ word
        if difference:
            exits = (trail >> bit & 1) * 255 << YES | (trail >> bit + 1 & 1) * 255 << NO
            if difference & exits and (EXITS[gene(word, OP)] or bit == 2 * START):
                return REWIRED
            altered |= (difference & USED_GENES[gene(word, OP)] != 0) << bit
    return altered


@leaf
def is_harmless(
    graph: Graph, parent: Graph, trail: int, altered: int, twins: NDArray[np.int64]
) -> bool:
    """Whether each altered node only writes what no test or result needs, as it did before, or
    only reads an unwritten register in place of its twin."""
    on_trail = nodes_on(trail) & ~(1 << 2 * START)
    needed, known, written = 0, -1, 0
    while known != needed:
        known, waiting = needed, on_trail
        while waiting:
            node = trailing_zeros(waiting) >> 1 & 31
            waiting &= waiting - 1
            written |= writes(parent[node]) | writes(graph[node])
            if not _is_idle(parent[node], needed):
                needed |= reads(parent[node])

    while altered:
        node = trailing_zeros(altered) >> 1 & 31
        altered &= altered - 1
        old, new = parent[node], graph[node]
        if not (_is_idle(old, needed) and _is_idle(new, needed)):
            for field in (A, B):
                was, now = gene(old, field), gene(new, field)
                if twins[was] == twins[now] and not written & (1 << was | 1 << now):
                    new = with_gene(new, field, was)
            if (old ^ new) & USED_GENES[gene(old, OP)]:
                return False
    return True


@inlined
def _is_idle(word: int, needed: int) -> bool:
    """Writing to a list is never idle, since a list that overflows ends the run."""
    return EXITS[gene(word, OP)] == 1 and not writes(word) & (needed | -1 << FIRST_LIST)
