"""The blocks that all eight functions are made of. Each takes and gives pipeline steps."""

import operator
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest

from amaranth import Cat, Const, Mux, Value

from cocgp_hdl.tables import Curve, Tables
from cocgp_hdl.units.pipeline import Step, look_up, register, wire

# An ECP5 multiplier takes 18 signed bits, so a piece without the sign has 17.
_LIMB_BITS = 17


def bits(step: Step, start: int, stop: int | None = None) -> Step:
    return wire(lambda value: value[start:stop], step)


def extended(value: Value, width: int) -> Value:
    """The bits of a signed value, at least `width` of them."""
    return Cat(value, value[-1].replicate(max(width - len(value), 0)))


def multiply(a: Step, b: Step) -> Step:
    """The signed product, with a register after each hardware multiplier and each adder."""
    a, b = wire(_signed, a), wire(_signed, b)
    width = len(a.value) + len(b.value)
    a_limbs, b_limbs = _limbs(a), _limbs(b)
    # Partial products on one diagonal don't overlap, so joining them needs no adder.
    diagonals: dict[int, list[Step]] = {}
    for i, x in enumerate(a_limbs):
        for j, y in enumerate(b_limbs):
            diagonals.setdefault(abs(i - j) * 2 - (i < j), []).append(
                register("partial", operator.mul, x, y)
            )
    terms = [
        ((key + 1) // 2 * _LIMB_BITS, wire(lambda *parts: Cat(parts).as_signed(), *parts))
        for key, parts in sorted(diagonals.items(), reverse=True)
    ]
    while len(terms) > 1:
        pairs = zip_longest(terms[::2], terms[1::2])
        terms = [_add_terms(high, low) if low else high for high, low in pairs]
    return wire(lambda product: product[:width].as_signed(), terms[0][1])


def magnitude(value: Step) -> Step:
    """|`value`|. Flipping the bits a clock ahead lets that share LUTs with the logic before it."""
    flipped = register("flipped", lambda x: Cat(x[:-1] ^ x[-1].replicate(len(x) - 1), x[-1]), value)
    return register("size", lambda x: x[:-1] + x[-1], flipped)


def normalise(size: Step, mantissa_bits: int) -> tuple[Step, Step]:
    """The number of leading zeros in `size`, and the bits that follow its leading one."""
    stages = (len(size.value) - 1).bit_length()
    distances = [1 << stage for stage in reversed(range(stages))]
    # The count grows below the shifted bits. The widest test for zeros gets a clock to itself.
    state = size
    for start, stop in (0, 1), (1, 3), (3, stages):
        shift = partial(_shift_left, distances=distances[start:stop], counted=start)
        state = register("normalised", shift, state) if start < stages else state

    def mantissa(state: Value) -> Value:
        return Cat(Const(0, mantissa_bits), state[stages:-1])[-mantissa_bits:]

    return bits(state, 0, stages), wire(mantissa, state)


def interpolate(tables: Tables, curves: Sequence[Curve], which: Step, argument: Step) -> Step:
    """The value of `curves[which]` at `argument`."""
    index, offset = bits(argument, tables.offset_bits), bits(argument, 0, tables.offset_bits)
    if which.time is None:
        curves, address = [curves[which.value.value]], index
    else:
        address = wire(Cat, index, which)
    entries = [int(entry) for curve in curves for entry in tables.entries(curve)]
    entry = look_up(entries, tables.value_bits + tables.slope_bits, address)
    rise = register(
        "rise",
        lambda entry, offset: (entry[tables.value_bits :] * offset)[tables.offset_bits - 1 :],
        entry,
        offset,
    )
    at_origin = wire(
        lambda index_zero, offset: index_zero & (offset == 0),
        register("first_segment", lambda index: index == 0, index),
        offset,
    )
    return register(
        "curve",
        lambda base, rise, at_origin: Mux(at_origin, 0, base + rise),
        bits(entry, 0, tables.value_bits),
        rise,
        at_origin,
    )


def shift_right(value: Step, distance: Step, width: int) -> Step:
    """If the result passes `width` bits, it keeps only its sign and that it doesn't fit."""
    if distance.time is None:
        return wire(operator.rshift, value, distance)

    def fine(value: Value, by: Value) -> Value:
        kept = width + 3
        return _flagged(extended(value, kept)[:kept], value[-1], ~_fits(value, kept)) >> by

    coarse = register("coarse", lambda value, by: value >> by[2:].shift_left(2), value, distance)
    return register("fine", fine, coarse, bits(distance, 0, 2))


def round_to_word(halves: Step, negate: Step, width: int) -> Step:
    """±`halves` / 2 to the nearest integer. Past `width` bits, only the sign is right."""
    low = register(
        "rounded",
        lambda halves, negate: _round(extended(halves, width + 1)[: width + 1], negate),
        halves,
        negate,
    )
    sign = register("sign", lambda halves, negate: halves[-1] ^ negate, halves, negate)
    lost = register("lost", lambda halves: ~_fits(halves, width + 1), halves)
    return wire(_flagged, low, sign, lost)


def saturate(value: Value, width: int) -> Value:
    limit = Cat((~value[-1]).replicate(width - 1), value[-1])
    return Mux(_fits(value, width), value[:width], limit).as_signed()


def _flagged(low: Value, sign: Value, lost: Value) -> Value:
    """The signed value `low`, or if its upper bits were `lost`, one that is as far out of range."""
    return Cat(low[:-1], Mux(lost, Cat(~sign, sign), low[-1].replicate(2))).as_signed()


def _round(halves: Value, negate: Value) -> Value:
    return ((halves ^ negate.replicate(len(halves))).as_signed() + 1)[1:]


def _fits(value: Value, width: int) -> Value:
    top = extended(value, width)[width - 1 :]
    return top.all() | ~top.any()


def _signed(value: Value) -> Value:
    return value if value.shape().signed else Cat(value, 0).as_signed()


def _limbs(step: Step) -> list[Step]:
    *starts, top = range(0, max(len(step.value) - 1, 1), _LIMB_BITS)
    low = [bits(step, start, start + _LIMB_BITS) for start in starts]
    return [*low, wire(lambda value: value[top:].as_signed(), step)]


def _add_terms(high: tuple[int, Step], low: tuple[int, Step]) -> tuple[int, Step]:
    gap = high[0] - low[0]

    def add(high: Value, low: Value) -> Value:
        return Cat(low[:gap], high + low[gap:].as_signed()).as_signed()

    return low[0], register("product", add, high[1], low[1])


def _shift_left(state: Value, distances: Sequence[int], counted: int) -> Value:
    count, size = state[:counted], state[counted:]
    for distance in distances:
        empty = size[-distance:] == 0
        count = Cat(empty, count)
        size = Mux(empty, Cat(Const(0, distance), size[:-distance]), size)
    return Cat(count, size)
