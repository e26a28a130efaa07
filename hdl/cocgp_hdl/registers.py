"""Pipeline registers and memories, in the forms that map well onto an FPGA."""

from amaranth import Module, Mux, ShapeLike, Signal, Value, ValueLike
from amaranth.lib.memory import Memory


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

    def read(self, address: ValueLike, wanted: ValueLike | None = None) -> Signal:
        """The word `LATENCY` clocks later, or zero if it wasn't `wanted` a clock before that."""
        word = delay(self._m, self.peek(address))
        return delay(self._m, word if wanted is None else Mux(wanted, word, 0))
