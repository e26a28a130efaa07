"""Breeds programs of lines, by editing a parent or growing a newcomer."""

import numpy as np

from cocgp.grape.genotype.drawing import (
    ALL_REGISTERS,
    context_at,
    draw,
    draw_gene,
    draw_header,
    draw_line,
    draw_operand,
    draw_place,
    member_of,
    percent,
)
from cocgp.grape.genotype.lines import (
    COUNT,
    DEPTH,
    FORM,
    MAX_LINES,
    NEGATED,
    REPEATED,
    Lines,
    block_end,
    delete,
    depth,
    insert,
    link,
    opens_block,
    tidy,
)
from cocgp.grape.genotype.members import Genotype, Members
from cocgp.grape.genotype.vocabulary import Row, Vocabulary
from cocgp.grape.interpreter.nodes import (
    LIST,
    OP,
    READ_GENES,
    USED_GENES,
    WORDS,
    WRITTEN_GENES,
    A,
    B,
    C,
    Op,
    gene,
    is_loop,
    with_gene,
    writes,
)
from cocgp.numerics.jit import leaf, pointed_to
from cocgp.selection.chance import Chance, below
from cocgp.selection.inline import inlined
from cocgp.selection.pool import Pool

STATEMENT, FEED, BLOCK, WRAP, WHILE, DELETE, OPERAND, FUNCTION, MOVE, RENAME, BORROW = range(11)
EDITS = np.repeat(range(11), (14, 12, 14, 10, 5, 12, 18, 8, 4, 4, 3))
NEWCOMERS = 30  # per cent of children, which are grown from nothing


def line_genotype(vocabulary: Vocabulary) -> Genotype:
    return Genotype(_seed, _breed, vocabulary)


@leaf
def _edit(kind: int, lines: Lines, donor: Lines, words: Vocabulary, chance: Chance) -> None:
    last = lines[COUNT] - 1
    at, level = draw_place(lines, chance)
    line = lines[at]
    op = gene(line, OP)
    if kind in (STATEMENT, FEED, BLOCK):
        new_op = draw(words, Row.STATEMENTS, chance)
        if kind == BLOCK:
            header = draw_line(lines, at, level, draw_header(words, chance), words, chance)
            insert(lines, at, header)
            at, level = at + 1, level + 1
            if not is_loop(gene(header, OP)) and percent(chance, 10):
                new_op = words[Row.RETURNS.value, 0]
        line = draw_line(lines, at, level, new_op, words, chance)
        insert(lines, at, line)
        if kind == FEED or (kind == BLOCK and percent(chance, 30)):
            _feed(lines, at, words, chance)
        elif kind == BLOCK and percent(chance, 30):
            _return_it(lines, line)
    elif kind == WHILE:
        _add_while(lines, at, level, words, chance)
    elif kind == WRAP and at < last:
        end = block_end(lines, at)
        while end < last and depth(lines[end]) == depth(line) and percent(chance, 50):
            end = block_end(lines, end)
        header = draw_line(lines, at, depth(line), draw_header(words, chance), words, chance)
        for inner in range(at, end):
            lines[inner] += 1
        insert(lines, at, header)
        if percent(chance, 40):
            _rewire(lines, at + 1 + below(chance, end - at), words, chance)
    elif kind in (DELETE, MOVE) and at < last:
        delete(lines, at)
        if kind == MOVE:
            at, level = draw_place(lines, chance)
            insert(lines, at, with_gene(line, DEPTH, level))
    elif kind == FUNCTION and at < last:
        new_op = (
            draw_header(words, chance) if opens_block(line) else draw(words, Row.STATEMENTS, chance)
        )
        new = draw_line(lines, at, depth(line), new_op, words, chance)
        if is_loop(op) and is_loop(new_op):
            kept = 255 << B | 255 << C
        elif is_loop(op) or is_loop(new_op) or WRITTEN_GENES[new_op] >> A & 1:
            kept = 0
        else:
            kept = (USED_GENES[op] & USED_GENES[new_op] & ~(255 << OP)) * percent(chance, 70)
        lines[at] = new & ~kept | line & kept
    elif kind == RENAME:
        _rename(lines, words, chance)
    elif kind == BORROW and donor[COUNT] > 1:
        first = below(chance, donor[COUNT] - 1)
        for each in range(first, min(block_end(donor, first), first + MAX_LINES - last)):
            insert(lines, at + each - first, donor[each] + level - depth(donor[first]))
    else:
        _rewire(lines, at, words, chance)


@inlined
def _return_it(lines: Lines, line: int) -> None:
    """Makes the program return what a line writes."""
    last = lines[COUNT] - 1
    if WRITTEN_GENES[gene(line, OP)] >> C & 1:
        lines[last] = with_gene(lines[last], A, gene(line, C))


