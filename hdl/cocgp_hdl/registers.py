"""Pipeline registers and memories, in the forms that map well onto an FPGA."""

from amaranth import Module, Mux, ShapeLike, Signal, Value, ValueLike
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out


def register(shape: ShapeLike, name: str | None = None) -> Signal:
    """A data register. It has no reset, whose fan-out would limit the clock."""
    return Signal(shape, reset_less=True, name=name, src_loc_at=1)


def delay(m: Module, value: ValueLike, clocks: int = 1, *, reset: bool = False) -> Signal:
    """The value as it was some clocks ago. Flags that start things need `reset`.

    Call it outside any `m.If`, whose condition would become the registers' enable.
    """
    for _ in range(clocks):
        later = Signal(value.shape(), reset_less=not reset, name="delayed")
        m.d.sync += later.eq(value)
        value = later
    return value


def below(a: Value, b: Value) -> Value:
    """`a < b`, as a borrow. Yosys makes the operator nearly twice as large."""
    return (a - b)[-1]


def held(m: Module, value: ValueLike, when: ValueLike) -> Signal:
    """The value as it was at the last clock with `when` high."""
    kept = Signal(value.shape(), reset_less=True, name="held")
    with m.If(when):
        m.d.sync += kept.eq(value)
    return kept


class Ram:
    """A memory whose contents start undefined, and which is never read where it is being written.

    Saying so spares it the bypass logic that would sit on block RAM's slow output.
    """

    def __init__(self, m: Module, name: str, shape: ShapeLike, depth: int, style: str) -> None:
        self._m = m
        attrs = {"no_rw_check": 1, "ram_style": style}
        self._memory = m.submodules[name] = Memory(shape=shape, depth=depth, init=[], attrs=attrs)

    def write(self, address: ValueLike, value: ValueLike, enable: ValueLike) -> None:
        port = self._memory.write_port()
        self._m.d.comb += [
            port.addr.eq(address),
            Value.cast(port.data).eq(value),
            port.en.eq(enable),
        ]

    def peek(self, address: ValueLike) -> Signal:
        """The word, within the clock. Each call makes a port of its own."""
        port = self._memory.read_port(domain="comb")
        self._m.d.comb += port.addr.eq(address)
        return port.data


class LutRam(Ram):
    def __init__(self, m: Module, name: str, shape: ShapeLike, depth: int) -> None:
        super().__init__(m, name, shape, depth, "distributed")

    def read(self, address: ValueLike) -> Signal:
        """The word, one clock later."""
        return delay(self._m, self.peek(address))


class BlockRam(Ram):
    LATENCY = 2  # the output takes most of a clock, so a register follows it at once

    def __init__(self, m: Module, name: str, shape: ShapeLike, depth: int) -> None:
        super().__init__(m, name, shape, depth, "block")

    def fetch(self, address: ValueLike) -> Signal:
        """The word one clock later, straight from the memory's slow output."""
        return delay(self._m, self.peek(address))

    def read(self, address: ValueLike, wanted: ValueLike | None = None) -> Signal:
        """The word `LATENCY` clocks later, or zero if it wasn't `wanted` a clock before that."""
        word = self.fetch(address)
        return delay(self._m, word if wanted is None else Mux(wanted, word, 0))


class Queue(wiring.Component):
    """Holds up to DEPTH − 1 items, and gives one every other clock at most.

    `push` adds `item`, and isn't checked: `room` says that half the queue was free a clock ago.
    `head` counts the items taken. An item stays on `out` for one clock after it is taken.
    """

    DEPTH = 16  # of one LUT RAM

    def __init__(self, shape: ShapeLike) -> None:
        self._shape = shape
        super().__init__(
            {
                "push": In(1),
                "item": In(shape),
                "room": Out(1),
                "head": Out(range(self.DEPTH)),
                "out": Out(stream.Signature(shape)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        items, tail = LutRam(m, "items", self._shape, self.DEPTH), Signal.like(self.head)
        items.write(tail, self.item, self.push)
        taken = self.out.valid & self.out.ready
        with m.If(self.push):
            m.d.sync += tail.eq(tail + 1)
        with m.If(taken):
            m.d.sync += self.head.eq(self.head + 1)
        m.d.sync += [
            self.out.valid.eq((self.head != tail) & ~taken),
            self.room.eq(~(tail - self.head)[len(tail) - 1]),
        ]
        m.d.comb += self.out.payload.eq(items.read(self.head))
        return m
