"""Remembers a generation's mutations, so that an offspring is just a position in this log."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.commands import LOG_DEPTH, MAX_GENERATION_MUTATIONS
from cocgp_hdl.lane.shapes import Shapes
from cocgp_hdl.registers import BlockRam, register


class MutationLog(wiring.Component):
    """A ring of mutations.

    `append` adds `drawn` while there is `room`. Once the next offspring is `ready`, a pulse on
    `play_next` streams its mutations on `valid` and `mutation`, and notes their `origin`. A pulse
    on `play_again` streams those at `winner`. `forget` frees everything that has been played.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "append": In(1),
                "drawn": In(shapes.mutation),
                "room": Out(1),
                "ready": Out(1),
                "play_next": In(1),
                "origin": Out(shapes.log_position),
                "play_again": In(1),
                "winner": In(shapes.log_position),
                "forget": In(1),
                "valid": Out(1),
                "mutation": Out(shapes.mutation),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        position = self._shapes.log_position
        ring = BlockRam(m, "ring", self._shapes.mutation, LOG_DEPTH)

        oldest, unplayed, complete, tail = (Signal(position) for _ in range(4))
        ring.write(tail, self.drawn, self.append)
        with m.If(self.append):
            m.d.sync += tail.eq(tail + 1)
            with m.If(self.drawn.last):
                m.d.sync += complete.eq(tail + 1)
        with m.If(self.forget):
            m.d.sync += oldest.eq(unplayed)
        m.d.sync += [
            self.room.eq((tail - oldest)[: len(tail)] < MAX_GENERATION_MUTATIONS),
            self.ready.eq(unplayed != complete),
        ]

        cursor = register(position)
        reading, fetching, first_time = Signal(), Signal(), Signal()
        m.d.comb += self.mutation.eq(ring.read(cursor))
        m.d.sync += [cursor.eq(cursor + 1), fetching.eq(reading), self.valid.eq(fetching)]
        with m.If(self.valid & self.mutation.last):
            m.d.sync += [reading.eq(0), fetching.eq(0), self.valid.eq(0)]
        with m.If(self.valid & first_time):
            m.d.sync += unplayed.eq(unplayed + 1)

        with m.If(self.play_next):
            m.d.sync += [cursor.eq(unplayed), self.origin.eq(unplayed)]
            m.d.sync += [reading.eq(1), first_time.eq(1)]
        with m.If(self.play_again):
            m.d.sync += [cursor.eq(self.winner), reading.eq(1), first_time.eq(0)]
        return m
