"""The functions that the core computes."""

from enum import IntEnum


class Opcode(IntEnum):
    """The paper's eight functions, protected: x/0 = 1, log is log|x|, and log 0 = 0."""

    ADD = 0
    SUB = 1
    MUL = 2
    DIV = 3
    SIN = 4
    COS = 5
    EXP = 6
    LOG = 7

    @property
    def arity(self) -> int:
        return 2 if self <= Opcode.DIV else 1
