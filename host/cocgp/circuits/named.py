"""A formula in one named format, built from the core's own units, as it was searched."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cocgp.arrays import Indices
from cocgp.circuits.drift import drift
from cocgp.circuits.inputs import Port, Span
from cocgp.circuits.netlist import trailing_zeros
from cocgp.circuits.program import Constant, Operation, Program, lower
from cocgp.errors import InputError
from cocgp.formula.expression import Expression
from cocgp.model import Model, Scale
from cocgp_hdl.number import Format
from cocgp_hdl.opcodes import Opcode

MAX_NODES = 1000
MULTIPLIER_LUTS, BLOCK_RAM_LUTS = 500, 400  # each one's share of an LFE5U-85F
LIMB_BITS = 17
# Each unit's flip-flops in words, from Yosys, with two more for the operands that wait for it
_REGISTERED_WORDS = {
    Opcode.ADD: 4,
    Opcode.SUB: 4,
    Opcode.MUL: 4,
    Opcode.DIV: 31,
    Opcode.SIN: 17,
    Opcode.COS: 17,
    Opcode.EXP: 22,
    Opcode.LOG: 23,
}


@dataclass(frozen=True)
class NamedCircuit:
    program: Program
    inputs: Mapping[int, Port]  # by column
    output: Port
    bound: float = math.inf  # none comes with it, and `drift` may be too loose to use

    @classmethod
    def of(cls, model: Model, index: int, format: Format) -> "NamedCircuit":
        def port(scale: Scale) -> Port:
            step = scale.unit / format.one
            return Port(format.width, True, scale.shift, step, format.lowest, format.highest)

        program = lower(model.front[index].searched, format)
        if len(program.nodes) > MAX_NODES:
            raise InputError(f"the circuit would have more than {MAX_NODES:,} nodes")
        for column in program.columns:
            low, high, shift, unit = model.input_scales[column]
            reach = max(abs(low - shift), abs(high - shift)) / abs(unit)
            if reach * format.one > -format.lowest:
                raise InputError(
                    f"column {model.features[column]!r} reaches {reach:.3g} once scaled, which "
                    f"overflows {format}"
                )
        inputs = {column: port(model.input_scales[column]) for column in program.columns}
        return cls(program, inputs, port(model.target_scale))

    def drift(self, searched: Expression, spans: Mapping[int, Span]) -> float:
        """A bound on the error from the formula, which may be infinite."""
        one, scaled = self.program.format.one, {}
        for column, port in self.inputs.items():
            low, high, whole = spans[column]
            is_exact = whole and port.shift % 1 == 0 and 1 / port.step % 1 == 0
            ends = sorted((end - port.shift) / port.step / one for end in (low, high))
            scaled[column] = ends[0], ends[1], 0.0 if is_exact else 0.5 / one
        return drift(self.program, searched, scaled) * one * abs(self.output.step)

    @property
    def area(self) -> int:
        """As `area.py` counts it. Hard multipliers are most of it, and registers the rest."""
        format, nodes = self.program.format, self.program.nodes

        def limbs(place: int) -> int:
            """The 18-bit pieces of a factor. A power of two needs no multiplier."""
            node = nodes[place]
            if not isinstance(node, Constant):
                return -(-(format.width - 1) // LIMB_BITS)
            odd = abs(node.word) >> trailing_zeros(node.word)
            return 0 if odd <= 1 else -(-abs(node.word).bit_length() // LIMB_BITS)

        area = 0
        for node in nodes:
            if not isinstance(node, Operation):
                continue
            area += format.width * _REGISTERED_WORDS[node.opcode]
            if node.opcode == Opcode.MUL:
                area += limbs(node.a) * limbs(node.b) * (MULTIPLIER_LUTS + 2 * format.width)
            elif node.opcode not in (Opcode.ADD, Opcode.SUB):
                area += (2 * max(limbs(node.a), 1) + 1) * MULTIPLIER_LUTS + BLOCK_RAM_LUTS
        return area

    def run(self, inputs: Mapping[int, Any]) -> Indices:
        return self._run(inputs)[0]

    def saturates(self, inputs: Mapping[int, Any]) -> bool:
        return self._run(inputs)[1]

    def _run(self, inputs: Mapping[int, Any]) -> tuple[Indices, bool]:
        shape = np.broadcast_shapes(*map(np.shape, inputs.values()))
        columns = np.empty((max(inputs, default=0) + 1, *shape), np.int64)
        for column, words in inputs.items():
            columns[column] = words
        results, saturated = self.program.run_words(columns.reshape(len(columns), -1))
        return results.reshape(shape), saturated
