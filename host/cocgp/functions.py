"""The one table of the functions that programs and formulas may use."""

from collections.abc import Iterable
from typing import NamedTuple

from cocgp_hdl.errors import InputError
from cocgp_hdl.opcodes import Opcode


class Function(NamedTuple):
    name: str
    arity: int
    opcode: int


_ON_CORE = [(opcode.name.lower(), opcode.arity) for opcode in Opcode]
_ON_CPU_ONLY = [("sqrt", 1), ("square", 1), ("abs", 1), ("tanh", 1), ("pow", 2)]

FUNCTIONS = {
    name: Function(name, arity, opcode)
    for opcode, (name, arity) in enumerate(_ON_CORE + _ON_CPU_ONLY)
}
CORE_FUNCTIONS = tuple(name for name, _ in _ON_CORE)


def checked_functions(names: Iterable[str]) -> tuple[str, ...]:
    """The named functions once each, in the table's order."""
    wanted = set(names)
    if unknown := sorted(wanted - set(FUNCTIONS)):
        raise InputError(f"unknown function {unknown[0]!r}; choose from {', '.join(FUNCTIONS)}")
    if not wanted:
        raise InputError(f"no functions given; choose from {', '.join(FUNCTIONS)}")
    return tuple(name for name in FUNCTIONS if name in wanted)
