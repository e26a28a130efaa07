"""All eight functions in one datapath, around one wide multiplier.

    normalise ─► 1/x or log₂ table ─► multiply ─► sine or 2^x table ─► shift, round, saturate

| Opcode | Multiplies | by |
|---|---|---|
| ADD, SUB | a ± b | 1 |
| MUL | a | b |
| DIV | a | −1 over b's mantissa |
| SIN, COS | a | 2/π, for quarter turns |
| EXP | a | log₂ e, for a power of two |
| LOG | ln 2 | log₂ of a |
"""

import operator
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

from amaranth import Cat, Module, Mux, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.number import Format
from cocgp_hdl.opcodes import Opcode
from cocgp_hdl.tables import Curve, Tables
from cocgp_hdl.units import blocks
from cocgp_hdl.units.blocks import bits, extended
from cocgp_hdl.units.pipeline import Step, build, constant, latest, register, wire

ADD, SUB, MUL, DIV, SIN, COS, EXP, LOG = Opcode


class Alu(wiring.Component):
    """Takes `op`, `a` and `b` on every clock, and gives their `result` `latency` clocks later.

    `result` comes straight from a register. Unary functions ignore `b`. A MUL's whole `product`
    comes `product_latency` clocks after its operands.
    """

    def __init__(self, format: Format) -> None:
        word = signed(format.width)
        ports = {"op": In(Opcode), "a": In(word), "b": In(word), "result": Out(word)}
        super().__init__(ports | {"product": Out(signed(2 * format.width))})
        datapath = _Datapath(format, Step(self.op))
        self._result, self._product = datapath.result(Step(self.a), Step(self.b)), datapath.product
        self.product_latency: int = self._product.time or 0
        self.latency: int = self._result.time or 0

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.d.comb += [self.result.eq(build(m, self._result)), self.product.eq(self._product.value)]
        return m


def compute(format: Format, op: Step | Opcode, a: Step, b: Step) -> Step:
    """`op(a, b)`. Given a fixed opcode, the result depends only on the blocks that it needs."""
    return _Datapath(format, op).result(a, b)


