"""What `auto`'s programs are made of: a data set and functions worked out from the examples."""

from collections import Counter
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cocgp.grape.examples import Example
from cocgp.grape.genotype.lines import Lines
from cocgp.grape.interpreter.dataset import DataSet, Source, input_sources, kinds
from cocgp.grape.interpreter.nodes import EXITS, Op

LOOPS = 3  # loop k keeps its index in register 2k and its item in register 2k + 1
NUMBERS = {0: 12, 1: 12, 2: 7, 10: 3, 3: 2, -1: 2, 4: 1, 5: 1, 100: 1}  # with their weights
COMMON_VALUES = 3

# Weights. Each island takes the basic functions, and a random part of the others.
BASIC = {Op.ADD: 10, Op.SUB: 4, Op.MUL: 4, Op.COPY: 3, Op.LESS: 6, Op.EQUAL: 4}
OPTIONAL = {Op.DIV: 3, Op.MOD: 3, Op.MIN: 2, Op.MAX: 2, Op.ABS: 1, Op.EXCHANGE: 2, Op.DIVISIBLE: 3}
OPTIONAL |= {Op.DIVMOD: 2, Op.ADD_PRODUCT: 2}
OPTIONAL_WITH_LISTS = {Op.GET: 4, Op.LESS_AT: 3, Op.EQUAL_AT: 1, Op.CONTAINS: 2}
WITH_LIST_RESULT = {Op.SWAP: 2, Op.SET: 3, Op.PREPEND: 4}
IN_PLACE = {Op.SWAP: 16, Op.LESS_AT: 12}
PROGRESS = {Op.DIVMOD: 4, Op.DIV: 2, Op.MOD: 2, Op.SUB: 2, Op.ADD: 1}
SCRATCH_LIST = {Op.APPEND: 6, Op.LENGTH: 3, Op.CONTAINS: 4}

# A vocabulary is a table to draw from, with each value in a row as often as its weight asks.
# One array, unlike a tuple of them, is cheap to pass from kernel to kernel.
Vocabulary = NDArray[np.int64]
SLOTS = 256


class Row(IntEnum):
    STATEMENTS = 0
    TESTS = 1
    LOOP_FUNCTIONS = 2
    UPDATES = 3  # statements that can bring a `while` to its end
    RETURNS = 4
    VARIABLES = 5  # registers that statements may write
    ARGUMENTS = 6  # variables that start as an integer input
    INPUTS = 7
    CONSTANTS = 8
    ZERO = 9
    ONE = 10
    LISTS = 11
    LINE_LIMIT = 12
    ANCESTOR = 13  # not for drawing: the lines from which the first population descends, if any


class Roles(NamedTuple):
    """A data set, and its registers as `Vocabulary` draws them."""

    data: DataSet
    variables: list[int]
    inputs: list[int]
    numbers: list[int]
    returns_list: bool
    in_place: float  # the share of islands that edit an input list rather than build a new one


def assign_roles(examples: Sequence[Example]) -> Roles:
    sources = [Source("number", 0)] * 2 * LOOPS
    variables: list[int] = []
    inputs: list[int] = []
    numbers: list[int] = []

    def add(source: Source, *roles: tuple[list[int], int]) -> None:
        for role, weight in roles:
            role += [len(sources)] * weight
        sources.append(source)

    for number, weight in ((0, 4), (0, 3), (1, 3), (1, 2), (-1, 1)):
        add(Source("number", number), (variables, weight))
    for source in input_sources(examples[0]):
        if source.kind == "input":
            add(source, (variables, 3), (inputs, 4))
            add(source, (variables, 1), (inputs, 1))
        else:
            add(source, (inputs, 2))
            add(Source("last index", source.value), (variables, 1), (inputs, 1))
            add(Source("first item", source.value), (variables, 3), (inputs, 1))
    for number, weight in (dict.fromkeys(_common_values(examples), 1) | NUMBERS).items():
        add(Source("number", number), (numbers, weight))
    data = DataSet(kinds(examples[0]), tuple(sources))
    returns_list = isinstance(examples[0].output, tuple)
    return Roles(data, variables, inputs, numbers, returns_list, _in_place_share(examples))


def _in_place_share(examples: Sequence[Example]) -> float:
    def like_an_input(view: Callable[[tuple[int, ...]], object]) -> bool:
        return all(
            isinstance(output, tuple)
            and any(isinstance(given, tuple) and view(given) == view(output) for given in inputs)
            for inputs, output in examples
        )

    return 0.75 if like_an_input(sorted) else 0.3 if like_an_input(len) else 0.0


def _common_values(examples: Sequence[Example]) -> list[int]:
    """Values in a quarter or more of the outputs, such as a bound or a mark for "none"."""
    counts = Counter(value for each in examples for value in set(np.ravel(each.output).tolist()))
    common = counts.most_common(COMMON_VALUES)
    return [value for value, count in common if count >= max(2, len(examples) / 4)]


def draw_vocabulary(
    roles: Roles, max_lines: int, ancestor: Lines, rng: np.random.Generator
) -> Vocabulary:
    lists, takes_integers = sum(roles.data.is_list), not all(roles.data.is_list)

    returns_list, in_place = roles.returns_list, rng.random() < roles.in_place

    optional = OPTIONAL | (OPTIONAL_WITH_LISTS if lists or returns_list else {})
    share = rng.choice([0.3, 0.6, 1.0])
    weights = BASIC | _some(optional | (WITH_LIST_RESULT if returns_list else {}), share, rng)
    scratch = not in_place and (returns_list or (lists and rng.random() < 0.25))
    if in_place:
        weights |= IN_PLACE
    elif scratch:
        weights |= {Op.APPEND: 12} if returns_list else SCRATCH_LIST
    tests = {op: weights.pop(op) for op in list(weights) if EXITS[op] == 2}
    loops = {Op.COUNT: 2 if takes_integers else 1, Op.EACH: 6 if lists else int(returns_list)}

    sources = roles.data.registers
    arguments = [register for register in roles.variables if sources[register].kind == "input"]
    rows: dict[Row, list[int]] = {
        Row.STATEMENTS: _weighted(weights),
        Row.TESTS: _weighted(tests),
        Row.LOOP_FUNCTIONS: _weighted(loops),
        Row.UPDATES: _weighted(PROGRESS),
        Row.RETURNS: [Op.RETURN_LIST if returns_list else Op.RETURN],
        Row.VARIABLES: roles.variables,
        Row.ARGUMENTS: arguments or roles.variables,
        Row.INPUTS: roles.inputs,
        Row.CONSTANTS: roles.numbers,
        Row.ZERO: [register for register in roles.numbers if sources[register].value == 0],
        Row.ONE: [register for register in roles.numbers if sources[register].value == 1],
        Row.LISTS: list(range(max(lists + bool(scratch), 1))),
        Row.LINE_LIMIT: [max_lines],
    }
    table = np.zeros((len(Row), SLOTS), np.int64)
    for row, values in rows.items():
        table[row] = np.take(values, np.arange(SLOTS) * len(values) // SLOTS)
    table[Row.ANCESTOR, : len(ancestor)] = ancestor
    return table


def _some(weights: dict[Op, int], share: float, rng: np.random.Generator) -> dict[Op, int]:
    return {op: weight for op, weight in weights.items() if rng.random() < share}


def _weighted(weights: dict[Op, int]) -> list[int]:
    return [op for op, weight in weights.items() for _ in range(weight)]
