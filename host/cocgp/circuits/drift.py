"""Bounds how far a program in a named format drifts from its formula, by carrying each unit's
stated error to the result, over boxes of inputs that are halved where that is loose."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from cocgp.arrays import Floats
from cocgp.circuits.program import Constant, Input, Program
from cocgp.formula.expression import Expression, call, column
from cocgp.formula.intervals import Interval, enclose, magnitude
from cocgp_hdl.opcodes import Opcode
from cocgp_hdl.tables import Tables

MOST_BOXES, MOST_HALVINGS = 4096, 32
TIGHT = 1.1  # a box is left whole once its bound is within this of the worst at any box's middle


def drift(
    program: Program, searched: Expression, spans: Mapping[int, tuple[float, float, float]]
) -> float:
    """`spans` has each input's least and greatest value and its error, in the program's units. The
    bound is infinite if a node may saturate, or a divisor or a logarithm's argument may be zero."""
    one, columns = program.format.one, [*spans]
    rounding: dict[int, float] = {}  # of the constants, by their words' sizes
    for size in (abs(node.value) for node in searched.walk() if node.op == "number"):
        word = round(size * one)
        rounding[word] = max(rounding.get(word, 0), abs(size - word / one))

    def bounds(lows: Floats, highs: Floats) -> Floats:
        inputs = {c: ((lows[k], highs[k]), spans[c][2]) for k, c in enumerate(columns)}
        return np.broadcast_to(_errors(program, inputs, rounding), lows.shape[1])

    lows, highs = np.reshape([span[:2] for span in spans.values()], (-1, 2)).T[:, :, None]
    settled = 0.0
    for turn in range(MOST_HALVINGS):
        middles, found = (lows + highs) / 2, bounds(lows, highs)
        is_loose = found > max(TIGHT * bounds(middles, middles).max(), settled)
        if not 0 < is_loose.sum() <= MOST_BOXES / 2 or turn == MOST_HALVINGS - 1:
            break
        settled = found[~is_loose].max(initial=settled)
        is_cut = np.arange(len(columns))[:, None] == turn % len(columns)
        lows = np.c_[lows[:, is_loose], np.where(is_cut, middles, lows)[:, is_loose]]
        highs = np.c_[np.where(is_cut, middles, highs)[:, is_loose], highs[:, is_loose]]
    return float(max(settled, found.max()))


def _errors(
    program: Program, inputs: Mapping[int, tuple[Interval, float]], rounding: Mapping[int, float]
) -> Any:
    """Each node has an interval that holds its exact value, and an error."""
    format = program.format
    nodes: list[tuple[Any, Any]] = []
    step, share = 1 / format.one, 2.0 ** -Tables(format).precision
    for node in program.nodes:
        if isinstance(node, Input):
            nodes.append(inputs[node.column])
            continue
        if isinstance(node, Constant):
            error = rounding.get(abs(node.word), 0.0)
            nodes.append((np.add(node.word * step, (-error, error)), error))
            continue
        operands = nodes[node.a], nodes[node.b]
        exact, error = _inherited(node.opcode, *operands[0], *operands[1], node.a == node.b)
        size = magnitude(exact)[1] + error
        if node.opcode == Opcode.MUL:
            error = error + step / 2
        elif node.opcode not in (Opcode.ADD, Opcode.SUB):
            error = error + np.maximum(2 * step, share * size)
        nodes.append((exact, np.where(size + 2 * step < format.highest * step, error, math.inf)))
    return np.nan_to_num(nodes[-1][1], nan=math.inf, posinf=math.inf)


def _inherited(
    opcode: Opcode, a: Interval, off_a: Any, b: Interval, off_b: Any, is_same: bool
) -> tuple[Interval, Any]:
    """The exact result, and how far the operands' errors can move it."""
    op = "square" if opcode == Opcode.MUL and is_same else opcode.name.lower()
    a = magnitude(a) if opcode == Opcode.LOG else a
    args = map(column, range(1 if op == "square" else opcode.arity))
    exact = enclose(call(op, *args), {0: a, 1: b})[0]
    match opcode:
        case Opcode.ADD | Opcode.SUB:
            return exact, off_a + off_b
        case Opcode.MUL:
            return exact, magnitude(a)[1] * off_b + (magnitude(b)[1] + off_b) * off_a
        case Opcode.DIV:
            least = np.maximum(magnitude(b)[0] - off_b, 0)
            return exact, (off_a + magnitude(exact)[1] * off_b) / least
        case Opcode.EXP:
            return exact, exact[1] * np.expm1(off_a)
        case Opcode.LOG:
            return exact, off_a / np.maximum(a[0] - off_a, 0)
    return exact, off_a