class _Datapath:
    def __init__(self, format: Format, op: Step | Opcode) -> None:
        self.format, self.op = format, op
        self.tables = tables = Tables(format)
        # Reciprocals are padded so that a quotient's shifts start where a product's shift is,
        # which keeps the shifter small.
        self.reciprocal_bits = max(format.width, tables.value_bits + 1)
        self.least_shift = min(format.fraction, self.reciprocal_bits - format.fraction)

    def result(self, a: Step, b: Step) -> Step:
        format, tables = self.format, self.tables
        total = self._add(a, b) if self._may_be(ADD, SUB) else a
        if not self._may_be(MUL, DIV, SIN, COS, EXP, LOG):
            return register("result", lambda total: blocks.saturate(total, format.width), total)

        size = blocks.magnitude(self._select({(ADD, SUB, MUL, DIV): b, (SIN, COS, EXP, LOG): a}))
        is_zero = register("is_zero", lambda size: size == 0, size)
        zeros, mantissa = blocks.normalise(size, tables.argument_bits)

        multiplicand = self._choose(
            "multiplicand",
            {(ADD, SUB, MUL, DIV, SIN, COS, EXP): total, (LOG,): constant(tables.ln_2)},
        )
        product = self.product = blocks.multiply(multiplicand, self._factor(b, zeros, mantissa))

        point = tables.turn_bits + format.fraction
        whole = wire(lambda product: extended(product, point + 2)[point:].as_signed(), product)
        too_large = register("too_large", partial(_reaches, format.integer - 1), whole)
        too_small = register("too_small", lambda n: _reaches(format.fraction + 1, ~n), whole)
        curve = self._sine_or_power(bits(product, point - tables.argument_bits, point), whole)

        scaled = wire(lambda product: product[self.least_shift - 1 :].as_signed(), product)
        unshifted = self._choose(
            "unshifted",
            {
                (ADD, SUB, MUL, DIV, LOG): scaled,
                (SIN, COS, EXP): self._align(curve, too_large),
            },
        )
        halves = blocks.shift_right(
            unshifted, self._distance(zeros, whole, too_large), format.width + 1
        )
        negate = self._choose(
            "negate",
            {
                (DIV,): wire(lambda b: ~b[-1], b),  # the reciprocal was negative
                (SIN,): bits(whole, 1, 2),
                (COS,): wire(lambda whole: whole[0] ^ whole[1], whole),
            },
        )
        protected = self._choose("protected", {(DIV, LOG): is_zero, (EXP,): too_small})
        word = blocks.round_to_word(halves, negate, format.width)
        return register(
            "result",
            lambda word, protected, is_div: Mux(
                protected, is_div << format.fraction, blocks.saturate(word, format.width)
            )[: format.width].as_signed(),
            word,
            protected,
            self._is([DIV], word),
        )

    def _add(self, a: Step, b: Step) -> Step:
        addend = self._choose("addend", {(ADD,): b, (SUB,): wire(operator.invert, b)})

        def add(a: Value, addend: Value, carry: Value) -> Value:
            return (Cat(1, a).as_signed() + Cat(carry, addend).as_signed())[1:].as_signed()

        return register("total", add, a, addend, self._is([SUB], addend))

    def _factor(self, b: Step, zeros: Step, mantissa: Step) -> Step:
        format, tables, point = self.format, self.tables, self.tables.value_bits
        curves = Curve.RECIPROCAL, Curve.LOG
        curve = blocks.interpolate(tables, curves, self._is([LOG], mantissa), mantissa)
        exponent = register("exponent", lambda zeros: format.integer - 1 - zeros, zeros)

        def reciprocal(curve: Value) -> Value:
            """Negated, because curve / 2 − 1 needs no adder."""
            return Cat(curve, 1).as_signed().shift_left(self.reciprocal_bits - point - 1)

        def log2(curve: Value, exponent: Value) -> Value:
            return Cat(curve[:point], exponent + curve[point]).as_signed()

        return self._choose(
            "factor",
            {
                (ADD, SUB): constant(format.one),
                (MUL,): b,
                (DIV,): wire(reciprocal, curve),
                (SIN, COS): constant(tables.two_over_pi),
                (EXP,): constant(tables.log2_e << tables.turn_bits - tables.log2_e_bits),
                (LOG,): wire(log2, curve, exponent),
            },
        )

    def _sine_or_power(self, part: Step, whole: Step) -> Step:
        """The sine of `part` of a quarter turn, mirrored to suit the quadrant, or 2^`part` − 1."""

        def mirror(part: Value, whole: Value, is_sin: Value, is_cos: Value) -> Value:
            return part ^ Mux(whole[0], is_sin, is_cos).replicate(len(part))

        argument = wire(mirror, part, whole, self._is([SIN], part), self._is([COS], part))
        curves = Curve.SINE, Curve.EXP
        return blocks.interpolate(self.tables, curves, self._is([EXP], part), argument)

    def _align(self, curve: Step, too_large: Step) -> Step:
        """The curve's value in half LSBs, times the largest power of two that can't overflow."""
        point = self.tables.value_bits

        def align(curve: Value, too_large: Value, is_exp: Value) -> Value:
            mantissa = Cat(curve[:point], curve[point] | is_exp, too_large & is_exp, 0)
            return mantissa.as_signed().shift_left(self.format.width - 1 - point)

        return wire(align, curve, too_large, self._is([EXP], curve))

    def _distance(self, zeros: Step, whole: Step, too_large: Step) -> Step:
        """How far the result has still to move right."""
        format, tables = self.format, self.tables
        dropped = format.fraction + self.least_shift
        farthest = self.reciprocal_bits + format.width - 1 - dropped
        span = max(farthest, format.width - 1).bit_length()
        quotient = register("quotient_shift", lambda zeros: (farthest - zeros)[:span], zeros)
        power = wire(
            lambda whole, too_large: Mux(too_large, 0, (format.integer - 2 - whole)[:span]),
            wire(lambda whole: whole[:span].as_signed(), whole),
            too_large,
        )
        return self._choose(
            "distance",
            {
                (ADD, SUB, MUL): constant(format.fraction - self.least_shift),
                (DIV,): quotient,
                (SIN, COS): constant(format.integer - 2),
                (EXP,): power,
                (LOG,): constant(tables.ln_2_bits + tables.value_bits - dropped),
            },
        )

    def _may_be(self, *opcodes: Opcode) -> bool:
        return isinstance(self.op, Step) or self.op in opcodes

    def _is(self, opcodes: Sequence[Opcode], *beside: Step) -> Step:
        """Whether the opcode is one of these, decoded a clock before the steps `beside` it."""
        if isinstance(self.op, Opcode):
            return constant(self.op in opcodes)
        if time := latest(*beside):
            return register("decoded", lambda op: op.matches(*opcodes), self.op.at(time - 1))
        return wire(lambda op: op.matches(*opcodes), self.op)

    def _choose(self, name: str, choices: dict[tuple[Opcode, ...], Step]) -> Step:
        """`_select` into a register, which a fixed opcode doesn't need."""
        choice = self._select(choices)
        return choice if isinstance(self.op, Opcode) else register(name, lambda x: x, choice)

    def _select(self, choices: dict[tuple[Opcode, ...], Step]) -> Step:
        """The opcode's choice, or zero if it has none."""
        if isinstance(self.op, Opcode):
            return next((step for key, step in choices.items() if self.op in key), constant(0))

        def select(*values: Value) -> Value:
            pairs = zip(values[: len(choices)], values[len(choices) :], strict=True)
            return reduce(operator.or_, (Mux(chosen, value, 0) for chosen, value in pairs))

        flags = [self._is(opcodes, *choices.values()) for opcodes in choices]
        return wire(select, *flags, *choices.values())


def _reaches(limit: int, value: Value) -> Value:
    """`value >= limit` for a small positive limit, without a carry chain along all of `value`."""
    low = limit.bit_length()
    return ~value[-1] & (value[low:].any() | (value[:low] >= limit))
