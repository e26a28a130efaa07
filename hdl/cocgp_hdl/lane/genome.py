"""Holds the parent, and the offspring as an overlay on it, so that no genome is ever copied."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.commands import Part
from cocgp_hdl.lane.shapes import Shapes, is_binary
from cocgp_hdl.registers import LutRam, delay, register

NODE_GENES = {Part.FUNCTION: "op", Part.FIRST: "first", Part.SECOND: "second"}


class Genome(wiring.Component):
    """Reads and writes the gene at `place`.

    `edit_parent` or `edit_child` stores `value` there, and `revert` makes the child the parent's
    equal again. `LATENCY` clocks later, `parent_gene` is the parent's gene, `child_node` is the
    child's whole node, and `changed` tells whether an edit of the child since the last revert has
    altered a gene that is active in the parent, whose active nodes are `parent_active`.
    """

    LATENCY = 3

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "place": In(shapes.place),
                "value": In(shapes.source.size),
                "edit_parent": In(1),
                "edit_child": In(1),
                "revert": In(1),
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
        place, value, revert = delay(m, self.place), delay(m, self.value), delay(m, self.revert)

        def edits(part: Part) -> tuple[Signal, Signal]:
            here = self.place.part == part
            return delay(m, self.edit_parent & here), delay(m, self.edit_child & here)

        parent_genes = {}
        for part, name in NODE_GENES.items():
            width = shapes.node[name].width
            edit_parent, edit_child = edits(part)
            parent = LutRam(m, f"parent_{name}", width, nodes)
            child = LutRam(m, f"child_{name}", width, nodes)
            parent.write(place.node, value, edit_parent)
            child.write(place.node, value, edit_child)
            overlaid = register(nodes, f"overlaid_{name}")
            with m.If(revert):
                m.d.sync += overlaid.eq(0)
            with m.Else():
                m.d.sync += overlaid.eq(overlaid | edit_child << place.node)
            parent_genes[part] = parent.read(place.node)
            is_overlaid = delay(m, overlaid.bit_select(place.node, 1))
            gene = Mux(is_overlaid, child.read(place.node), parent_genes[part])
            m.d.comb += Value.cast(self.child_node[name]).eq(delay(m, gene))

        edit_parent, edit_child = edits(Part.OUTPUT)
        parent_output, child_output = register(len(value)), register(len(value))
        parent_genes[Part.OUTPUT] = parent_output
        m.d.comb += self.child_output.eq(child_output)
        with m.If(edit_parent):
            m.d.sync += parent_output.eq(value)
        with m.If(edit_child):
            m.d.sync += child_output.eq(value)
        with m.Elif(revert):
            m.d.sync += child_output.eq(parent_output)

        part, new = delay(m, place.part), delay(m, value)
        node_active = delay(m, self.parent_active.bit_select(place.node, 1))
        active = {
            Part.FUNCTION: node_active,
            Part.FIRST: node_active,
            Part.SECOND: node_active & is_binary(parent_genes[Part.FUNCTION]),
            Part.OUTPUT: 1,
        }
        editing = delay(m, self.edit_child, 2)
        with m.Switch(part):
            for case, gene in parent_genes.items():
                with m.Case(case):
                    m.d.sync += self.parent_gene.eq(gene)
                    with m.If(editing & active[case] & (new != gene)):
                        m.d.sync += self.changed.eq(1)
        with m.If(revert):
            m.d.sync += self.changed.eq(0)
        return m
