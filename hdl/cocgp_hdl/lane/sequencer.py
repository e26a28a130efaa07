"""Queues decoded programs, and issues them one node × row each clock."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from cocgp_hdl.commands import Kind
from cocgp_hdl.lane.shapes import TICKETS, TILE, TILE_BITS, Shapes
from cocgp_hdl.registers import LutRam, delay


class Sequencer(wiring.Component):
    """Runs each program over the subset, a tile of rows at a time.

    `append` adds an `instruction` to the program being written, last instruction first. `submit`
    queues that program, unless it `overflowed`, and `discard` drops it. Each instruction is issued
    for a whole tile, which is what lets the next one read its results without a stall. `useful` is
    high for each node evaluation that is no padding.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "overflowed": Out(1),
                "append": In(1),
                "instruction": In(shapes.instruction),
                "submit": In(1),
                "discard": In(1),
                "last_row": In(range(shapes.config.subset_rows)),
                "valid": Out(1),
                "issue": Out(shapes.issue),
                "useful": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        nodes = self._shapes.config.nodes
        ring = LutRam(m, "ring", self._shapes.instruction, nodes)

        # A spare bit tells a full ring from an empty one.
        base, submitted, tail = (Signal(range(2 * nodes)) for _ in range(3))
        m.submodules.tops = tops = SyncFIFO(width=len(tail), depth=TICKETS)
        full = tail == base ^ nodes
        ring.write(tail, self.instruction, self.append & ~full)
        with m.If(self.append & full):
            m.d.sync += self.overflowed.eq(1)
        with m.Elif(self.append):
            m.d.sync += tail.eq(tail + 1)
        with m.If(self.discard):
            m.d.sync += [tail.eq(submitted), self.overflowed.eq(0)]
        with m.If(self.submit):
            m.d.sync += submitted.eq(tail)
        m.d.comb += [tops.w_data.eq(tail - 1), tops.w_en.eq(self.submit)]

        running = Signal()
        slot, tile = Signal(TILE_BITS), Signal(len(self.last_row) - TILE_BITS)
        counter, top = Signal.like(tail), Signal.like(tail)
        row = Cat(slot, tile)
        is_output = counter == base
        # These hold still for a whole tile, so their registered copies are good at its end.
        tile_done = delay(m, is_output)
        program_done = delay(m, is_output & (tile == self.last_row[TILE_BITS:]))
        slot_done = delay(m, slot == TILE - 2, reset=True)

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

        first_row = delay(m, row == 0)
        is_row = delay(m, row <= self.last_row)
        is_node = self.issue.instruction.genes.second.kind != Kind.ZERO
        m.d.sync += [self.valid.eq(running), self.useful.eq(self.valid & is_node & is_row)]
        m.d.comb += [
            self.issue.instruction.eq(ring.read(counter)),
            self.issue.row.eq(delay(m, row)),
            self.issue.marks.scored.eq(tile_done & is_row),
            self.issue.marks.opening.eq(first_row & delay(m, counter == top)),
            self.issue.marks.charged.eq(first_row & is_node),
            self.issue.marks.closing.eq(tile_done & delay(m, row == self.last_row)),
        ]
        return m
