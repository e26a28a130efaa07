"""Equations 3 to 5, as an error: 1 − fitness."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cocgp.arrays import Floats
from cocgp.grape.examples import Example
from cocgp.grape.interpreter.dataset import DataSet
from cocgp.grape.interpreter.machine import NO_RESULT, WATCH, run
from cocgp.grape.interpreter.memory import CAPACITY, ITEMS, LENGTHS, Machine, new_machine
from cocgp.grape.interpreter.nodes import LIST, OP, A, Graph, Op, gene
from cocgp.numerics.jit import leaf
from cocgp.selection.inline import inlined

UNFINISHED = 0
BUCKETS = 256
HALVINGS = 0.5 ** np.arange(CAPACITY + 1)


class Cases(NamedTuple):
    """Examples as arrays, a row each."""

    registers: NDArray[np.int64]
    items: NDArray[np.int32]  # by list, then position
    lengths: NDArray[np.int64]
    limits: NDArray[np.int64]  # on steps
    answers: NDArray[np.int64]  # the output, or its length
    wanted: NDArray[np.int32]  # the output's items
    # Positions in `wanted`, chained by the item's low byte: BUCKETS heads, then the links.
    chains: NDArray[np.int16]

    @classmethod
    def of(cls, examples: Sequence[Example], data: DataSet, limits: Sequence[int]) -> "Cases":
        lists = [[each.inputs[at] for at in data.list_inputs] + [()] for each in examples]
        lengths = np.array([[np.size(items) for items in row] for row in lists])
        width = max(np.size(each.output) for each in examples)
        cases = cls(
            np.array(
                [[source.read(each.inputs) for source in data.registers] for each in examples]
            ),
            np.zeros((*lengths.shape, lengths.max()), np.int32),
            lengths,
            np.array(limits, np.int64),
            np.zeros(len(examples), np.int64),
            np.zeros((len(examples), width), np.int32),
            np.full((len(examples), BUCKETS + width), -1, np.int16),
        )
        for row, (_, output) in enumerate(examples):
            for index, items in enumerate(lists[row]):
                cases.items[row, index, : lengths[row, index]] = items
            cases.answers[row] = len(output) if isinstance(output, tuple) else output
            for place, item in enumerate(output if isinstance(output, tuple) else ()):
                cases.wanted[row, place] = item
                cases.chains[row, BUCKETS + place] = cases.chains[row, item % BUCKETS]
                cases.chains[row, item % BUCKETS] = place
        return cases

    def take(self, rows: Sequence[int] | NDArray[np.int64]) -> "Cases":
        return Cases(*(array[np.asarray(rows, np.int64)] for array in self))  # type: ignore[arg-type]


@inlined
def number_error(given: int, correct: int) -> float:
    """One term of Equation 3."""
    miss = abs(correct - given)
    return miss / max(abs(correct) + miss, 1)


@inlined
def _list_error(machine: Machine, index: int, cases: Cases, row: int) -> float:
    """One term of Equation 5, extended to results that aren't a permutation of the correct list.

    A missing or surplus item earns nothing, and a foreign one up to half by Equation 3.
    """
    length, correct = machine[LENGTHS + index], cases.answers[row]
    lost = float(max(correct - length, 0))
    for place in range(length):
        item = machine[np.uint64(ITEMS + index * CAPACITY + place)]
        distance = CAPACITY
        slot = cases.chains[row, item & BUCKETS - 1]
        while slot >= 0:
            if cases.wanted[row, np.uint64(slot)] == item:
                distance = min(distance, abs(slot - place))
            slot = cases.chains[row, np.uint64(BUCKETS + slot)]
        if distance == CAPACITY and place < correct:
            lost += 0.5 + number_error(item, cases.wanted[row, place]) / 2
        else:
            lost += 1 - HALVINGS[np.uint64(distance)]
    return lost / max(length, correct, 1)


@leaf
def score(
    graph: Graph,
    cases: Cases,
    machine: Machine,
    strictness: float,
    bar: float,
    first: int,
    stop: int,
) -> tuple[float, int, int]:
    """The error over the rows from `first` to `stop`, the steps taken, and the trail followed.

    A wrong answer costs at least `strictness`, however near it is. The error is 1 as soon as a row
    gives no result, and below 0 when every row is right. Once it is sure to pass `bar`, a lower
    bound comes back in its place, with the trail UNFINISHED.
    """
    total, all_steps, whole_trail, usual = 0.0, 0, 0, WATCH
    for row in range(max(first, 0), stop):  # the max tells the compiler that no row is negative
        for register in range(cases.registers.shape[1]):
            machine[register] = cases.registers[row, register]
        for index in range(cases.lengths.shape[1]):
            machine[LENGTHS + index] = cases.lengths[row, index]
            for place in range(cases.lengths[row, index]):
                machine[np.uint64(ITEMS + index * CAPACITY + place)] = cases.items[
                    row, index, place
                ]

        word, steps, trail = run(graph, machine, cases.registers.shape[1], cases.limits[row], usual)
        usual = max(usual, 3 * steps)
        all_steps += steps
        whole_trail |= trail
        if word == NO_RESULT:
            return 1.0, all_steps, whole_trail
        if gene(word, OP) == Op.RETURN:
            error = number_error(machine[gene(word, A)], cases.answers[row])
        else:
            error = _list_error(machine, gene(word, LIST), cases, row)
        total += error + strictness * (1 - error) * (error > 0)
        if total > bar * (stop - first) and row < stop - 2:
            return total / (stop - first), all_steps, UNFINISHED
    return total / (stop - first) if total else -1 / all_steps, all_steps, whole_trail


@leaf
def _score_rows(
    graph: Graph,
    cases: Cases,
    machine: Machine,
    strictness: float,
    errors: Floats,
    until_wrong: bool,
) -> None:
    for row in range(len(errors)):
        errors[row] = max(score(graph, cases, machine, strictness, 1.0, row, row + 1)[0], 0.0)
        if until_wrong and errors[row]:
            break


def row_errors(
    graph: Graph, cases: Cases, strictness: float = 0.0, until_wrong: bool = False
) -> Floats:
    """Each example's error, from 0 for the right answer to 1."""
    errors = np.zeros(len(cases.limits))
    _score_rows(graph, cases, new_machine(), strictness, errors, until_wrong)
    return errors


def first_wrong(graph: Graph, cases: Cases) -> int | None:
    wrong = np.flatnonzero(row_errors(graph, cases, until_wrong=True))
    return int(wrong[0]) if len(wrong) else None
