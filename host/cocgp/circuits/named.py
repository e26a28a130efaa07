"""A formula in one named format, built from the core's own units, as it was searched."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cocgp.arrays import Indices
from cocgp.circuits.inputs import Port
from cocgp.errors import InputError
from cocgp.formula.circuit import Circuit as Program
from cocgp.formula.circuit import lower
from cocgp.model import Model, Scale
from cocgp_hdl.number import Format

MAX_NODES = 1000


@dataclass(frozen=True)
class NamedCircuit:
    program: Program
    inputs: Mapping[int, Port]  # by column
    output: Port
    bound: float = math.inf  # saturation and the units' tables defeat one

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

    @property
    def area(self) -> int:
        return 0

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
