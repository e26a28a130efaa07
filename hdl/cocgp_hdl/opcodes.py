"""The functions and losses that the core computes."""

from enum import IntEnum

BEST_CORRELATION = 8  # a correlation's score is this plus a log, and never below zero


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


class Loss(IntEnum):
    """What a score counts, over the subset. Lower is better."""

    HITS = 0  # rows whose absolute error is the tolerance or more
    ABSOLUTE = 1  # the sum of absolute errors
    PROJECTED = 2  # log of the share of squared error left by the best scaling; see `Target`
