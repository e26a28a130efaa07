"""Proves that a run is endless, which saves running it to the step limit."""

from numba.cpython.unsafe.numbers import trailing_zeros

from cocgp.grape.interpreter.memory import Machine, changes_since_snapshot
from cocgp.grape.interpreter.nodes import EXITS, OP, Graph, gene, is_loop, nodes_on, reads, writes
from cocgp.numerics.jit import leaf


@leaf
def repeats_for_ever(graph: Graph, machine: Machine, registers: int, lap: int) -> bool:
    """Whether a run that followed the trail `lap` from the snapshot's node back to it must do so
    again and again. It must, unless a test reads something that the lap has left different, or
    that something different feeds."""
    unsteady = changes_since_snapshot(machine, registers)
    known = -1
    while known != unsteady:
        known, waiting = unsteady, nodes_on(lap)
        while waiting:
            word = graph[trailing_zeros(waiting) >> 1 & 31]
            waiting &= waiting - 1
            if reads(word) & unsteady or is_loop(gene(word, OP)):
                if EXITS[gene(word, OP)] == 2:
                    return False
                unsteady |= writes(word)
    return True
