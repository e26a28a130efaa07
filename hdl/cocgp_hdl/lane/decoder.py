"""Finds an offspring's active nodes, walking back from its output one node a clock."""

from amaranth import Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.commands import Kind
from cocgp_hdl.lane.genome import Genome
from cocgp_hdl.lane.shapes import Shapes, is_binary
from cocgp_hdl.opcodes import Opcode
from cocgp_hdl.registers import delay, register


class Decoder(wiring.Component):
    """After a pulse on `start`, emits an `instruction` for each active node, the output first.

    While `walking` it asks the genome for `node`, whose `genes` come back. By the pulse on `done`,
    `active` marks the active nodes and `size` counts them.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        nodes = shapes.config.nodes
        super().__init__(
            {
                "start": In(1),
                "output": In(shapes.source),
                "walking": Out(1),
                "node": Out(shapes.node_bits),
                "genes": In(shapes.node),
                "emit": Out(1),
                "instruction": Out(shapes.instruction),
                "done": Out(1),
                "active": Out(nodes),
                "size": Out(range(nodes + 1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shapes, genes = self._shapes, self.genes

        def mark(source: Value, used: Value | int) -> Value:
            return (used & (source.kind == Kind.NODE)) << source.index[: shapes.node_bits]

        m.d.sync += self.node.eq(self.node - 1)
        with m.If(self.node == 0):
            m.d.sync += self.walking.eq(0)

        arrived = delay(m, self.walking, Genome.LATENCY, reset=True)
        following = delay(m, self.node, Genome.LATENCY - 1)
        node = delay(m, following)
        marked = register(shapes.config.nodes)
        is_active = register(1)
        instruction = register(shapes.instruction)
        m.d.comb += [self.instruction.eq(instruction), self.active.eq(marked)]
        m.d.sync += [
            instruction.genes.eq(genes),
            instruction.node.eq(node),
            self.emit.eq(arrived & is_active),
        ]

        # The following node's mark is looked up a clock early, so this node's own reads bypass it.
        binary = is_binary(genes.op)
        first, second = (
            (source.kind == Kind.NODE) & (source.index == following)
            for source in (genes.first, genes.second)
        )
        with m.If(arrived):
            reads_following = is_active & (first | second & binary)
            m.d.sync += is_active.eq(marked.bit_select(following, 1) | reads_following)
        with m.If(arrived & is_active):
            m.d.sync += [
                marked.eq(marked | mark(genes.first, 1) | mark(genes.second, binary)),
                self.size.eq(self.size + 1),
            ]

        is_terminal = self.output.kind != Kind.NODE
        with m.If(self.start):
            m.d.sync += [
                self.walking.eq(~is_terminal),
                self.node.eq(self.output.index),
                marked.eq(mark(self.output, 1)),
                is_active.eq(1),
                self.size.eq(0),
                self.emit.eq(is_terminal),
                instruction.genes.op.eq(Opcode.ADD),
                instruction.genes.first.eq(self.output),
                instruction.genes.second.kind.eq(Kind.ZERO),
            ]
        last = Signal()
        m.d.sync += [last.eq(self.start & is_terminal | arrived & (node == 0)), self.done.eq(last)]
        return m
