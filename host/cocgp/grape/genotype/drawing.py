"""Draws single lines at random, preferring the registers in use where the line will stand."""

from numba.cpython.unsafe.numbers import trailing_zeros

from cocgp.grape.genotype.lines import (
    COUNT,
    DEPTH,
    FORM,
    NEGATED,
    REPEATED,
    Lines,
    depth,
    opens_block,
)
from cocgp.grape.genotype.vocabulary import LOOPS, SLOTS, Row, Vocabulary
from cocgp.grape.interpreter.nodes import (
    EXITS,
    FIRST_LIST,
    LIST,
    OP,
    USED_GENES,
    WRITTEN_GENES,
    A,
    B,
    C,
    Op,
    gene,
    is_loop,
    reads,
    with_gene,
    writes,
)
from cocgp.numerics.jit import leaf
from cocgp.selection.chance import Chance, below, bits
from cocgp.selection.inline import inlined

INDICES = int("01" * LOOPS, 2)
LOOP_REGISTERS = 3 * INDICES
ALL_REGISTERS = (1 << FIRST_LIST) - 1


@inlined
def draw(words: Vocabulary, row: Row, chance: Chance) -> int:
    return words[row.value, bits(chance) & SLOTS - 1]


@inlined
def percent(chance: Chance, share: int) -> bool:
    return below(chance, 100) < share


@leaf
def member_of(registers: int, chance: Chance) -> int:
    """A random register of a set that isn't empty."""
    count, rest = 0, registers
    while rest:
        count, rest = count + 1, rest & rest - 1
    for _ in range(below(chance, count)):
        registers &= registers - 1
    return trailing_zeros(registers)


@leaf
def context_at(lines: Lines, at: int, level: int) -> tuple[int, int, int]:
    """The registers of the loops around a place, and the others that are written, and read."""
    scope = written = read = 0
    for earlier in range(at - 1, -1, -1):
        if depth(lines[earlier]) < level:
            level = depth(lines[earlier])
            scope |= writes(lines[earlier]) * opens_block(lines[earlier])
    for each in range(lines[COUNT]):
        written, read = written | writes(lines[each]), read | reads(lines[each])
    others = ALL_REGISTERS & ~LOOP_REGISTERS
    return scope & LOOP_REGISTERS, written & others, read & others


@inlined
def draw_operand(
    op: int, field: int, context: tuple[int, int, int], words: Vocabulary, chance: Chance
) -> int:
    """A value for one gene of a line."""
    scope, written, read = context
    if field == LIST:
        return draw(words, Row.LISTS, chance)
    roll = below(chance, 100)
    if WRITTEN_GENES[op] >> field & 1:
        if scope and roll < 12:
            return member_of(scope, chance)
        variable = draw(words, Row.VARIABLES, chance)
        for _ in range(8 * (roll < 80)):
            if not read >> variable & 1:
                variable = draw(words, Row.VARIABLES, chance)
        return variable

    takes_index = op == Op.SWAP or op == Op.GET or Op.EQUAL_AT.value <= op <= Op.GREATER_AT.value
    takes_index |= op == Op.SET and field == A
    if scope and percent(chance, 75 if takes_index or (field == A and EXITS[op] == 2) else 45):
        indices = percent(chance, 80 if takes_index else 25)
        return member_of(scope & (INDICES if indices else ~INDICES), chance)
    if written and roll < 35:
        return member_of(written, chance)
    if roll < 45:
        return draw(words, Row.VARIABLES, chance)
    return draw(
        words, Row.CONSTANTS if percent(chance, 65 if field == B else 25) else Row.INPUTS, chance
    )


@leaf
def draw_line(lines: Lines, at: int, level: int, op: int, words: Vocabulary, chance: Chance) -> int:
    context = context_at(lines, at, level)
    line = op << OP | level << DEPTH
    for field in range(A, LIST + 8, 8):
        if USED_GENES[op] >> field & 1:
            line |= draw_operand(op, field, context, words, chance) << field
    if is_loop(op):
        taken = 0
        for each in range(lines[COUNT]):
            taken |= writes(lines[each]) * opens_block(lines[each])
        index = member_of(INDICES & ~taken or INDICES, chance)
        return with_gene(with_gene(line, B, index), C, index + 1)
    if EXITS[op] == 2:
        return line | (NEGATED * percent(chance, 40) | REPEATED * percent(chance, 25)) << FORM
    if Op.ADD.value <= op <= Op.DIV.value or Op.MOD.value <= op <= Op.ABS.value:
        if op <= Op.SUB.value and percent(chance, 20):
            line = with_gene(line, B, words[Row.ONE.value, 0])
        return with_gene(line, A, gene(line, C)) if percent(chance, 65) else line
    return line


@inlined
def draw_place(lines: Lines, chance: Chance) -> tuple[int, int]:
    """Where a new line could go, and at what depth."""
    at = below(chance, lines[COUNT])
    shallowest = depth(lines[at])
    deepest = depth(lines[at - 1]) + opens_block(lines[at - 1]) if at else 0
    return at, shallowest + below(chance, max(deepest - shallowest, 0) + 1)


@inlined
def draw_header(words: Vocabulary, chance: Chance) -> int:
    return draw(words, Row.LOOP_FUNCTIONS if percent(chance, 35) else Row.TESTS, chance)


@inlined
def draw_gene(genes: int, chance: Chance) -> int:
    return member_of(genes & (1 << A | 1 << B | 1 << C | 1 << LIST), chance)
