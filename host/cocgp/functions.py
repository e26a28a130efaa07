"""The one table of the functions that programs and formulas may use.

Each has a kernel in `numerics/kernels.py`. A name that NumPy, SymPy and C share needs no more for
evaluation, printing and floating-point exports.
"""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from cocgp.errors import InputError
from cocgp_hdl.opcodes import Opcode


class Shape(Enum):
    """How `auto` bounds a function of one argument, to prove that a formula has no pole."""

    MONOTONIC = auto()
    EVEN = auto()  # and monotonic in |x|
    WAVE = auto()  # sin and cos


class Function(NamedTuple):
    name: str
    arity: int
    shape: Shape | None = None  # None: `auto` writes it as a sum, product or power, or not at all

    @property
    def opcode(self) -> int:
        return list(FUNCTIONS).index(self.name)


_TABLE = [  # the core's functions come first, in the order of their opcodes
    Function("add", 2),
    Function("sub", 2),
    Function("mul", 2),
    Function("div", 2),
    Function("sin", 1, Shape.WAVE),
    Function("cos", 1, Shape.WAVE),
    Function("exp", 1, Shape.MONOTONIC),
    Function("log", 1, Shape.MONOTONIC),
    Function("sqrt", 1),
    Function("square", 1),
    Function("abs", 1, Shape.EVEN),
    Function("tanh", 1, Shape.MONOTONIC),
    Function("pow", 2),
]

FUNCTIONS = {function.name: function for function in _TABLE}
CORE_FUNCTIONS = tuple(opcode.name.lower() for opcode in Opcode)


def checked_functions(names: Iterable[str]) -> tuple[str, ...]:
    """The named functions once each, in the table's order."""
    wanted = set(names)
    if unknown := sorted(wanted - set(FUNCTIONS)):
        raise InputError(f"unknown function {unknown[0]!r}; choose from {', '.join(FUNCTIONS)}")
    if not wanted:
        raise InputError(f"no functions given; choose from {', '.join(FUNCTIONS)}")
    return tuple(name for name in FUNCTIONS if name in wanted)
