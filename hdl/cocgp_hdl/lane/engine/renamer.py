"""Turns an offspring's active nodes into instructions, leaving out all that it shares with its
parent: a node is computed only if it was altered, or reads one that is computed."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.lane.shapes import TICKETS, Shapes, is_binary
from cocgp_hdl.registers import BlockRam, LutRam, Queue, delay, register


class Renamer(wiring.Component):
    """Takes the breeder's lists and tickets, and reads each list backwards, in two clocks a node.

    It `writes` each `instruction` at `tail` in the sequencer's ring, and then `submits` the `job`.
    `retires` frees those of ticket `oldest`. While `rescoring`, it takes only the parent. It
    leaves nodes out only if the parent's values are `cached`.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "lists": In(1),
                "number": In(range(TICKETS)),
                "position": In(shapes.node_bits),
                "active_node": In(shapes.active_node),
                "issues": In(1),
                "ticket": In(shapes.ticket),
                "cached": In(1),
                "rescoring": In(1),
                "oldest": In(range(TICKETS)),
                "retires": In(1),
                "writes": Out(1),
                "tail": Out(shapes.ring_bits),
                "instruction": Out(shapes.instruction),
                "submits": Out(1),
                "job": Out(shapes.job),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shapes, tail = self._shapes, Signal.like(self.tail)
        lists = BlockRam(m, "lists", shapes.active_node, TICKETS * shapes.config.nodes)
        lists.write(Cat(self.position, self.number), self.active_node, self.lists)

        waiting = data.StructLayout({"number": range(TICKETS), "size": shapes.size, "changed": 1})
        m.submodules.queue = queue = Queue(waiting)
        issued, upcoming = Signal(range(TICKETS)), queue.out.payload
        m.d.sync += issued.eq(issued + self.issues)
        m.d.comb += [
            queue.push.eq(self.issues & self.ticket.runs),
            queue.item.number.eq(issued),
            queue.item.size.eq(self.ticket.size),
            queue.item.changed.eq(self.ticket.changed),
        ]

        # An instruction's place in the ring also names its result, so both are freed together.
        ends, base = LutRam(m, "ends", len(tail), TICKETS), Signal.like(tail)
        ends.write(self.job.ticket, tail, self.submits)
        end = ends.read(self.oldest)
        with m.If(self.retires):
            m.d.sync += base.eq(end)
        free = delay(m, (base - tail - 1)[: len(tail)])
        # As a job is submitted, `free` has yet to count its last instruction.
        allowed = queue.out.valid & ~(self.rescoring & upcoming.changed) & ~self.submits
        fits = delay(m, allowed & (upcoming.size < free), reset=True)

        position, fetching = register(shapes.node_bits), Signal()
        with m.FSM():
            with m.State("Wait"), m.If(fits):
                m.d.comb += queue.out.ready.eq(1)
                m.d.sync += [self.job.ticket.eq(upcoming.number), self.job.start.eq(tail)]
                m.d.sync += position.eq(Mux(upcoming.size == 0, 0, upcoming.size - 1))
                m.next = "Fetch"
            with m.State("Fetch"):
                m.d.comb += fetching.eq(1)
                m.next = "Step"
                with m.If(position == 0):
                    m.next = "Finish"
            with m.State("Step"):
                m.d.sync += position.eq(position - 1)
                m.next = "Fetch"
            with m.State("Finish"), m.If(self.submits):
                m.next = "Wait"

        entry = lists.read(Cat(position, self.job.ticket))
        arrived = delay(m, fetching, BlockRam.LATENCY + 1, reset=True)
        last = delay(m, position == 0, BlockRam.LATENCY + 1)
        self._rename(m, entry, arrived, last, tail)
        m.d.sync += self.submits.eq(delay(m, arrived & last, reset=True))
        return m

    def _rename(
        self, m: Module, entry: Signal, arrived: Signal, last: Signal, tail: Signal
    ) -> None:
        """A source is always listed before its readers, so `names` never needs clearing."""
        shapes, instruction = self._shapes, register(self._shapes.instruction)
        name = data.StructLayout({"index": shapes.ring_bits, "fresh": 1})
        names = LutRam(m, "names", name, shapes.config.nodes)
        first, second = (names.read(entry.genes[key].index) for key in ("first", "second"))
        binary, entry = delay(m, is_binary(entry.genes.op)), delay(m, entry)

        filling = delay(m, self.rescoring & self.cached)  # results go to the cache
        computed = delay(m, self.rescoring | ~self.cached) | entry.altered | last
        for key, found, used in ("first", first, 1), ("second", second, binary):
            source, operand = entry.genes[key], instruction[key]
            fresh = source.is_node & found.fresh
            computed |= fresh & used
            m.d.sync += [operand.fresh.eq(fresh), operand.index.eq(Mux(fresh, found.index, source))]
        names.write(entry.node, Cat(tail, computed & ~filling), arrived)
        m.d.sync += [
            tail.eq(tail + self.writes),
            instruction.op.eq(entry.genes.op),
            instruction.node.eq(entry.node),
            instruction.lone.eq(entry.lone),
            instruction.last.eq(last),
            self.writes.eq(arrived & computed),
        ]
        m.d.comb += [self.instruction.eq(instruction), self.tail.eq(tail)]
