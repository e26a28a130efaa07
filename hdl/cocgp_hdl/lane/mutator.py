"""Draws mutations. They don't depend on selection, so they are drawn well ahead of their use."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.commands import SEED_BITS, Kind, Part, Space
from cocgp_hdl.lane.shapes import Shapes
from cocgp_hdl.registers import LutRam, delay, register


def xorshift(x: Value) -> Value:
    x = (x ^ x << 13)[:SEED_BITS]
    x = x ^ x >> 17
    return (x ^ x << 5)[:SEED_BITS]


class Mutator(wiring.Component):
    """While `enable` is high, gives each offspring's mutations in turn, marking its last one.

    Its pipeline moves once a beat of several clocks, in which multiplying takes just one adder.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self._steps = max(shapes.rules[name].width for name in ("genes", "mutations"))
        self._beat, self._stepping = Signal(name="beat"), Signal(name="stepping")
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
        rules, beat, stepping = self.rules, self._beat, self._stepping
        step = register(range(self._steps))
        m.d.sync += [
            step.eq(Mux(stepping, step + 1, 0)),
            stepping.eq(beat | stepping & (step != self._steps - 1)),
            beat.eq(self.enable & ~beat & (~stepping | (step == self._steps - 1))),
        ]

        state = register(SEED_BITS)
        with m.If(self.access.spaces[Space.SEED]):
            m.d.sync += state.eq(self.access.data)
        with m.Elif(beat):
            m.d.sync += state.eq(xorshift(state))

        # An offspring's first draw says how many more it takes; each of those is a mutation.
        counting, drawing = Signal(), Signal()
        left = register(len(rules.mutations))
        count_next = delay(m, ~counting & (~drawing | (left == 0)))
        scaled = self._scale(m, state[16:], Mux(count_next, rules.mutations, rules.genes))
        with m.If(beat):
            m.d.sync += [counting.eq(count_next), drawing.eq(~count_next)]
            m.d.sync += left.eq(Mux(counting, scaled, left - 1))

        place = self._locate(m, scaled)
        choices, skip = self._reach(m, place)
        choice = self._hold(m, self._scale(m, self._hold(m, state[:16], 2), choices))
        place, skip = self._hold(m, place, 2), self._hold(m, skip, 2)
        m.d.comb += [
            self.valid.eq(delay(m, beat & self._hold(m, drawing, 2, reset=True), 3, reset=True)),
            self.mutation.last.eq(self._hold(m, count_next, 3)),
            self.mutation.place.eq(place),
            self.mutation.value.eq(self._code(m, place, choice, skip)),
        ]
        return m

    def _hold(self, m: Module, value: Value, beats: int = 1, *, reset: bool = False) -> Signal:
        for _ in range(beats):
            held = Signal(value.shape(), reset_less=not reset)
            with m.If(self._beat):
                m.d.sync += held.eq(value)
            value = held
        return value

    def _scale(self, m: Module, draw: Value, factor: Value) -> Value:
        """draw × factor >> 16, for the factor at one beat and the draw until the next."""
        bits, total = register(len(factor)), register(len(draw))
        with m.If(self._beat):
            m.d.sync += [bits.eq(factor), total.eq(0)]
        with m.Elif(self._stepping):
            m.d.sync += [bits.eq(bits[1:]), total.eq((total + Mux(bits[0], draw, 0))[1:])]
        return total[-self._steps :][: len(factor)]

    def _locate(self, m: Module, gene: Value) -> Signal:
        """Splits the gene at a beat into part and node, taking off one part each clock."""
        place = Signal(self._shapes.place)
        rest, part = register(len(gene)), register(Part)
        difference = rest - self.rules.nodes
        with m.If(self._beat):
            m.d.sync += [rest.eq(gene), part.eq(Part.FUNCTION)]
        with m.Elif(~difference[-1]):
            m.d.sync += [rest.eq(difference), part.eq(part + 1)]
        m.d.comb += [place.node.eq(rest), place.part.eq(part)]
        return place

    def _reach(self, m: Module, place: Signal) -> tuple[Signal, Signal]:
        """How many values a gene may take, and how many nodes lie too far back for it."""
        shapes, rules, access = self._shapes, self.rules, self.access
        reaches = LutRam(m, "reaches", shapes.reach, shapes.config.nodes)
        reaches.write(access.address, access.data, access.spaces[Space.REACH])
        reach = reaches.read(place.node)
        choices, skip = register(len(reach.choices)), register(len(reach.skip))
        m.d.sync += [choices.eq(reach.choices), skip.eq(reach.skip)]
        with m.If(place.part == Part.FUNCTION):
            m.d.sync += choices.eq(rules.functions)
        with m.Elif(place.part == Part.OUTPUT):
            m.d.sync += [choices.eq(rules.sources), skip.eq(0)]
        return choices, skip

    def _code(self, m: Module, place: Signal, choice: Value, skip: Value) -> Signal:
        """The opcode or source that a choice stands for, two clocks later."""
        rules, shapes = self.rules, self._shapes
        past_inputs, past_terminals = (
            delay(m, choice - n) for n in (rules.inputs, rules.terminals)
        )
        opcode = delay(m, rules.opcodes.word_select(choice[:3], 3))
        code = register(shapes.source)
        with m.If(place.part == Part.FUNCTION):
            m.d.sync += code.eq(opcode)
        with m.Elif(past_inputs[-1]):
            m.d.sync += [code.kind.eq(Kind.INPUT), code.index.eq(choice)]
        with m.Elif(past_terminals[-1]):
            m.d.sync += [code.kind.eq(Kind.CONSTANT), code.index.eq(past_inputs)]
        with m.Else():
            m.d.sync += [code.kind.eq(Kind.NODE), code.index.eq(past_terminals + skip)]
        return code
