"""Puts registers into a netlist where a 100 MHz clock needs them, on a speed grade 6 ECP5."""

from dataclasses import dataclass

from cocgp.circuits.netlist import Node, as_logic, ordered

# In nanoseconds, with typical wiring, from nextpnr's reports.
LOGIC_TIME = 7.6  # of a 10 ns clock; the rest is for the registers and for unlucky placement
LUT_TIME = 1.2
ADDER_TIME = 1.7
CARRY_TIME = 0.04  # a bit
WIDE_MUX_TIME = 0.45  # for each doubling of a table past 16 entries

WIRING = ("input", "constant", "shift", "field", "join")


@dataclass(frozen=True)
class Pipeline:
    nodes: list[Node]  # operands first; the last is the result
    stages: dict[Node, int]  # how many registers lie between the inputs and each node

    @classmethod
    def of(cls, result: Node) -> "Pipeline":
        nodes = ordered(as_logic(result))
        ready: dict[Node, tuple[int, float]] = {}
        for node in nodes:
            stage, start = max((ready[arg] for arg in node.args), default=(0, 0.0))
            merges = any(
                ready[source][0] == stage and _must_end_stage(source, node)
                for source in _sources(node)
            )
            if start and (merges or start + _delay(node) > LOGIC_TIME):
                stage, start = stage + 1, 0
            ready[node] = stage, start + _delay(node)
        return cls(nodes, {node: stage for node, (stage, _) in ready.items()})

    @property
    def result(self) -> Node:
        return self.nodes[-1]

    @property
    def latency(self) -> int:
        """The result has a register of its own."""
        return self.stages[self.result] + 1

    def last_stages(self) -> dict[Node, int]:
        """The stage up to which registers must carry each node."""
        last = self.stages | {self.result: self.latency}
        for node in self.nodes:
            for arg in node.args:
                last[arg] = max(last[arg], self.stages[node])
        return last


def _sources(node: Node) -> list[Node]:
    """The logic that a node reads, through any wiring."""
    return [each for arg in node.args for each in (_sources(arg) if arg.op in WIRING else [arg])]


def _must_end_stage(source: Node, reader: Node) -> bool:
    """A register's own reset does a clamp's work. And Yosys would copy a table into each bit of
    the multiplier that reads it, to save a little time."""
    if reader.op in WIRING or not _delay(source):
        return False
    return source.op == "clamp" or (source.op, reader.op) == ("rom", "multiple")


def clamped_sides(node: Node) -> int:
    return (node.args[0].low < node.low) + (node.high < node.args[0].high)


def _delay(node: Node) -> float:
    match node.op:
        case "add" | "sub":
            return ADDER_TIME + CARRY_TIME * node.bits
        case "multiple" | "choose":
            return LUT_TIME + 0.3  # one signal steers every bit
        case "rom":
            return (
                LUT_TIME + WIDE_MUX_TIME * max((len(node.numbers) - 1).bit_length() - 4, 0) ** 1.3
            )
        case "rank":
            return LUT_TIME * min((node.args[0].bits + 2) // 4 + (len(node.numbers) > 1), 5)
        case "window":
            return LUT_TIME * (0.5 + 0.75 * node.args[1].bits)
        case "clamp" if clamped_sides(node):
            return LUT_TIME * (1.5 + node.bits / 6)
    return 0.0
