"""Holds the parent and one child. Mutations are undone, so that no genome is ever copied."""

from amaranth import Module, Mux, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.commands import Part
from cocgp_hdl.lane.shapes import Shapes, is_binary
from cocgp_hdl.registers import LutRam, delay, register

NODE_GENES = {Part.FUNCTION: "op", Part.FIRST: "first", Part.SECOND: "second"}


class Genome(wiring.Component):
    """Reads and writes the gene at `place`.

    `set_both` or `set_child` stores `value` there, and `restore` gives the child the parent's gene.
    `LATENCY` clocks later, `parent_gene` is the parent's gene and `child_node` is the child's whole
    node. A clock after that, `changed` tells whether any `set_child` since `new_child` has
    altered a gene that is active in the parent, whose active nodes are `parent_active`.
    """

    LATENCY = 3

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "place": In(shapes.place),
                "value": In(shapes.source.size),
                "set_both": In(1),
                "set_child": In(1),
                "restore": In(1),
                "new_child": In(1),
                "parent_active": In(shapes.config.nodes),
                "parent_gene": Out(shapes.source.size),
                "child_node": Out(shapes.node),
                "child_output": Out(shapes.source),
                "changed": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shapes, nodes = self._shapes, self._shapes.config.nodes
        place, value = [self.place], [self.value]
        for _ in range(self.LATENCY):
            place.append(delay(m, place[-1]))
            value.append(delay(m, value[-1]))

        # The child is written last, when the parent's gene is at hand to restore.
        child_gene = Mux(delay(m, self.restore, 3), self.parent_gene, value[3])
        sets_child = delay(m, self.set_both | self.set_child | self.restore, 2)
        parent_genes: dict[Part, Value] = {}
        for part in Part:
            to_parent = delay(m, self.set_both & (place[0].part == part))
            to_child = delay(m, sets_child & (place[2].part == part))
            if part == Part.OUTPUT:
                parent_genes[part] = register(len(self.value))
                with m.If(to_parent):
                    m.d.sync += parent_genes[part].eq(value[1])
                with m.If(to_child):
                    m.d.sync += self.child_output.eq(child_gene)
            else:
                name = NODE_GENES[part]
                parent = LutRam(m, f"parent_{name}", shapes.node[name].width, nodes)
                child = LutRam(m, f"child_{name}", shapes.node[name].width, nodes)
                parent.write(place[1].node, value[1], to_parent)
                child.write(place[3].node, child_gene, to_child)
                parent_genes[part] = parent.read(place[1].node)
                m.d.comb += Value.cast(self.child_node[name]).eq(child.read(place[2].node))

        node_active = delay(m, self.parent_active.bit_select(place[1].node, 1))
        matters = register(1)
        with m.Switch(place[2].part):
            for part, active in {
                Part.FUNCTION: node_active,
                Part.FIRST: node_active,
                Part.SECOND: node_active & is_binary(parent_genes[Part.FUNCTION]),
                Part.OUTPUT: 1,
            }.items():
                with m.Case(part):
                    m.d.sync += [self.parent_gene.eq(parent_genes[part]), matters.eq(active)]

        with m.If(delay(m, self.set_child, 3) & matters & (value[3] != self.parent_gene)):
            m.d.sync += self.changed.eq(1)
        with m.If(self.new_child):
            m.d.sync += self.changed.eq(0)
        return m
