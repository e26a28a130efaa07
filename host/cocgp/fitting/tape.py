"""A formula as postfix code with one constant an instruction, which kernels fit and Python splices.

A tape is an array with a row (operation, constant, state) for each instruction. Every subformula
is a slice of it that ends at its root.
"""

from collections.abc import Sequence

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.formula import terms
from cocgp.formula.numbers import simple_form
from cocgp.formula.terms import Atom, Sum
from cocgp.numerics.simd import inlined
from cocgp.operators.table import OPERATORS, OWN

Tape = Floats
Row = tuple[float, float, float]

OP, VALUE, STATE = range(3)

# COLUMN and NUMBER push; ADD gives a + constant × b; POWER raises to its constant.
COLUMN, NUMBER, ADD, TIMES, POWER = range(5)
CALLS = {f.name: POWER + 1 + f.opcode for f in OPERATORS.values() if f.shape}
SIN, COS, EXP, LOG, ABS = (CALLS[name] for name in ("sin", "cos", "exp", "log", "abs"))
OWN_CALL = 100  # of a function that was written in Python; its constant is the address
_NAMES = {op: name for name, op in CALLS.items()}

# A fixed constant is never fitted. A resting one sits at a value that costs no nodes, or no digits.
# A tied one is the same parameter as an earlier free one of equal size.
FIXED, RESTING, FREE, TIED = range(4)


def to_tape(a: Sum) -> Tape:
    rows: list[Row] = []
    _write(a, rows, "root")
    seen = set()
    for place, (op, value, state) in enumerate(rows):
        # Fitting leaves two constants equal only if they were one, or both were rounded.
        job = op == POWER, abs(value)
        if state == FREE and job in seen and not simple_form(value):
            rows[place] = op, value, TIED
        elif state == FREE:
            seen.add(job)
    return np.array(rows)


def _write(a: Sum, rows: list[Row], within: str) -> None:
    """Leaves fixed the one constant of a sum that a constant outside it can stand in for."""
    gauge, offset = (
        within in ("sum", "log", "abs", "ramp", "step"),
        FREE if abs(a.offset) not in (0, 1) else RESTING,
    )
    if within == "exp" or (gauge and abs(a.offset) == 1 and all(abs(c) != 1 for _, c in a.terms)):
        gauge, offset = False, FIXED
    # A step has no slope to fit its threshold by.
    rows.append((NUMBER, a.offset, FIXED if within == "step" else offset))
    for product, c in a.terms:
        for place, ((op, arg), exponent) in enumerate(product):
            if op in terms.COLUMNS:
                rows.append((COLUMN, arg, FIXED))
            else:
                # With no coefficient to stand in for it, an exponential's offset is fitted.
                _write(arg, rows, "root" if op == "exp" and abs(c) == 1 and arg.offset else op)
                if op in OWN:
                    rows.append((OWN_CALL, OWN[op].address, FIXED))
                elif op != "sum":
                    rows.append((CALLS[op], 0, FIXED))
            if op != "exp":
                rows.append((POWER, exponent, FREE if exponent * 2 % 1 else RESTING))
            if place:
                rows.append((TIMES, 0, FIXED))
        rows.append((ADD, c, FREE if abs(c) != 1 else FIXED if gauge else RESTING))
        gauge &= abs(c) != 1


def to_sum(tape: Tape, columns: Sequence[Atom]) -> Sum:
    stack: list[Sum] = []
    for op, value, _ in tape.tolist():
        if op == POWER:
            stack[-1] = terms.power(stack[-1], value)
        elif op == COLUMN:
            stack.append(terms.of_atom(columns[int(value)]))
        elif op == NUMBER:
            stack.append(Sum((), value))
        elif op == ADD:
            stack[-2:] = [terms.add(stack[-2], stack[-1], value)]
        elif op == TIMES:
            stack[-2:] = [terms.multiply(stack[-2], stack[-1])]
        elif op == OWN_CALL:
            name = next(name for name, own in OWN.items() if own.address == value)
            stack[-1] = terms.call(name, stack[-1])
        else:
            stack[-1] = terms.call(_NAMES[op], stack[-1])
    return stack[0]


@inlined
def find_starts(tape: Tape, starts: Indices) -> None:
    """Where each instruction's slice starts. Its last operand is the instruction before it, and
    the first of two ends just before the last one's start."""
    for i in range(len(tape)):
        op = tape[i, OP]
        if op <= NUMBER:
            starts[i] = i
        elif op <= TIMES:
            starts[i] = starts[starts[i - 1] - 1]
        else:
            starts[i] = starts[i - 1]


@inlined
def find_parameters(tape: Tape, parameters: Indices) -> None:
    """Numbers the free constants from 1. A tied one gets its leader's number, negated if its sign
    is the other, and any other constant gets 0."""
    count = 0
    for i in range(len(tape)):
        count += tape[i, STATE] == FREE
        parameters[i] = count * (tape[i, STATE] == FREE)
        for j in range(i if tape[i, STATE] == TIED else 0):
            alike = (tape[j, OP] == POWER) == (tape[i, OP] == POWER)
            if alike and abs(tape[j, VALUE]) == abs(tape[i, VALUE]) and tape[j, STATE] == FREE:
                parameters[i] = (
                    parameters[j] if tape[j, VALUE] == tape[i, VALUE] else -parameters[j]
                )


@inlined
def follow_ties(tape: Tape, parameters: Indices, places: Indices) -> None:
    """Moves each tied constant to where its leader now is. `places` has each free one's place."""
    for i in range(len(tape)):
        if tape[i, STATE] == TIED and parameters[i]:
            leader = places[abs(parameters[i]) - 1]
            tape[i, VALUE] = tape[leader, VALUE] * (1 if parameters[i] > 0 else -1)
