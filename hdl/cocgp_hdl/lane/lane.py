"""An island's place on the bus."""

from amaranth import Cat, Module, Mux, ResetInserter
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.commands import Space
from cocgp_hdl.config import CoreConfig
from cocgp_hdl.lane.island import Island
from cocgp_hdl.lane.shapes import Shapes
from cocgp_hdl.registers import delay, register


class Lane(wiring.Component):
    """Passes the bus from `left` to `right` through a register, adding its own state and replies.

    Lanes form a chain, so they are all alike and no signal has to reach more than one of them.
    """

    def __init__(self, config: CoreConfig) -> None:
        self._shapes = Shapes(config)
        super().__init__({"left": In(self._shapes.bus), "right": Out(self._shapes.bus)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        left = self.left
        island = Island(self._shapes)
        right = register(self._shapes.bus)
        m.submodules.island = ResetInserter(right.abort)(island)
        m.d.sync += [
            right.eq(left),
            right.lanes.eq(left.lanes[1:]),
            right.busy.eq(left.busy | island.busy),
            right.replying.eq(left.replying | island.replying),
            right.reply.eq(Mux(island.replying, island.reply, left.reply)),
        ]
        spaces = Cat(left.lanes[0] & (left.space == code) for code in range(max(Space) + 1))
        m.d.comb += [
            self.right.eq(right),
            island.access.spaces.eq(delay(m, spaces)),
            island.access.address.eq(right.address),
            island.access.data.eq(right.data),
        ]
        return m
