"""Issues one node × row each clock, an instruction on a tile of rows at a time.

A result can be read TURNS tiles after it was issued. Under a loss that adds up, that many jobs
take turns, each one program on one tile. A correlation needs all its rows anyway, so there one
program fills every turn, with tile after tile.
"""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from cocgp_hdl.lane.shapes import TILE, TILE_BITS, TURNS, Kind, Shapes, Step
from cocgp_hdl.opcodes import Opcode
from cocgp_hdl.registers import LutRam, Queue, delay, register

TURN_BITS = exact_log2(TURNS)
ROTATE, HIRE, ISSUE = 0, TILE - 4, TILE - 1  # the rows of one burst at which the next is prepared
SUMS_TURN = 1  # the one that counts in a step on the sums, which need a turn to arrive

# How each step past the nodes differs from multiplying the program's output by itself
CORRELATION = {
    Step.WEIGH: (Opcode.MUL, Kind.RESULT, Kind.TARGET),
    Step.MEAN: (Opcode.MUL, Kind.RESULT, Kind.TARGET),
    Step.MATCH: (Opcode.MUL, Kind.RESULT, Kind.TARGET),
    Step.SQUARE: (Opcode.MUL, Kind.RESULT, Kind.RESULT),
    Step.LESS_MEAN: (Opcode.MUL, Kind.SUM, Kind.SUM),
    Step.LOG_SPREAD: (Opcode.LOG, Kind.SUM, Kind.SUM),
    Step.LESS_MATCH: (Opcode.MUL, Kind.SUM, Kind.SUM),
    Step.LOG_LEFT: (Opcode.LOG, Kind.SUM, Kind.SUM),
}


