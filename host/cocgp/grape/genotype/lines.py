"""The `auto` genotype: nodes as indented lines, from which the graph's connections follow.

Every graph is then well nested, and an edit of a line or two can add a whole loop or branch.
The last line returns. A line is a node's word, with DEPTH and FORM in place of the connections.
"""

import numpy as np
from numpy.typing import NDArray

from cocgp.grape.interpreter.nodes import (
    EXITS,
    NO,
    OP,
    START,
    WORDS,
    YES,
    Graph,
    gene,
    is_loop,
    reads,
    with_gene,
    writes,
)
from cocgp.numerics.jit import leaf
from cocgp.selection.inline import inlined

Lines = NDArray[np.int64]

COUNT = WORDS - 1  # the word that holds the number of lines
MAX_LINES = 24
MAX_DEPTH = 4

DEPTH, FORM = YES, NO
NEGATED, REPEATED = 1, 2  # the forms of a test: `if not`, and `while`


@inlined
def depth(line: int) -> int:
    return gene(line, DEPTH)


@inlined
def opens_block(line: int) -> bool:
    return EXITS[gene(line, OP)] == 2


@inlined
def block_end(lines: Lines, at: int) -> int:
    """The first line after this one and all that it encloses."""
    end = at + 1
    while depth(lines[end]) > depth(lines[at]):
        end += 1
    return end


@inlined
def insert(lines: Lines, at: int, line: int) -> None:
    for later in range(lines[COUNT], at, -1):
        lines[later] = lines[later - 1]
    lines[at] = line
    lines[COUNT] += 1


@inlined
def delete(lines: Lines, at: int) -> None:
    """Removes one line, and outdents what it enclosed."""
    end = block_end(lines, at)
    lines[COUNT] -= 1
    for later in range(at, lines[COUNT]):
        lines[later] = lines[later + 1] - (later + 1 < end)


@leaf
def tidy(lines: Lines) -> None:
    """Mends the indentation, and drops the lines that can't affect the result."""
    last = lines[COUNT] - 1
    deepest = 0
    for at in range(last):
        level = min(depth(lines[at]), deepest)
        lines[at] = with_gene(lines[at], DEPTH, level)
        deepest = min(level + opens_block(lines[at]), MAX_DEPTH)

    live, known, needed = reads(lines[last]), 0, 1 << last
    while live != known:
        known, following = live, 0  # the depth of the next needed line, within this one's block
        for at in range(last - 1, -1, -1):
            line = lines[at]
            if opens_block(line):
                keep = following > depth(line)
            elif EXITS[gene(line, OP)]:
                keep = writes(line) & live != 0
            else:
                keep = depth(line) > 0
            if keep:
                live, needed, following = live | reads(line), needed | 1 << at, depth(line)

    kept = 0
    for at in range(last + 1):
        lines[kept] = lines[at]
        kept += needed >> at & 1
    lines[COUNT] = kept


@leaf
def link(lines: Lines, graph: Graph) -> None:
    """Writes the graph in which node n is line n."""
    last = lines[COUNT] - 1
    block_exits = 0  # a byte for each depth: where control goes from the end of the block
    for at in range(last):
        line = lines[at]
        level, end = depth(line), block_end(lines, at)
        after = end if depth(lines[end]) == level else gene(block_exits, 8 * level)
        yes, no = after, 0
        if opens_block(line):
            yes, no = at + 1, after
            repeats = is_loop(gene(line, OP))
            if not repeats and gene(line, FORM) & REPEATED:
                # A `while` whose body can't change its test would never end, so it acts as `if`.
                for inner in range(at + 1, end):
                    repeats |= writes(lines[inner]) & reads(line) != 0
            if not is_loop(gene(line, OP)) and gene(line, FORM) & NEGATED:
                yes, no = no, yes
            block_exits = with_gene(block_exits, 8 * level + 8, at if repeats else after)
        graph[at] = with_gene(with_gene(line, YES, yes), NO, no)
    graph[last], graph[START] = lines[last] & ~0xFFFF, 0
