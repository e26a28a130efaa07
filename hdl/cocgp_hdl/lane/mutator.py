"""Draws mutations. They don't depend on selection, so they are drawn well ahead of their use."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.commands import SEED_BITS, Kind, Part, Space
from cocgp_hdl.lane.shapes import Shapes
from cocgp_hdl.registers import LutRam, delay, register

SCALE_LATENCY = 3


def xorshift(x: Value) -> Value:
    x = (x ^ x << 13)[:SEED_BITS]
    x = x ^ x >> 17
    return (x ^ x << 5)[:SEED_BITS]


def scale(m: Module, draw: Value, factor: Value) -> Value:
    """draw × factor >> 16 for a factor of up to 8 bits. Adders do it: multipliers are scarce."""
    terms = [Mux(bit, draw, 0) for bit in factor]
    for level in range(SCALE_LATENCY):
        shift = 1 << level
        sums = [
            Cat(low[:shift], low[shift:] + high)[: len(draw) + 2 * shift]
            for low, high in zip(terms[::2], terms[1::2], strict=False)
        ]
        terms = [delay(m, term) for term in sums + terms[2 * len(sums) :]]
    (product,) = terms
    return product[len(draw) :][: len(factor)]


class Mutator(wiring.Component):
    """While `enable` is high, gives each offspring's mutations in turn, marking its last one.

    Mutations come out a dozen clocks after they are drawn.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "access": In(shapes.access),
                "rules": In(shapes.rules),
                "enable": In(1),
                "valid": Out(1),
                "mutation": Out(shapes.mutation),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rules = self.rules

        state = register(SEED_BITS)
        step = Signal()
        with m.If(self.access.spaces[Space.SEED]):
            m.d.sync += state.eq(self.access.data)
        with m.Elif(step):
            m.d.sync += state.eq(xorshift(state))

        counting, drawing = Signal(), Signal()
        factor = delay(m, Mux(counting, rules.mutations, rules.genes))
        scaled = scale(m, state[16:], factor)
        counted = delay(m, counting, 1 + SCALE_LATENCY, reset=True)
        left = register(len(rules.mutations))
        with m.FSM():
            with m.State("Count"), m.If(self.enable):
                m.d.comb += [step.eq(1), counting.eq(1)]
                m.next = "Wait"
            with m.State("Wait"), m.If(counted):
                m.d.sync += left.eq(scaled)
                m.next = "Draw"
            with m.State("Draw"), m.If(self.enable):
                m.d.comb += [step.eq(1), drawing.eq(1)]
                m.d.sync += left.eq(left - 1)
                with m.If(left == 0):
                    m.next = "Count"

        place = self._locate(m, scaled)
        value, clocks = self._choose(m, place, delay(m, state[:16], SCALE_LATENCY + 3))
        latency = 1 + SCALE_LATENCY + 1 + clocks
        m.d.comb += [
            self.valid.eq(delay(m, drawing, latency, reset=True)),
            self.mutation.last.eq(delay(m, left == 0, latency)),
            self.mutation.place.eq(delay(m, place, clocks)),
            self.mutation.value.eq(value),
        ]
        return m

    def _locate(self, m: Module, gene: Value) -> Signal:
        """The part and node of a gene, one clock later."""
        nodes = self.rules.nodes
        is_output = gene == delay(m, self.rules.genes - 1)
        place = register(self._shapes.place)
        with m.If(gene < nodes):
            m.d.sync += [place.part.eq(Part.FUNCTION), place.node.eq(gene)]
        with m.Elif(gene < nodes << 1):
            m.d.sync += [place.part.eq(Part.FIRST), place.node.eq(gene - nodes)]
        with m.Else():
            m.d.sync += [
                place.part.eq(Mux(is_output, Part.OUTPUT, Part.SECOND)),
                place.node.eq(gene - (nodes << 1)),
            ]
        return place

    def _choose(self, m: Module, place: Signal, draw: Value) -> tuple[Signal, int]:
        """A gene's new value and its latency. The draw arrives two clocks after the place."""
        shapes, rules, access = self._shapes, self.rules, self.access
        reaches = LutRam(m, "reaches", shapes.reach, shapes.config.nodes)
        reaches.write(access.address, access.data, access.spaces[Space.REACH])
        reach = reaches.read(place.node)

        part = delay(m, place.part)
        choices, skip = register(len(reach.choices)), register(len(reach.skip))
        m.d.sync += [choices.eq(reach.choices), skip.eq(reach.skip)]
        with m.If(part == Part.FUNCTION):
            m.d.sync += choices.eq(rules.functions)
        with m.Elif(part == Part.OUTPUT):
            m.d.sync += [choices.eq(rules.sources), skip.eq(0)]

        choice = scale(m, draw, choices)
        node_offset = delay(m, (skip - rules.terminals)[: shapes.index_bits], SCALE_LATENCY)
        source = register(shapes.source)
        with m.If(choice < rules.inputs):
            m.d.sync += [source.kind.eq(Kind.INPUT), source.index.eq(choice)]
        with m.Elif(choice < rules.terminals):
            m.d.sync += [source.kind.eq(Kind.CONSTANT), source.index.eq(choice - rules.inputs)]
        with m.Else():
            m.d.sync += [source.kind.eq(Kind.NODE), source.index.eq(choice + node_offset)]
        opcode = delay(m, rules.opcodes.word_select(choice[:3], 3))
        is_function = delay(m, part == Part.FUNCTION, SCALE_LATENCY + 2)
        return delay(m, Mux(is_function, opcode, source.as_value())), SCALE_LATENCY + 4