class Sequencer(wiring.Component):
    """Holds the ring of instructions that the renamer `writes`, and runs the `job` it `submits`.

    A `survivor` that the tally `returns` goes before any new job. While `filling`, results go to
    the cache of the parent's values.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "correlates": In(1),
                "filling": In(1),
                "last_row": In(shapes.row),
                "writes": In(1),
                "tail": In(shapes.ring_bits),
                "instruction": In(shapes.instruction),
                "submits": In(1),
                "job": In(shapes.job),
                "returns": In(1),
                "survivor": In(shapes.job),
                "issue": Out(shapes.issue),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shapes = self._shapes
        ticks, row = Signal(TILE, init=1), Signal(TILE_BITS)
        m.d.sync += [ticks.eq(ticks.rotate_left(1)), row.eq(row + 1)]
        ring = LutRam(m, "ring", shapes.instruction, 2**shapes.ring_bits)
        ring.write(self.tail, self.instruction, self.writes)

        context = data.StructLayout({"job": shapes.job, "counter": shapes.ring_bits})
        turns, live = [register(context) for _ in range(TURNS)], Signal(TURNS)
        current, step = turns[0], Signal(Step)
        instruction = ring.read(current.counter)
        with m.If(ticks[ROTATE] & ~self.correlates):
            m.d.sync += [
                turn.eq(after) for turn, after in zip(turns, turns[1:] + turns[:1], strict=True)
            ]
            m.d.sync += live.eq(live.rotate_right(1))
        self._hire(m, current, live[0], ticks[HIRE])

        burst, valid = register(shapes.burst), Signal()
        upcoming, last_counted = self._burst(m, current, instruction, step)
        counted, last_row = register(1), register(TILE_BITS)
        with m.If(row == last_row):
            m.d.sync += counted.eq(0)
        with m.If(ticks[ISSUE]):
            m.d.sync += [burst.eq(upcoming), valid.eq(live[0])]
            m.d.sync += Cat(last_row, counted).eq(last_counted)
            with m.If(live[0]):
                self._advance(m, current, live[0], step, instruction.last)
        m.d.comb += [
            self.issue.burst.eq(burst),
            self.issue.burst.valid.eq(valid),
            self.issue.ticks.eq(ticks),
            self.issue.row.eq(row),
            self.issue.counted.eq(counted),
        ]
        return m

    def _hire(self, m: Module, current: Signal, live: Value, now: Value) -> None:
        m.submodules.fresh = fresh = Queue(self._shapes.job)
        m.submodules.survivors = survivors = Queue(self._shapes.job)
        m.d.comb += [
            fresh.push.eq(self.submits),
            fresh.item.eq(self.job),
            survivors.push.eq(self.returns),
            survivors.item.eq(self.survivor),
        ]
        with m.If(now & ~live):
            for source, chosen in (fresh, ~survivors.out.valid), (survivors, survivors.out.valid):
                with m.If(chosen):
                    job = source.out.payload
                    m.d.comb += source.out.ready.eq(1)
                    m.d.sync += [current.job.eq(job), current.counter.eq(job.start)]
                    m.d.sync += live.eq(source.out.valid)

    def _advance(self, m: Module, current: Signal, live: Value, step: Signal, last: Value) -> None:
        turn, group = current.job.tile[:TURN_BITS], current.job.tile[TURN_BITS:]
        with m.If(~self.correlates):
            m.d.sync += [current.counter.eq(current.counter + 1), live.eq(~last)]
        with m.Else():
            m.d.sync += turn.eq(turn + 1)
        with m.If(self.correlates & (turn == TURNS - 1)):
            with m.If(~last):
                m.d.sync += current.counter.eq(current.counter + 1)
            with m.Elif((step == Step.SQUARE) & (group != self.last_row[TILE_BITS + TURN_BITS :])):
                m.d.sync += [step.eq(Step.NODE), group.eq(group + 1)]
                m.d.sync += current.counter.eq(current.job.start)
            with m.Elif(step == max(Step)):
                m.d.sync += [step.eq(Step.NODE), live.eq(0)]
            with m.Else():
                m.d.sync += step.eq(step + 1)

    def _burst(
        self, m: Module, current: Signal, instruction: Signal, step: Signal
    ) -> tuple[Signal, Value]:
        """The burst for an instruction; and its last row that counts, below whether any does."""
        shapes, tile = self._shapes, current.job.tile
        burst, node_bits = Signal(shapes.burst), shapes.node_bits

        def fresh(position: Value) -> Value:
            by_turn = Cat(tile[:TURN_BITS], position[:node_bits])
            return Mux(self.correlates, by_turn, position[: shapes.ring_bits])

        def cached(node: Value) -> Value:
            return Cat(tile[0], node[:node_bits], 1)

        own = fresh(current.counter)
        for operand, renamed in (
            (burst.first, instruction.first),
            (burst.second, instruction.second),
        ):
            source = shapes.source(renamed.index[: shapes.source.size])
            with m.If(step != Step.NODE):
                m.d.comb += operand.index.eq(own)
            with m.Elif(renamed.fresh):
                m.d.comb += [operand.kind.eq(Kind.RESULT), operand.index.eq(fresh(renamed.index))]
            with m.Elif(source.is_node):
                m.d.comb += [operand.kind.eq(Kind.RESULT), operand.index.eq(cached(source.index))]
            with m.Else():
                m.d.comb += operand.kind.eq(Mux(source.index[-1], Kind.CONSTANT, Kind.INPUT))
                m.d.comb += operand.index.eq(source.index)

        m.d.comb += burst.op.eq(instruction.op)
        with m.If(instruction.lone):
            m.d.comb += [burst.op.eq(Opcode.ADD), burst.second.kind.eq(Kind.ZERO)]
        with m.Switch(step):
            for case, (op, first, second) in CORRELATION.items():
                with m.Case(case):
                    m.d.comb += [burst.op.eq(op), burst.first.kind.eq(first)]
                    m.d.comb += burst.second.kind.eq(second)

        last_tile = self.last_row[TILE_BITS:]
        is_final, has_rows = delay(m, tile == last_tile), delay(m, tile <= last_tile)
        on_sums, sums_turn = delay(m, step > Step.SQUARE), tile[:TURN_BITS] == SUMS_TURN
        m.d.comb += [
            burst.job.eq(current.job),
            burst.step.eq(step),
            burst.stored.eq(step <= Step.WEIGH),
            burst.destination.eq(Mux(self.filling, cached(instruction.node), own)),
            burst.scored.eq(
                Mux(self.correlates, (step == max(Step)) & sums_turn, instruction.last)
            ),
            burst.opening.eq(self.correlates | (tile == 0)),
            burst.final.eq(self.correlates | is_final),
        ]
        rows = Cat(Mux(is_final, self.last_row, TILE - 1)[:TILE_BITS], has_rows)
        return burst, Mux(on_sums, sums_turn << TILE_BITS, rows)
