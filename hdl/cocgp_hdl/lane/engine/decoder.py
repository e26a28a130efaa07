"""Finds an offspring's active nodes as they stream past, from its output back to node 0."""

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.lane.shapes import Shapes
from cocgp_hdl.registers import register


class Decoder(wiring.Component):
    """Says whether the node with these `genes` is `active`, in the same clock.

    A clock after `start`, `genes.first` is the output's source, and each node then follows in
    turn. `following` is the number of the next clock's node.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "start": In(1),
                "genes": In(shapes.genes),
                "binary": In(1),
                "following": In(shapes.node_bits),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shapes, genes = self._shapes, self.genes
        marked, active = register(shapes.config.nodes), register(1)
        reads = [
            (active & genes.first.is_node, genes.first.index[: shapes.node_bits]),
            (active & genes.second.is_node & self.binary, genes.second.index[: shapes.node_bits]),
        ]

        # The following node's mark is looked up a clock early, so this node's own reads bypass it.
        first, second = (used & (index == self.following) for used, index in reads)
        m.d.sync += active.eq(marked.bit_select(self.following, 1) | first | second)
        m.d.sync += marked.eq(marked | reads[0][0] << reads[0][1] | reads[1][0] << reads[1][1])
        with m.If(self.start):
            m.d.sync += [marked.eq(0), active.eq(1)]
        m.d.comb += self.active.eq(active)
        return m
