"""GRAPE's node functions, and how a node's genes pack into one word.

A graph is an array of NODES words and a start word, whose YES gene names the first node.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import register_jitable
from numpy.typing import NDArray

from cocgp.selection.inline import inlined

Graph = NDArray[np.int64]

NODES = 30
START = NODES
WORDS = 32

# Each gene's first bit. A test leaves by YES or NO, and a loop by NO once it has run out.
# Any other node leaves by YES.
YES, NO, OP, A, B, C, LIST = range(0, 56, 8)

# In a set of registers, list k is bit FIRST_LIST + k.
FIRST_LIST = 56


class Op(IntEnum):
    RETURN = 0
    RETURN_LIST = 1
    ADD = 2
    SUB = 3
    MUL = 4
    DIV = 5
    SWAP = 6
    EQUAL = 7
    LESS = 8
    GREATER = 9
    EQUAL_AT = 10
    LESS_AT = 11
    GREATER_AT = 12
    # The paper has none of the rest.
    MOD = 13
    MIN = 14
    MAX = 15
    ABS = 16
    COPY = 17
    EXCHANGE = 18
    DIVMOD = 19
    ADD_PRODUCT = 20
    GET = 21
    SET = 22
    APPEND = 23
    PREPEND = 24
    LENGTH = 25
    DIVISIBLE = 26
    CONTAINS = 27
    COUNT = 28
    EACH = 29


class Function(NamedTuple):
    """`reads` and `writes` name genes: the registers a, b and c, and the list l."""

    exits: int
    reads: str
    writes: str
    python: str  # for a loop, what it runs over: b takes each index, and c each item
    negated: str = ""


FUNCTIONS = {
    Op.RETURN: Function(0, "a", "", "return {a}"),
    Op.RETURN_LIST: Function(0, "l", "", "return {l}"),
    Op.ADD: Function(1, "ab", "c", "{c} = int32({a} + {b})"),
    Op.SUB: Function(1, "ab", "c", "{c} = int32({a} - {b})"),
    Op.MUL: Function(1, "ab", "c", "{c} = int32({a} * {b})"),
    Op.DIV: Function(1, "abc", "c", "{c} = int32({a} // {b}) if {b} else {c}"),
    Op.SWAP: Function(1, "abl", "l", "swap({l}, {a}, {b})"),
    Op.EQUAL: Function(2, "ab", "", "{a} == {b}", "{a} != {b}"),
    Op.LESS: Function(2, "ab", "", "{a} < {b}", "{a} >= {b}"),
    Op.GREATER: Function(2, "ab", "", "{a} > {b}", "{a} <= {b}"),
    Op.EQUAL_AT: Function(2, "abl", "", "inside({l}, {a}, {b}) and {l}[{a}] == {l}[{b}]"),
    Op.LESS_AT: Function(2, "abl", "", "inside({l}, {a}, {b}) and {l}[{a}] < {l}[{b}]"),
    Op.GREATER_AT: Function(2, "abl", "", "inside({l}, {a}, {b}) and {l}[{a}] > {l}[{b}]"),
    Op.MOD: Function(1, "abc", "c", "{c} = {a} % {b} if {b} else {c}"),
    Op.MIN: Function(1, "ab", "c", "{c} = min({a}, {b})"),
    Op.MAX: Function(1, "ab", "c", "{c} = max({a}, {b})"),
    Op.ABS: Function(1, "a", "c", "{c} = int32(abs({a}))"),
    Op.COPY: Function(1, "a", "c", "{c} = {a}"),
    Op.EXCHANGE: Function(1, "ac", "ac", "{a}, {c} = {c}, {a}"),
    Op.DIVMOD: Function(
        1, "abc", "ac", "{a}, {c} = (int32({a} // {b}), {a} % {b}) if {b} else ({a}, {c})"
    ),
    Op.ADD_PRODUCT: Function(1, "abc", "c", "{c} = int32({c} + {a} * {b})"),
    Op.GET: Function(1, "acl", "c", "{c} = {l}[{a}] if inside({l}, {a}) else {c}"),
    Op.SET: Function(1, "abl", "l", "put({l}, {a}, {b})"),
    Op.APPEND: Function(1, "al", "l", "{l}.append({a})"),
    Op.PREPEND: Function(1, "al", "l", "{l}.insert(0, {a})"),
    Op.LENGTH: Function(1, "l", "c", "{c} = len({l})"),
    Op.DIVISIBLE: Function(2, "ab", "", "{b} and {a} % {b} == 0"),
    Op.CONTAINS: Function(2, "al", "", "{a} in {l}", "{a} not in {l}"),
    Op.COUNT: Function(2, "a", "bc", "range(1, {a} + 1)"),
    Op.EACH: Function(2, "l", "bc", "{l}"),
}
FIELDS = {"a": A, "b": B, "c": C, "l": LIST}


def _masks(role: str) -> NDArray[np.int64]:
    letters = (getattr(FUNCTIONS[op], role) for op in Op)
    return np.array([sum(255 << FIELDS[letter] for letter in each) for each in letters])


EXITS = np.array([FUNCTIONS[op].exits for op in Op])
READ_GENES, WRITTEN_GENES = _masks("reads"), _masks("writes")
USED_GENES = READ_GENES | WRITTEN_GENES | 255 << OP


@register_jitable
def gene(word: int, field: int) -> int:
    return word >> field & 255


@register_jitable
def with_gene(word: int, field: int, value: int) -> int:
    return word & ~(255 << field) | value << field


@register_jitable
def is_loop(op: int) -> bool:
    return op >= Op.COUNT.value


@register_jitable
def _named(word: int, genes: int) -> int:
    return (
        (genes >> A & 1) << gene(word, A)
        | (genes >> B & 1) << gene(word, B)
        | (genes >> C & 1) << gene(word, C)
        | (genes >> LIST & 1) << FIRST_LIST + gene(word, LIST)
    )


@register_jitable
def reads(word: int) -> int:
    """The set of registers that a node depends on."""
    return _named(word, READ_GENES[gene(word, OP)])


@register_jitable
def writes(word: int) -> int:
    return _named(word, WRITTEN_GENES[gene(word, OP)])


@register_jitable
def nodes_on(trail: int) -> int:
    """A trail is the set of exits taken: bit 2n for node n's YES or its return, and 2n + 1 for its
    NO. This gives bit 2n for each node n on it."""
    return (trail | trail >> 1) & 0x1555555555555555


@inlined
def active_size(graph: Graph) -> int:
    """How many nodes can be reached through connections in use."""
    waiting = 1 << gene(graph[START], YES)
    seen = size = 0
    while waiting:
        node = trailing_zeros(waiting) & 31
        word = graph[node]
        exits = EXITS[gene(word, OP)]
        seen |= 1 << node
        waiting |= (exits > 0) << gene(word, YES) | (exits > 1) << gene(word, NO)
        waiting &= ~seen
        size += 1
    return size
