"""Among solutions of one size, prefers the one that is likelier to hold on other inputs.

A maximum may start from 0, and a loop may run ten times, only because the examples allow it.
"""

from collections.abc import Callable, Iterator

import numpy as np

from cocgp.grape.genotype.lines import COUNT, DEPTH, FORM, REPEATED, Lines, link
from cocgp.grape.genotype.vocabulary import Roles
from cocgp.grape.interpreter.dataset import Source
from cocgp.grape.interpreter.nodes import (
    OP,
    A,
    B,
    C,
    Graph,
    Op,
    gene,
    is_loop,
    reads,
    with_gene,
    writes,
)

COMPARING = (Op.MIN, Op.MAX, Op.LESS)


def polish(lines: Lines, roles: Roles, is_solution: Callable[[Graph], bool]) -> Graph:
    for variant in _plainer_variants(lines, roles):
        if is_solution(_linked(variant)):
            return polish(variant, roles, is_solution)
    return _linked(lines)


def _linked(lines: Lines) -> Graph:
    graph = np.zeros_like(lines)
    link(lines, graph)
    return graph


def _oddness(source: Source, is_running_extreme: bool) -> float:
    if source.kind == "number":
        return source.value if source.value in (0, 1) else 4 + abs(source.value)
    if source.kind == "first item":
        return -1 if is_running_extreme else 3
    return 3 if source.kind == "last index" else 2


def _plainer_variants(lines: Lines, roles: Roles) -> Iterator[Lines]:
    words, sources = lines[: lines[COUNT]].tolist(), roles.data.registers
    loops = [word for word in words if is_loop(gene(word, OP))]
    counters = {gene(word, field) for word in loops for field in (B, C)}
    registers = [each for each in range(len(sources)) if each not in counters]
    written = [each for each in registers if any(writes(word) >> each & 1 for word in words)]
    read = [each for each in registers if any(reads(word) >> each & 1 for word in words)]

    zero = next(each for each in roles.numbers if sources[each].value == 0)
    for at, word in enumerate(words):
        if gene(word, OP) == Op.COUNT:
            for variable in written:
                variant, test = lines.copy(), Op.LESS << OP | zero << A | variable << B
                variant[at] = test | REPEATED << FORM | gene(word, DEPTH) << DEPTH
                yield variant

    for old in read:
        compared = any(gene(word, OP) in COMPARING and reads(word) >> old & 1 for word in words)
        oddness = [_oddness(source, compared and old in written) for source in sources]
        for new in sorted(registers, key=oddness.__getitem__):
            if oddness[new] < oddness[old] and new not in written + read * (old in written):
                yield _renamed(lines, old, new)


def _renamed(lines: Lines, old: int, new: int) -> Lines:
    variant = lines.copy()
    for at in range(lines[COUNT]):
        for field in (A, B, C):
            if gene(variant[at], field) == old:
                variant[at] = with_gene(variant[at], field, new)
    return variant
