"""The formula as an Amaranth component, built from the core's own units."""

from typing import Any

from amaranth import Cat, Const, Module, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp.export.fixed_point import Deployment
from cocgp.export.text import identifiers
from cocgp.formula.circuit import Constant, Input
from cocgp_hdl.units.alu import compute
from cocgp_hdl.units.pipeline import Step, build


class FormulaCircuit(wiring.Component):
    """Takes a sample on every clock, and gives its result `latency` clocks later.

    | Port | Direction | Meaning |
    |---|---|---|
    | `in_NAME` | in | a word for each column that the formula reads; see `ports` |
    | `valid_in` | in | only marks samples: the pipeline never stalls |
    | `result` | out | the formula's word |
    | `valid_out` | out | `valid_in`, `latency` clocks later; low after a reset |

    `deployment.encode` and `deployment.decode` convert between words and the table's units.
    """

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        circuit, word = deployment.circuit, signed(deployment.format.width)
        names = identifiers(deployment.model.features)
        self.ports = {column: f"in_{names[column]}" for column in circuit.columns}
        inputs = dict.fromkeys(self.ports.values(), In(word))
        super().__init__({**inputs, "valid_in": In(1), "result": Out(word), "valid_out": Out(1)})

        steps: list[Step] = []
        for node in circuit.nodes:
            if isinstance(node, Input):
                steps.append(Step(getattr(self, self.ports[node.column])))
            elif isinstance(node, Constant):
                steps.append(Step(Const(node.word, word), None))
            else:
                steps.append(compute(circuit.format, node.opcode, steps[node.a], steps[node.b]))
        self.latency: int = steps[-1].time or 1
        self._result = steps[-1].at(self.latency)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        valid = Signal(self.latency)
        m.d.sync += valid.eq(Cat(self.valid_in, valid))
        m.d.comb += [self.result.eq(build(m, self._result)), self.valid_out.eq(valid[-1])]
        return m
