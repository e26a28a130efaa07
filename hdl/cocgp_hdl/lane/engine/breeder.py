"""Makes offspring, a node each clock, without waiting to hear how earlier ones did.

Few generations are won by a changed offspring. So the breeder bets that each is won by its last
unchanged one, and breeds the next generation from that at once. The selector calls a lost bet.
"""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.commands import Space
from cocgp_hdl.lane.engine.decoder import Decoder
from cocgp_hdl.lane.engine.overlay import NODE_GENES, Overlay
from cocgp_hdl.lane.shapes import TICKETS, Shapes, is_binary
from cocgp_hdl.registers import BlockRam, delay, held, register

# A node's stages, in clocks since the parent's copy was asked for
FETCHED, MUTATED, DECODED, SUMMED = range(BlockRam.LATENCY, BlockRam.LATENCY + 4)


class Breeder(wiring.Component):
    """Copies the parent into a free slot through an offspring's `mutations`.

    It `lists` each `active_node` at `position` for ticket `number`, the output first, and then
    `issues` the `ticket`. Out of reset, the first ticket is an unmutated copy of `parent`, which
    runs if `parent_runs`. The slots of `parent` and `best` are left alone, and no ticket laps
    `oldest`.

    While `halted`, `access` writes the parent's nodes, and `stored` is its node at `stored_node`.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self._tag = data.StructLayout(
            {
                "genome": shapes.genome,
                "number": range(TICKETS),
                "new_output": 1,
                "closing": 1,
                "is_parent": 1,
            }
        )
        super().__init__(
            {
                "access": In(shapes.access),
                "rules": In(shapes.rules),
                "halted": In(1),
                "mutations": In(stream.Signature(shapes.mutation)),
                "parent": In(shapes.genome),
                "best": In(shapes.genome),
                "parent_runs": In(1),
                "oldest": In(range(TICKETS)),
                "lists": Out(1),
                "number": Out(range(TICKETS)),
                "position": Out(shapes.node_bits),
                "active_node": Out(shapes.active_node),
                "issues": Out(1),
                "ticket": Out(shapes.ticket),
                "stored_node": In(shapes.node_bits),
                "stored": Out(shapes.node),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shapes, access = self._shapes, self.access
        m.submodules.overlay = overlay = Overlay(shapes)
        m.submodules.decoder = decoder = Decoder(shapes)
        wiring.connect(m, wiring.flipped(self.mutations), overlay.mutations)

        # The output gene heads each stream of nodes. Bit n of these flags is for stage n.
        head, walking, last = (Signal(SUMMED + 1, name=name) for name in ("head", "walk", "last"))
        parent, node = register(shapes.genome), [register(shapes.node_bits)]
        for _ in range(DECODED):
            node.append(delay(m, node[-1]))
        tag = self._start(m, overlay, parent, head, walking, last, node[0])

        slots = BlockRam(m, "slots", shapes.node, 2 * TICKETS * shapes.config.nodes)
        inherited = slots.read(Cat(node[0], parent.slot))
        m.d.comb += [
            overlay.wiping.eq(tag.is_parent),
            overlay.reading.eq(walking[1]),
            overlay.node.eq(node[1]),
            self.stored.eq(inherited),
        ]

        genes, binary, differs = self._mutate(m, inherited, overlay.genes, head[FETCHED], tag)
        m.d.comb += [
            decoder.start.eq(head[FETCHED]),
            decoder.genes.eq(genes),
            decoder.binary.eq(binary),
            decoder.following.eq(node[FETCHED]),
        ]

        entry, size, changed = register(shapes.active_node), register(shapes.size), register(1)
        lone = head[MUTATED] & ~genes.first.is_node
        active = delay(m, decoder.active & walking[MUTATED])
        m.d.sync += [
            entry.genes.eq(genes),
            entry.node.eq(node[MUTATED]),
            entry.altered.eq(differs),
            entry.lone.eq(lone),
            size.eq(Mux(head[DECODED], 0, size + active)),
        ]
        tag = held(m, tag, head[MUTATED])
        m.d.sync += changed.eq(Mux(head[DECODED], tag.new_output, changed | active & entry.altered))
        m.d.comb += [
            self.lists.eq(active | entry.lone),
            self.position.eq(Mux(entry.lone, 0, size)),
            self.active_node.eq(entry),
        ]
        loading = access.spaces[Space.GENES]
        slots.write(
            Mux(
                loading,
                Cat(access.address[: shapes.node_bits], parent.slot),
                Cat(node[DECODED], tag.genome.slot),
            ),
            Mux(loading, access.data, Cat(entry.genes, active)),
            loading | walking[DECODED],
        )
        m.d.comb += self.number.eq(tag.number)
        self._finish(m, delay(m, tag), size, changed, last[SUMMED], parent)
        return m

    def _start(
        self,
        m: Module,
        overlay: Overlay,
        parent: Signal,
        head: Signal,
        walking: Signal,
        last: Signal,
        node: Signal,
    ) -> Signal:
        """Starts each offspring as the one before ends, and gives what is known of it so far."""
        is_parent, awaiting = Signal(init=1), Signal()
        number, slot = Signal(range(TICKETS)), Signal.like(parent.slot)
        slot_taken = (slot == self.parent.slot) | (slot == self.best.slot)
        free = delay(m, ~slot_taken & ((number + 1)[: len(number)] != self.oldest), reset=True)
        ready = (is_parent | overlay.ready) & free & ~awaiting & ~head[:FETCHED].any()
        begins = delay(m, ready, reset=True) & ~head[0] & (~walking[0] | last[0])
        m.d.sync += [
            head.eq(Cat(begins, head)),
            walking.eq(Cat(head[0] | walking[0] & ~last[0], walking)),
            last.eq(Cat(Mux(head[0], self.rules.nodes == 1, walking[0] & (node == 1)), last)),
            node.eq(Mux(self.halted, self.stored_node, Mux(head[0], self.rules.nodes, node) - 1)),
        ]
        with m.If(head[0] | slot_taken):
            m.d.sync += slot.eq(slot + 1)

        tag, closing = register(self._tag), is_parent | overlay.closing
        output = overlay.output
        with m.If(last[DECODED] & tag.closing & ~(head[: DECODED + 1] | walking[:DECODED]).any()):
            m.d.sync += awaiting.eq(0)
        with m.If(head[0]):
            m.d.comb += overlay.take.eq(~is_parent)
            m.d.sync += [
                tag.genome.slot.eq(slot),
                tag.genome.output.eq(Mux(output.mutated, output.value, parent.output)),
                tag.new_output.eq(output.mutated & (output.value != parent.output.as_value())),
                tag.number.eq(number),
                tag.closing.eq(closing),
                tag.is_parent.eq(is_parent),
                number.eq(number + 1),
                is_parent.eq(0),
                awaiting.eq(closing),  # the next generation's parent isn't known yet
            ]
        return tag

    def _mutate(
        self, m: Module, inherited: Signal, mutations: Signal, is_head: Value, tag: Signal
    ) -> tuple[Signal, Signal, Value]:
        """The offspring's genes, whether it reads two sources, and whether its value may differ
        from the one kept for the parent even if its sources' values don't."""
        genes, differs, mutated = register(self._shapes.genes), {}, {}
        for name in NODE_GENES:
            old, new = Value.cast(inherited.genes[name]), mutations[name]
            mutated[name] = Mux(new.mutated, new.value, old)
            m.d.sync += Value.cast(genes[name]).eq(mutated[name])
            differs[name] = delay(m, new.mutated & (new.value != old))
        with m.If(is_head):
            m.d.sync += genes.first.eq(tag.genome.output)
        binary = delay(m, ~is_head & is_binary(mutated["op"]))
        altered = differs["op"] | differs["first"] | binary & differs["second"]
        return genes, binary, altered | ~delay(m, inherited.active)

    def _finish(
        self, m: Module, tag: Signal, size: Value, changed: Value, last: Value, parent: Signal
    ) -> None:
        ticket, heir = register(self._shapes.ticket), register(self._shapes.genome)
        changed = changed & ~tag.is_parent
        runs = Mux(tag.is_parent, self.parent_runs, changed & (size <= self.rules.max_active))
        m.d.comb += self.ticket.eq(ticket)
        m.d.sync += [
            self.issues.eq(last),
            ticket.genome.eq(tag.genome),
            ticket.size.eq(size),
            ticket.changed.eq(changed),
            ticket.runs.eq(runs),
            ticket.closing.eq(tag.closing),
        ]
        with m.If(last & ~changed):
            m.d.sync += heir.eq(tag.genome)
        with m.If(self.halted):
            m.d.sync += parent.eq(self.parent)
        with m.Elif(self.issues & ticket.closing):
            m.d.sync += parent.eq(heir)
