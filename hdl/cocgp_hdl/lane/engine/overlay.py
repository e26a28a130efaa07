"""Sorts an offspring's mutations by node, while the offspring before it is being read."""

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.commands import Part
from cocgp_hdl.lane.shapes import Shapes
from cocgp_hdl.registers import LutRam, delay, register

NODE_GENES = {"op": Part.FUNCTION, "first": Part.FIRST, "second": Part.SECOND}


class Overlay(wiring.Component):
    """Two sheets, each with a place for every gene, that are filled and read by turns.

    When the next offspring is `ready`, `output` and `closing` are its own, and `take` turns to it.
    From the next clock, `reading` a `node` gives its `genes` a clock later, and wipes them; node 0
    comes last. Out of reset nothing is ready until a pass with `wiping` high has cleaned both.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes

        def gene(width: int) -> data.StructLayout:
            return data.StructLayout({"value": width, "mutated": 1})

        genes = data.StructLayout({name: gene(shapes.genes[name].width) for name in NODE_GENES})
        super().__init__(
            {
                "mutations": In(stream.Signature(shapes.mutation)),
                "ready": Out(1),
                "closing": Out(1),
                "output": Out(gene(shapes.source.size)),
                "take": In(1),
                "wiping": In(1),
                "reading": In(1),
                "node": In(shapes.node_bits),
                "genes": Out(genes),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        mutations, mutation = self.mutations, self.mutations.payload
        filling, upcoming = Signal(), Signal()  # which sheet
        current = ~upcoming
        locked = Array(Signal(init=1, name="locked") for _ in range(2))
        ready, closing = (Array(Signal(name="flag") for _ in range(2)) for _ in range(2))
        outputs = [Signal.like(self.output) for _ in range(2)]
        m.d.comb += [
            mutations.ready.eq(~locked[filling]),
            self.ready.eq(ready[upcoming]),
            self.closing.eq(closing[upcoming]),
            self.output.eq(Mux(upcoming, outputs[1], outputs[0])),
        ]
        with m.If(mutations.valid & mutations.ready & mutation.last):
            m.d.sync += filling.eq(~filling)
        with m.If(self.take):
            m.d.sync += upcoming.eq(~upcoming)

        value, words = delay(m, mutation.value), {name: [] for name in NODE_GENES}  # type: ignore[var-annotated]
        for sheet, output in enumerate(outputs):
            writing = mutations.valid & ~locked[sheet] & (filling == sheet)
            wiping = self.reading & (self.wiping | (current == sheet))
            with m.If(writing & (mutation.place.part == Part.OUTPUT)):
                m.d.sync += [output.value.eq(mutation.value), output.mutated.eq(1)]
            with m.If(writing & mutation.last):
                m.d.sync += [locked[sheet].eq(1), ready[sheet].eq(1)]
                m.d.sync += closing[sheet].eq(mutation.closing)
            with m.If(self.take & (upcoming == sheet)):
                m.d.sync += [ready[sheet].eq(0), output.mutated.eq(0)]
            with m.If(wiping & (self.node == 0)):
                m.d.sync += locked[sheet].eq(0)

            node = delay(m, Mux(locked[sheet], self.node, mutation.place.node))
            mutated = delay(m, writing)
            for name, part in NODE_GENES.items():
                gene = self.genes[name]
                genes = LutRam(m, f"{name}{sheet}", gene.shape(), self._shapes.config.nodes)
                enable = delay(m, wiping | writing & (mutation.place.part == part))
                genes.write(node, Cat(value[: len(gene.value)], mutated), enable)
                words[name].append(genes.peek(self.node))

        genes = register(self.genes.shape())
        for name, (even, odd) in words.items():
            m.d.sync += genes[name].eq(Mux(current, odd, even))
            with m.If(self.wiping):
                m.d.sync += genes[name].mutated.eq(0)
        m.d.comb += self.genes.eq(genes)
        return m
