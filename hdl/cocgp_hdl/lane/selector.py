"""Keeps a generation's best offspring, taking them in the order in which they were bred."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from cocgp_hdl.lane.shapes import TICKETS, Shapes
from cocgp_hdl.registers import delay, register


class Selector(wiring.Component):
    """Matches each `ticket` of a changed offspring with the `loss` that the scorer gives for it.

    `enter` queues a ticket while there is `room`. When `idle`, `best` is the generation's winner,
    if one was `found`, and `score` is its score or the parent's. `new_generation` forgets the
    winner, and `new_epoch` forgets the score and the counts.

    The scorer can't be stalled, and needn't be: a program takes a tile of clocks for each node,
    while this takes one for each node and one for each unchanged offspring queued before it.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "rules": In(shapes.rules),
                "last_row": In(range(shapes.config.subset_rows)),
                "new_epoch": In(1),
                "new_generation": In(1),
                "room": Out(1),
                "enter": In(1),
                "ticket": In(shapes.ticket),
                "done": In(1),
                "loss": In(shapes.score_bits - 1),
                "idle": Out(1),
                "found": Out(1),
                "best": Out(shapes.ticket),
                **{
                    name: Out(shapes.summary[name].shape)
                    for name in ("score", "evaluations", "node_evaluations")
                },
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shapes = self._shapes
        m.submodules.tickets = tickets = SyncFIFO(width=shapes.ticket.size, depth=TICKETS)
        m.d.comb += [
            tickets.w_data.eq(self.ticket),
            tickets.w_en.eq(self.enter),
            self.room.eq(tickets.w_rdy),
        ]

        head = shapes.ticket(tickets.r_data)
        ticket = register(shapes.ticket)
        cost = register(len(self.rules.node_cost) + shapes.node_bits)
        uncounted = register(len(ticket.size))
        score = delay(m, cost + self.loss)
        worse, equal = delay(m, score > self.score), delay(m, score == self.score)
        judging, judged = delay(m, self.done, 2, reset=True), delay(m, score)
        rows = delay(m, self.last_row + 1)

        unchanged, counting = Signal(), Signal()
        m.d.sync += [unchanged.eq(0), counting.eq(0)]
        with m.FSM() as fsm:
            with m.State("Take"):
                m.d.comb += tickets.r_en.eq(1)
                m.d.sync += [
                    ticket.eq(head),
                    uncounted.eq(head.size),
                    cost.eq(0),
                    unchanged.eq(tickets.r_rdy & ~head.changed),
                ]
                with m.If(tickets.r_rdy & head.changed):
                    m.next = "Count"
            with m.State("Count"):
                m.d.sync += [uncounted.eq(uncounted - 1), counting.eq(uncounted != 0)]
                with m.If(uncounted == 0):
                    m.d.sync += self.evaluations.eq(self.evaluations + 1)
                    m.next = "Wait"
            with m.State("Wait"), m.If(judging):
                m.next = "Take"
        m.d.sync += self.idle.eq(fsm.ongoing("Take") & ~tickets.r_rdy & ~self.enter)

        with m.If(counting):
            m.d.sync += [
                cost.eq(cost + self.rules.node_cost),
                self.node_evaluations.eq(self.node_evaluations + rows),
            ]

        improved = Signal()  # unchanged offspring tie with the parent, so they win until then
        with m.If(judging & ~worse):
            m.d.sync += [self.score.eq(judged), improved.eq(improved | ~equal)]
        with m.If(judging & ~worse | unchanged & ~improved):
            m.d.sync += [self.best.eq(ticket), self.found.eq(1)]

        with m.If(self.new_generation):
            m.d.sync += [improved.eq(0), self.found.eq(0)]
        with m.If(self.new_epoch):
            m.d.sync += [self.score.eq(-1), self.evaluations.eq(0), self.node_evaluations.eq(0)]
        return m
