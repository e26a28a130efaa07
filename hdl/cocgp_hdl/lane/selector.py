"""Keeps a generation's best offspring, taking them in the order in which they were bred."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from cocgp_hdl.lane.shapes import TICKETS, Shapes
from cocgp_hdl.registers import delay, register


class Selector(wiring.Component):
    """Matches each `ticket` of a changed offspring with the `score` that the scorer gives for it.

    `enter` queues a ticket while there is `room`. When `idle`, `best` is the generation's winner,
    if one was `found`, and `best_score` is its score or the parent's. `new_generation` forgets the
    winner, and `new_epoch` the score.

    The scorer can't be stalled, and needn't be: scores come at least a tile apart, and the
    unchanged offspring between two of them take a clock each.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "new_epoch": In(1),
                "new_generation": In(1),
                "room": Out(1),
                "enter": In(1),
                "ticket": In(shapes.ticket),
                "done": In(1),
                "score": In(shapes.score_bits),
                "idle": Out(1),
                "found": Out(1),
                "best": Out(shapes.ticket),
                "best_score": Out(shapes.score_bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shapes = self._shapes
        m.submodules.tickets = tickets = SyncFIFO(width=shapes.ticket.size, depth=TICKETS)
        best, best_score = register(shapes.ticket), register(shapes.score_bits)
        head = shapes.ticket(tickets.r_data)
        judging = delay(m, self.done, reset=True)
        unchanged = tickets.r_rdy & ~head.changed
        m.d.comb += [
            tickets.w_data.eq(self.ticket),
            tickets.w_en.eq(self.enter),
            tickets.r_en.eq(judging | unchanged),
            self.room.eq(tickets.w_rdy),
            self.best.eq(best),
            self.best_score.eq(best_score),
        ]
        m.d.sync += self.idle.eq(~tickets.r_rdy & ~self.enter)

        improved = Signal()  # unchanged offspring tie with the parent, so they win until then
        wins = judging & delay(m, self.score <= best_score)
        ties, score = delay(m, self.score == best_score), delay(m, self.score)
        with m.If(wins):
            m.d.sync += [best_score.eq(score), improved.eq(improved | ~ties)]
        ticket = delay(m, head)
        with m.If(delay(m, wins | unchanged & ~improved, reset=True)):
            m.d.sync += [best.eq(ticket), self.found.eq(1)]

        with m.If(self.new_generation):
            m.d.sync += [improved.eq(0), self.found.eq(0)]
        with m.If(self.new_epoch):
            m.d.sync += best_score.eq(-1)
        return m
