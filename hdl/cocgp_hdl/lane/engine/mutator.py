"""Draws mutations. They don't depend on selection, so they are drawn well ahead of their use."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.commands import SEED_BITS, Part, Space
from cocgp_hdl.lane.shapes import Shapes
from cocgp_hdl.registers import LutRam, Queue, delay, held, register

BEAT = 5  # clocks between draws: one to load a multiplier, and four for two bits of it each
GENERATIONS_AHEAD = 16

# The clocks after a draw at which each part of its mutation is known
GENE = BEAT + 1
PLACE = GENE + len(Part)
REACH = PLACE + 1
CHOICE = REACH + BEAT + 1
CODE = CHOICE + 2


def xorshift(x: Value) -> Value:
    x = (x ^ x << 13)[:SEED_BITS]
    x = x ^ x >> 17
    return (x ^ x << 5)[:SEED_BITS]


class Mutator(wiring.Component):
    """Gives each offspring's `mutations` in turn.

    Out of reset it starts a generation, numbered `generation`. `rewind`, during reset, takes the
    generator back to where it stood when that generation was first drawn.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self._after = Signal(CODE + 1, name="after")  # bit n is high n clocks after a draw
        super().__init__(
            {
                "access": In(shapes.access),
                "rules": In(shapes.rules),
                "generation": In(range(GENERATIONS_AHEAD)),
                "rewind": In(1),
                "mutations": Out(stream.Signature(shapes.mutation)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rules, after = self.rules, self._after
        m.submodules.queue = queue = Queue(self._shapes.mutation)
        wiring.connect(m, queue.out, wiring.flipped(self.mutations))

        # An offspring's first draw says how many more it takes; each of those is a mutation.
        started, counting, drawing = Signal(), Signal(), Signal()
        left, unborn = register(len(rules.mutations)), register(len(rules.offspring))
        count_next = delay(m, ~counting & (~drawing | (left == 0)))
        closing = delay(m, ~started | (unborn == 1))
        state, room = self._generator(m, after[0] & count_next & closing, started)
        draw = queue.room & room & ~after[: BEAT - 1].any()
        m.d.sync += after.eq(Cat(draw, after))

        scaled = self._scale(m, state[16:], Mux(count_next, rules.mutations, rules.genes), 0)
        with m.If(after[0]):
            m.d.sync += [started.eq(1), counting.eq(count_next), drawing.eq(~count_next)]
            with m.If(count_next):
                m.d.sync += unborn.eq(Mux(closing, rules.offspring, unborn - 1))
            with m.If(drawing):
                m.d.sync += left.eq(left - 1)
        with m.If(after[GENE] & delay(m, counting, GENE - 1)):
            m.d.sync += left.eq(scaled)

        place, reach = self._locate(m, scaled)
        choices = Signal.like(reach.choices)
        m.d.comb += choices.eq(reach.choices)
        with m.If(place.part == Part.FUNCTION):
            m.d.comb += choices.eq(rules.functions)
        with m.Elif(place.part == Part.OUTPUT):
            m.d.comb += choices.eq(rules.sources)
        low_half = self._hold(m, state[:16], BEAT, 2 * BEAT)
        choice = self._scale(m, low_half, choices, REACH)
        skip = self._hold(m, Mux(place.part == Part.OUTPUT, 0, reach.skip), REACH, REACH + BEAT)
        place = self._hold(m, place, PLACE + BEAT)

        flags = self._hold(m, Cat(drawing, count_next, closing), *range(BEAT - 1, CODE, BEAT))
        m.d.comb += [
            queue.push.eq(after[CODE] & flags[0]),
            queue.item.place.eq(place),
            queue.item.value.eq(self._code(m, place, choice, skip)),
            queue.item.last.eq(flags[1]),
            queue.item.closing.eq(flags[2]),
        ]
        return m

    def _generator(self, m: Module, opening: Value, started: Value) -> tuple[Signal, Signal]:
        """The generator's state, and whether there is room to remember another generation's."""
        state, upcoming = register(SEED_BITS), register(range(GENERATIONS_AHEAD))
        openings = LutRam(m, "openings", SEED_BITS, GENERATIONS_AHEAD)
        openings.write(upcoming, state, opening)
        opened = openings.peek(self.generation)
        with m.If(self.access.spaces[Space.SEED]):
            m.d.sync += state.eq(self.access.data)
        with m.Elif(self.rewind):
            m.d.sync += state.eq(opened)
        with m.Elif(self._after[0]):
            m.d.sync += state.eq(xorshift(state))

        with m.If(opening):
            m.d.sync += upcoming.eq(upcoming + 1)
        with m.Elif(~started):
            m.d.sync += upcoming.eq(self.generation)
        return state, delay(m, (upcoming + 1)[: len(upcoming)] != self.generation, reset=True)

    def _hold(self, m: Module, value: Value, *clocks: int) -> Signal:
        """Hands a value from register to register, at these clocks after each draw."""
        for clock in clocks:
            value = held(m, value, self._after[clock])
        return value

    def _scale(self, m: Module, draw: Value, factor: Value, start: int) -> Value:
        """draw × factor >> 16, BEAT + 1 clocks after `start`, for the factor at `start` and the
        draw in the four clocks that follow."""
        bits, total = register(2 * (BEAT - 1)), register(len(draw))
        once, twice = (delay(m, Mux(bit, draw, 0)) for bit in bits[:2])
        m.d.sync += [
            bits.eq(Mux(self._after[start], factor, bits[2:])),
            total.eq(Mux(self._after[start + 1], 0, ((total + once)[1:] + twice)[1:])),
        ]
        return total[-len(bits) :][: len(factor)]

    def _locate(self, m: Module, gene: Value) -> tuple[Signal, Signal]:
        """A gene's part and node, found by taking off one part each clock, and its reach: how
        many values it may take, and how many nodes lie too far back for it."""
        shapes, access = self._shapes, self.access
        rest, part = register(len(gene)), register(Part)
        difference = rest - self.rules.nodes
        with m.If(self._after[GENE]):
            m.d.sync += [rest.eq(gene), part.eq(Part.FUNCTION)]
        with m.Elif(~difference[-1]):
            m.d.sync += [rest.eq(difference), part.eq(part + 1)]
        place = Signal(shapes.place)
        m.d.comb += [place.node.eq(rest), place.part.eq(part)]
        reaches = LutRam(m, "reaches", shapes.reach, shapes.config.nodes)
        reaches.write(access.address, access.data, access.spaces[Space.REACH])
        return self._hold(m, place, PLACE), reaches.read(place.node)

    def _code(self, m: Module, place: Signal, choice: Value, skip: Value) -> Signal:
        """The opcode or source that a choice stands for, two clocks later."""
        rules, shapes = self.rules, self._shapes
        past_inputs, past_terminals = (
            delay(m, choice - n) for n in (rules.inputs, rules.terminals)
        )
        opcode, choice = delay(m, rules.opcodes.word_select(choice[:3], 3)), delay(m, choice)
        code = register(shapes.source)
        with m.If(place.part == Part.FUNCTION):
            m.d.sync += code.eq(opcode)
        with m.Elif(past_inputs[-1]):
            m.d.sync += [code.is_node.eq(0), code.index.eq(choice)]
        with m.Elif(past_terminals[-1]):
            m.d.sync += [code.is_node.eq(0), code.index.eq(past_inputs), code.index[-1].eq(1)]
        with m.Else():
            m.d.sync += [code.is_node.eq(1), code.index.eq(past_terminals + skip)]
        return code
