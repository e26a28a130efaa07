"""The (1+λ) loop: takes offspring in the order bred, and ends generations and epochs."""

from amaranth import Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.commands import Space
from cocgp_hdl.lane.shapes import TICKETS, Shapes
from cocgp_hdl.registers import Queue, below, delay, register

HALT_CLOCKS = 4  # for every stage to drop its work and hear of the new parent


class Selector(wiring.Component):
    """Runs an epoch from a `START` until the `budget` is spent or the goal is met.

    It keeps each `ticket` that the breeder `issues`. If the `oldest` one runs, it waits until that
    is `finished` and takes its `score`, and `retires` it. A later offspring wins a tie.

    The other stages are `halted` at rest, and after a generation that a changed offspring has
    won, when they also `rewind`. The first ticket after a halt is the parent's, and `rescoring` is
    high until it is in. `opening` is high with it at an epoch's start.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "access": In(shapes.access),
                "rules": In(shapes.rules),
                "budget": In(shapes.budget),
                "issues": In(1),
                "ticket": In(shapes.ticket),
                "oldest": Out(range(TICKETS)),
                "finished": In(1),
                "score": In(shapes.score_bits),
                "retires": Out(1),
                "busy": Out(1),
                "halted": Out(1, init=1),
                "rewind": Out(1),
                "rescoring": Out(1),
                "opening": Out(1),
                "parent": Out(shapes.genome),
                "best": Out(shapes.genome),
                "summary": Out(shapes.summary),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shapes, rules, budget, access = self._shapes, self.rules, self.budget, self.access
        tickets = Queue(shapes.ticket)
        m.submodules.tickets = ResetInserter(self.halted)(tickets)
        ticket, summary = tickets.out.payload, register(shapes.summary)
        parent, best = register(shapes.genome), register(shapes.genome)
        m.d.comb += [
            tickets.push.eq(self.issues),
            tickets.item.eq(self.ticket),
            self.oldest.eq(tickets.head),
            self.parent.eq(parent),
            self.best.eq(best),
            self.summary.eq(summary),
            self.summary.output.eq(parent.output),
        ]

        total, uncharged, worse = register(shapes.score_bits), register(shapes.size), Signal()
        improved, rewired = Signal(), Signal()  # in this generation so far
        pause = Signal(range(HALT_CLOCKS))
        out_of_generations = delay(m, summary.generations == budget.generations)
        out_of_work = delay(m, ~below(summary.nodes, budget.nodes))
        at_goal = delay(m, ~below(rules.goal, summary.score)) & rules.has_goal

        # Registered strobes keep the state machine's fan-out off the critical path.
        strobes = clear, charge, adopt, count, succeed = [Signal(name="strobe") for _ in range(5)]
        m.d.sync += [strobe.eq(0) for strobe in (*strobes, self.retires)]
        with m.FSM() as fsm:
            with m.State("Rest"), m.If(access.spaces[Space.START]):
                m.d.sync += [self.busy.eq(1), self.opening.eq(1), clear.eq(1)]
                m.next = "Halt"
            with m.State("Halt"):
                m.d.sync += [pause.eq(pause + 1), self.rescoring.eq(1)]
                with m.If(pause == HALT_CLOCKS - 1):
                    m.d.sync += [self.halted.eq(0), self.rewind.eq(0)]
                    m.next = "Wait"
            with m.State("Wait"):
                m.d.sync += uncharged.eq(ticket.size)
                with m.If(tickets.out.valid & ~ticket.runs):
                    m.next = "Decide"
                with m.Elif(tickets.out.valid & self.finished):
                    m.next = "Charge"
            # Costs only add, so the many offspring whose errors alone are too high skip them.
            with m.State("Charge"):
                m.d.sync += [uncharged.eq(uncharged - 1), charge.eq(uncharged != 0)]
                with m.If(worse):
                    m.next = "Decide"
                with m.Elif(uncharged == 0):
                    m.next = "Compare"
            with m.State("Compare"):
                m.next = "Decide"
            with m.State("Decide"):
                m.d.comb += tickets.out.ready.eq(1)
                m.d.sync += [
                    adopt.eq(ticket.runs & ~worse | ~ticket.changed & ~improved),
                    count.eq(ticket.runs & (self.opening | ticket.changed)),
                    self.retires.eq(ticket.runs),
                ]
                m.next = "Wait"
                with m.If(ticket.closing):
                    m.next = "Close"
            with m.State("Close"):
                m.d.sync += succeed.eq(1)
                m.d.sync += summary.generations.eq(summary.generations + ~self.rescoring)
                m.next = "Succeed"
            with m.State("Succeed"):
                m.next = "Review"
            with m.State("Review"):
                m.d.sync += [flag.eq(0) for flag in (improved, rewired, self.rescoring)]
                m.d.sync += self.opening.eq(0)
                m.next = "Wait"
                with m.If(out_of_generations | ~self.rescoring & (out_of_work | at_goal)):
                    m.d.sync += [self.busy.eq(0), self.halted.eq(1)]
                    m.next = "Rest"
                with m.Elif(rewired):
                    m.d.sync += [self.halted.eq(1), self.rewind.eq(1)]
                    m.next = "Halt"

        margin = delay(m, summary.score - total)
        m.d.comb += worse.eq(margin[-1] & delay(m, ~fsm.ongoing("Wait")))
        with m.If(fsm.ongoing("Wait")):
            m.d.sync += total.eq(self.score)
        with m.Elif(charge):
            m.d.sync += total.eq(total + rules.node_cost)

        with m.If(adopt):
            m.d.sync += [best.eq(ticket.genome), rewired.eq(ticket.changed)]
        with m.If(adopt & self.retires):
            m.d.sync += [summary.score.eq(total), improved.eq(improved | margin.any())]
        with m.If(count):
            m.d.sync += summary.evaluations.eq(summary.evaluations + 1)
            m.d.sync += summary.nodes.eq(summary.nodes + ticket.size)
        with m.If(succeed):
            m.d.sync += parent.eq(best)
        with m.If(access.spaces[Space.OUTPUT]):
            m.d.sync += parent.output.eq(access.data)
        with m.If(clear):
            m.d.sync += [summary.eq(0), summary.score.eq(-1)]
        return m
