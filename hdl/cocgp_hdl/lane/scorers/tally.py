"""Adds up each offspring's terms, a tile at a time, and gives up on those that can't win."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.lane.shapes import TICKETS, TILE, Shapes
from cocgp_hdl.registers import LutRam, below, delay, held, register

TERM_LATENCY = 3  # clocks from a result to every scorer's term
LEAD = 2  # clocks by which the tally hears of an issue before it adds that row's term


class Tally(wiring.Component):
    """Takes the `term` for each `issue` LEAD − 1 clocks after it.

    No term is negative, so a sum that passes `bound` has lost, and is as good as finished. Any
    other job `returns` as a `survivor`, for its next tile. When ticket `oldest` is `finished`,
    `score` is its sum. `retires` forgets the ticket that was oldest a clock ago.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "issue": In(shapes.issue),
                "term": In(shapes.config.format.width + 2),
                "bound": In(shapes.score_bits),
                "returns": Out(1),
                "survivor": Out(shapes.job),
                "oldest": In(range(TICKETS)),
                "retires": In(1),
                "finished": Out(1),
                "score": Out(shapes.score_bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        burst, ticks = self.issue.burst, self.issue.ticks
        sums = LutRam(m, "sums", len(self.score), TICKETS)
        # The selector has the read port, but for one clock in each tile.
        m.d.comb += self.score.eq(sums.peek(delay(m, Mux(ticks[0], burst.job.ticket, self.oldest))))
        start = delay(m, Mux(burst.opening, 0, self.score))
        total = register(len(self.score))
        m.d.sync += total.eq(Mux(ticks[LEAD], start, total) + delay(m, self.term))

        scored, ended = Signal(), held(m, burst, ticks[TILE - 1])
        with m.If(ticks[TILE - 1]):
            m.d.sync += scored.eq(burst.valid & burst.scored)
        sums.write(ended.job.ticket, total, scored & ticks[LEAD])
        over, judged = delay(m, below(self.bound, total)) | ended.final, scored & ticks[LEAD + 1]

        finishes, done = delay(m, judged & over, reset=True), Signal(TICKETS)
        retired = self.retires << delay(m, self.oldest)
        m.d.sync += [
            done.eq(done & ~retired | finishes << ended.job.ticket),
            self.finished.eq(done.bit_select(self.oldest, 1) & ~ticks[0]),
            self.returns.eq(judged & ~over),
        ]
        m.d.comb += [self.survivor.eq(ended.job), self.survivor.tile.eq(ended.job.tile + 1)]
        return m
