"""Remembers a generation's mutations, so that an offspring is just a position in this log."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.commands import LOG_DEPTH, MAX_GENERATION_MUTATIONS
from cocgp_hdl.lane.shapes import Shapes
from cocgp_hdl.registers import BlockRam, register


class MutationLog(wiring.Component):
    """A ring of mutations.

    `append` adds `drawn` while there is `room`, and `forget` frees all that has been played. Three
    pulses play mutations, with `undoing`, `breeding` or `committing` high, until `played`:

    - `undo` plays the latest offspring's again;
    - `breed`, once `ready`, does so too if need be, and then plays the next one's, at `origin`;
    - `commit` plays those at `winner`.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "append": In(1),
                "drawn": In(shapes.mutation),
                "room": Out(1),
                "ready": Out(1),
                "undo": In(1),
                "breed": In(1),
                "origin": Out(shapes.log_position),
                "commit": In(1),
                "winner": In(shapes.log_position),
                "forget": In(1),
                "undoing": Out(1),
                "breeding": Out(1),
                "committing": Out(1),
                "played": Out(1),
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
        reading, fetching, valid = Signal(), Signal(), Signal()
        to_undo, to_breed = Signal(), Signal()  # the latter stays high until that is undone
        m.d.sync += [cursor.eq(cursor + 1), fetching.eq(reading), valid.eq(fetching)]
        m.d.comb += [
            self.mutation.eq(ring.read(cursor)),
            self.undoing.eq(valid & to_undo),
            self.breeding.eq(valid & ~to_undo & to_breed),
            self.committing.eq(valid & ~to_undo & ~to_breed),
            self.played.eq(valid & self.mutation.last & ~(to_undo & to_breed)),
        ]
        with m.If(self.played):
            m.d.sync += [reading.eq(0), fetching.eq(0), valid.eq(0)]
        with m.If(self.undoing & self.mutation.last):
            m.d.sync += [to_undo.eq(0), self.origin.eq(unplayed)]
        with m.If(self.breeding):
            m.d.sync += unplayed.eq(unplayed + 1)

        with m.If(self.undo | self.breed):
            m.d.sync += [cursor.eq(self.origin), reading.eq(1)]
            m.d.sync += [to_undo.eq(to_breed), to_breed.eq(self.breed)]
        with m.If(self.commit):
            m.d.sync += [cursor.eq(self.winner), reading.eq(1)]
        return m
