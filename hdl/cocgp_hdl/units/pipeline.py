"""Dataflow that schedules itself: each step waits for its latest operand and delays the others.

Describing a step builds nothing. `build` adds only the steps that a result depends on, so one
description serves both the lane's ALU and a circuit whose opcode is fixed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from amaranth import Const, Module, Signal, Value
from amaranth.lib.memory import Memory

# A ring of LUT RAM holds 4 bits for up to 16 clocks in three slices; shorter or narrower delays
# are cheaper as flip-flops.
_RING_CLOCKS = 4
_RING_BITS = 8


@dataclass(eq=False)
class Step:
    """`value` is ready `time` clocks after the inputs. A constant has no time."""

    value: Value
    time: int | None = 0
    sources: Sequence["Step"] = ()
    attach: Callable[[Module], None] = lambda m: None
    _delayed: dict[int, "Step"] = field(default_factory=dict)

    def at(self, time: int) -> "Step":
        """This value, delayed until `time`."""
        if self.time is None or time == self.time:
            return self
        assert time > self.time
        if time not in self._delayed:
            if time - self.time >= _RING_CLOCKS and len(self.value) >= _RING_BITS:
                self._delayed[time] = _ring(self, time - self.time)
            else:
                self._delayed[time] = register("held", lambda value: value, self.at(time - 1))
        return self._delayed[time]


def constant(value: int) -> Step:
    return Step(Const(int(value)), None)


def latest(*steps: Step) -> int | None:
    return max((step.time for step in steps if step.time is not None), default=None)


def wire(function: Callable[..., Value], *operands: Step) -> Step:
    """`function` of the operands' values, within the same clock."""
    time = latest(*operands)
    aligned = [operand.at(time or 0) for operand in operands]
    return Step(Value.cast(function(*(operand.value for operand in aligned))), time, aligned)


def register(name: str, function: Callable[..., Value], *operands: Step) -> Step:
    """`function` of the operands' values, one clock later. A constant needs no clock."""
    source = wire(function, *operands)
    signal = Signal(source.value.shape(), name=name, reset_less=True)

    def attach(m: Module) -> None:
        m.d["comb" if source.time is None else "sync"] += signal.eq(source.value)

    return Step(signal, None if source.time is None else source.time + 1, [source], attach)


def look_up(entries: Sequence[int], width: int, address: Step) -> Step:
    """`entries[address]`, three clocks later.

    A block RAM's output takes most of a clock, and so does a multiplier. The last register lets
    the two lie far apart.
    """
    entry = Signal(width)

    def attach(m: Module) -> None:
        m.submodules += (memory := Memory(shape=width, depth=len(entries), init=entries))
        port = memory.read_port(domain="comb" if address.time is None else "sync")
        m.d.comb += [port.addr.eq(address.value), entry.eq(port.data)]

    if address.time is None:
        return Step(entry, None, [address], attach)
    return Step(entry, address.time + 1, [address], attach).at(address.time + 3)


def build(m: Module, result: Step) -> Value:
    """Add the logic behind `result` to `m`."""
    needed, seen = [result], {result}
    for step in needed:
        step.attach(m)
        needed += dict.fromkeys(source for source in step.sources if source not in seen)
        seen.update(step.sources)
    return result.value


def _ring(source: Step, clocks: int) -> Step:
    held = Signal(source.value.shape(), reset_less=True)
    address_bits = (clocks - 1).bit_length()

    def attach(m: Module) -> None:
        memory = Memory(
            shape=held.shape(), depth=1 << address_bits, init=[], attrs={"ram_style": "distributed"}
        )
        m.submodules += memory
        write, read = memory.write_port(), memory.read_port(domain="comb")
        head = Signal(address_bits, init=clocks - 1, reset_less=True)
        tail = Signal(address_bits, reset_less=True)
        m.d.comb += [write.addr.eq(head), write.data.eq(source.value), write.en.eq(1)]
        m.d.comb += read.addr.eq(tail)
        m.d.sync += [head.eq(head + 1), tail.eq(tail + 1), held.eq(read.data)]

    return Step(held, (source.time or 0) + clocks, [source], attach)
