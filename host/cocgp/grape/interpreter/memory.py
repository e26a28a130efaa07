"""The interpreter's memory: one array, so that its inner loop needs only one pointer."""

import numpy as np
from numpy.typing import NDArray

from cocgp.grape.interpreter.nodes import FIRST_LIST, WORDS
from cocgp.numerics.jit import leaf

Machine = NDArray[np.int64]

REGISTERS = 64
MAX_LISTS = 5
CAPACITY = 1024  # a list that outgrows this ends the run, as the step limit does

# The registers come first. Then, by address:
LENGTHS = REGISTERS
OPEN_LOOPS = LENGTHS + MAX_LISTS  # the set of loop nodes that are under way
NEXT_INDEX = OPEN_LOOPS + 1  # for each loop node
BOUND = NEXT_INDEX + WORDS
ITEMS = BOUND + WORDS  # list k starts at ITEMS + k × CAPACITY
SNAPSHOT = ITEMS + MAX_LISTS * CAPACITY  # an earlier copy of all the above


def new_machine() -> Machine:
    return np.zeros(2 * SNAPSHOT, np.int64)


@leaf
def take_snapshot(machine: Machine, registers: int) -> None:
    for register in range(registers):
        machine[SNAPSHOT + register] = machine[register]
    for which in range(MAX_LISTS):
        length = machine[SNAPSHOT + LENGTHS + which] = machine[LENGTHS + which]
        for index in range(length):
            address = ITEMS + which * CAPACITY + index
            machine[SNAPSHOT + address] = machine[address]


@leaf
def changes_since_snapshot(machine: Machine, registers: int) -> int:
    """The set of registers and lists that differ."""
    changed = 0
    for register in range(registers):
        changed |= (machine[SNAPSHOT + register] != machine[register]) << register
    for which in range(MAX_LISTS):
        length = machine[LENGTHS + which]
        changed |= (machine[SNAPSHOT + LENGTHS + which] != length) << FIRST_LIST + which
        for index in range(length):
            address = ITEMS + which * CAPACITY + index
            changed |= (machine[SNAPSHOT + address] != machine[address]) << FIRST_LIST + which
    return changed