@leaf
def _add_while(lines: Lines, at: int, level: int, words: Vocabulary, chance: Chance) -> None:
    """Adds a loop that tests a variable and updates it, with one more statement beside that."""
    variable = draw(words, Row.ARGUMENTS if percent(chance, 80) else Row.VARIABLES, chance)
    test = draw_line(lines, at, level, np.int64(Op.LESS.value), words, chance)
    bound = words[Row.ZERO.value, 0] if percent(chance, 60) else gene(test, B)
    test = with_gene(with_gene(test, A, bound), B, variable)
    insert(lines, at, with_gene(test, FORM, REPEATED | NEGATED * percent(chance, 15)))

    update = draw_line(lines, at + 1, level + 1, draw(words, Row.UPDATES, chance), words, chance)
    target = draw(words, Row.VARIABLES, chance)
    if gene(update, OP) != Op.DIVMOD and percent(chance, 70):
        target = variable
    update = with_gene(with_gene(update, A, variable if percent(chance, 85) else target), C, target)
    insert(lines, at + 1, update)

    at += 1 + percent(chance, 70)
    line = draw_line(lines, at, level + 1, draw(words, Row.STATEMENTS, chance), words, chance)
    insert(lines, at, line)
    if percent(chance, 60):
        _return_it(lines, line)


@leaf
def _rewire(lines: Lines, at: int, words: Vocabulary, chance: Chance) -> None:
    line = lines[at]
    op = gene(line, OP)
    if opens_block(line) and not is_loop(op) and percent(chance, 25):
        lines[at] = line ^ (1 + below(chance, 3)) << FORM
    else:
        field = draw_gene(READ_GENES[op] if is_loop(op) else USED_GENES[op], chance)
        value = draw_operand(op, field, context_at(lines, at, depth(line)), words, chance)
        lines[at] = with_gene(line, field, value)


@leaf
def _feed(lines: Lines, at: int, words: Vocabulary, chance: Chance) -> None:
    """Makes a later line read what this one computes, often in place of one of its operands."""
    line, later = lines[at], at + 1 + below(chance, lines[COUNT] - at - 1) * percent(chance, 60)
    op, readable = gene(line, OP), READ_GENES[gene(lines[later], OP)] & (1 << A | 1 << B)
    if not writes(line) & ALL_REGISTERS or not readable or WRITTEN_GENES[op] >> A & 1:
        return
    field, variable = draw_gene(readable, chance), draw(words, Row.VARIABLES, chance)
    if percent(chance, 50):
        line = with_gene(line, A, gene(lines[later], field))
    elif gene(line, A) == gene(line, C):
        line = with_gene(line, A, variable)
    lines[at], lines[later] = with_gene(line, C, variable), with_gene(lines[later], field, variable)


@leaf
def _rename(lines: Lines, words: Vocabulary, chance: Chance) -> None:
    """Moves a variable to another register, which changes its first value."""
    written = context_at(lines, np.int64(0), np.int64(0))[1]
    if written:
        old, new = member_of(written, chance), draw(words, Row.VARIABLES, chance)
        for at in range(lines[COUNT]):
            for field in range(A, LIST, 8):
                if gene(lines[at], field) == old:
                    lines[at] = with_gene(lines[at], field, new)


@leaf
def _grow(lines: Lines, words: Vocabulary, chance: Chance) -> None:
    """Writes a new program from the top down. It mostly starts with a loop."""
    level = lines[COUNT] = np.int64(0)
    insert(lines, level, draw_line(lines, level, level, words[Row.RETURNS.value, 0], words, chance))
    if percent(chance, 15):
        _add_while(lines, level, level, words, chance)
        return
    length = 2 + below(chance, 2) + below(chance, 3)
    for at in range(length):
        op = draw(words, Row.STATEMENTS, chance)
        if at == 0 and percent(chance, 75):
            op = draw(words, Row.LOOP_FUNCTIONS, chance)
        elif at < length - 1 and percent(chance, 50):
            op = draw_header(words, chance)
        insert(lines, at, draw_line(lines, at, level, op, words, chance))
        if opens_block(lines[at]):
            level += 1
        else:
            level -= level > 0 and percent(chance, 20)
            if percent(chance, 85):
                _return_it(lines, lines[at])


@leaf
def _vary(lines: Lines, parent: Lines, donor: Lines, words: Vocabulary, chance: Chance) -> None:
    """Makes a variant of the parent or, at times and when the parent has no lines, a newcomer."""
    if parent[COUNT] == 0 or percent(chance, NEWCOMERS):
        _grow(lines, words, chance)
    else:
        for word in range(WORDS):
            lines[word] = parent[word]
        while lines[COUNT] < MAX_LINES:
            _edit(EDITS[below(chance, len(EDITS))], lines, donor, words, chance)
            if percent(chance, 55):
                break
    tidy(lines)
    while lines[COUNT] > words[Row.LINE_LIMIT.value, 0]:
        delete(lines, below(chance, lines[COUNT] - 1))
        tidy(lines)


@leaf
def _seed(members: Members, pool: Pool, words: Vocabulary) -> None:
    for member in range(len(pool.heirs)):
        lines = members.genomes[member]
        _vary(lines, words[Row.ANCESTOR.value], words[Row.ANCESTOR.value], words, pool.chance)
        link(lines, members.graphs[member])
        pool.sizes[member] = lines[COUNT]


@pointed_to
def _breed(members: Members, pool: Pool, words: Vocabulary) -> None:
    genomes = members.genomes
    for index in range(len(pool.parents)):
        child, parent, donor = len(pool.heirs) + index, pool.parents[index], pool.parents[index ^ 1]
        _vary(genomes[child], genomes[parent], genomes[donor], words, pool.chance)
        link(genomes[child], members.graphs[child])
        pool.sizes[child] = genomes[child, COUNT]
