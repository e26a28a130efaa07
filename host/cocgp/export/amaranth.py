"""The formula as an Amaranth component: from its netlist, or from the core's own units."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp.circuits.deployment import Deployment
from cocgp.circuits.netlist import Node
from cocgp.circuits.pipeline import Pipeline
from cocgp.circuits.program import Constant, Input, Program
from cocgp.circuits.synthesis import Circuit
from cocgp.export.text import port_names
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
        self.deployment, circuit = deployment, deployment.circuit
        self.ports = port_names(deployment.model.features, circuit.inputs)
        inputs = {self.ports[c]: In(Shape(p.bits, p.signed)) for c, p in circuit.inputs.items()}
        result = Out(Shape(circuit.output.bits, circuit.output.signed))
        super().__init__({**inputs, "valid_in": In(1), "result": result, "valid_out": Out(1)})

        signals = {column: getattr(self, name) for column, name in self.ports.items()}
        if isinstance(circuit, Circuit):
            self.latency: int = circuit.pipeline.latency
            self._build = lambda m: _from_netlist(m, circuit.pipeline, signals)
        else:
            last = _from_units(circuit.program, signals)
            self.latency = last.time or 1
            self._build = lambda m: build(m, last.at(self.latency))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        valid = Signal(self.latency)
        m.d.sync += valid.eq(Cat(self.valid_in, valid))
        m.d.comb += [self.result.eq(self._build(m)), self.valid_out.eq(valid[-1])]
        return m


def _from_units(program: Program, inputs: dict[int, Signal]) -> Step:
    steps: list[Step] = []
    for node in program.nodes:
        if isinstance(node, Input):
            steps.append(Step(inputs[node.column]))
        elif isinstance(node, Constant):
            steps.append(Step(Const(node.word, Shape(program.format.width, True)), None))
        else:
            steps.append(compute(program.format, node.opcode, steps[node.a], steps[node.b]))
    return steps[-1]


def _from_netlist(m: Module, pipeline: Pipeline, inputs: dict[int, Signal]) -> Value:
    signals: dict[tuple[Node, int], Value] = {}

    def at(node: Node, stage: int) -> Value:
        return Const(node.low) if node.op == "constant" else signals[node, stage]

    for node, last in pipeline.last_stages().items():
        if node.op == "constant":
            continue
        stage, shape = pipeline.stages[node], Shape(node.bits, node.signed)
        operands = [at(arg, stage) for arg in node.args]
        signals[node, stage] = Signal(
            shape, name=node.op, attrs={"keep": 1} if node.op in ("add", "sub") else {}
        )
        value = inputs[node.numbers[0]] if node.op == "input" else _value(node, *operands)
        m.d.comb += signals[node, stage].eq(value)
        for later in range(stage + 1, last + 1):
            signals[node, later] = Signal(shape, name="held", reset_less=True)
            m.d.sync += signals[node, later].eq(signals[node, later - 1])
    return at(pipeline.result, pipeline.latency)


def _value(node: Node, a: Value, b: Value = None, c: Value = None) -> Value:
    numbers = node.numbers
    match node.op:
        case "add":
            return a + b
        case "sub":
            return a - b
        case "join":
            return a | b
        case "shift":
            return a.shift_left(numbers[0])
        case "field":
            return a ^ numbers[1]  # its signal keeps the low bits
        case "window":
            return a >> b
        case "multiple":
            rows = [
                _times(a, numbers[0] + digit, numbers[1]) for digit in range(node.args[1].high + 1)
            ]
            return Array(rows)[b]
        case "rom":
            count, first = 1 << (len(numbers) - 1).bit_length(), node.args[0].low
            entries = [
                numbers[min((place - first) % count, len(numbers) - 1)] for place in range(count)
            ]
            return Array(entries)[(a & count - 1).as_unsigned()]
        case "rank":
            return _rank(a, numbers, 0)
        case "choose":
            return Mux(a, b, c)
    return Mux(a < node.low, node.low, Mux(a > node.high, node.high, a))


def _rank(a: Value, thresholds: tuple[int, ...], passed: int) -> Value:
    if not thresholds:
        return Const(passed)
    half = len(thresholds) // 2
    above = _rank(a, thresholds[half + 1 :], passed + half + 1)
    return Mux(a >= thresholds[half], above, _rank(a, thresholds[:half], passed))


def _times(a: Value, factor: int, places: int) -> Value:
    row = (a | Const(0, Shape(len(a) + 1, True))).shift_left(places + abs(factor) - 1)
    return ~row if factor < 0 else row if factor else Const(0)
