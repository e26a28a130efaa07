"""Queues decoded programs, and issues them one node × row each clock."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from cocgp_hdl.lane.shapes import TICKETS, TILE_BITS, Shapes
from cocgp_hdl.registers import LutRam, delay


class Sequencer(wiring.Component):
    """Runs each program over the subset, a tile of rows at a time.

    While there is `room`, `append` adds an `instruction` to the program being written, last
    instruction first; `submit` queues that program and `discard` drops it. Each instruction is
    issued for a whole tile, which is what lets the next one read its results without a stall.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "room": Out(1),
                "append": In(1),
                "instruction": In(shapes.instruction),
                "submit": In(1),
                "discard": In(1),
                "last_row": In(range(shapes.config.subset_rows)),
                "valid": Out(1),
                "issue": Out(shapes.issue),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        nodes = self._shapes.config.nodes
        ring = LutRam(m, "ring", self._shapes.instruction, 2 * nodes)

        # A spare bit tells a full ring from an empty one.
        base, submitted, tail = (Signal(range(4 * nodes)) for _ in range(3))
        m.submodules.tops = tops = SyncFIFO(width=len(tail), depth=TICKETS)
        ring.write(tail, self.instruction, self.append)
        with m.If(self.append):
            m.d.sync += tail.eq(tail + 1)
        with m.If(self.discard):
            m.d.sync += tail.eq(submitted)
        with m.If(self.submit):
            m.d.sync += submitted.eq(tail)
        m.d.comb += [tops.w_data.eq(tail - 1), tops.w_en.eq(self.submit)]
        m.d.sync += self.room.eq((submitted - base)[: len(tail)] <= nodes)

        running = Signal()
        slot, tile = Signal(TILE_BITS), Signal(len(self.last_row) - TILE_BITS)
        counter, top = Signal.like(tail), Signal.like(tail)
        row = Cat(slot, tile)
        is_output = counter == base
        # These hold still for a whole tile, so their registered copies are good at its end.
        tile_done = delay(m, is_output)
        program_done = delay(m, is_output & (tile == self.last_row[TILE_BITS:]))
        slot_done = delay(m, slot == 2**TILE_BITS - 2, reset=True)

        with m.If(running):
            m.d.sync += slot.eq(slot + 1)
        with m.If(slot_done & program_done):
            m.d.sync += base.eq(top + 1)
        with m.If(~running | slot_done & program_done):
            m.d.comb += tops.r_en.eq(1)
            m.d.sync += [running.eq(tops.r_rdy), tile.eq(0)]
            m.d.sync += [top.eq(tops.r_data), counter.eq(tops.r_data)]
        with m.Elif(slot_done & tile_done):
            m.d.sync += [tile.eq(tile + 1), counter.eq(top)]
        with m.Elif(slot_done):
            m.d.sync += counter.eq(counter - 1)

        m.d.sync += self.valid.eq(running)
        m.d.comb += [
            self.issue.instruction.eq(ring.read(counter)),
            self.issue.row.eq(delay(m, row)),
            self.issue.scored.eq(tile_done & delay(m, row <= self.last_row)),
            self.issue.closing.eq(tile_done & delay(m, row == self.last_row)),
        ]
        return m
