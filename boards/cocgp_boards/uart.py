"""An 8N1 UART whose bit time need not be a whole number of clocks."""

# mypy: disable-error-code="valid-type"

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import cdc, stream, wiring
from amaranth.lib.wiring import In, Out

from cocgp_boards.board import BITS_PER_BYTE

PHASE_BITS = 16


def _bit_timer(m: Module, clocks_per_bit: float, hold: Value, clocks_done: float) -> Signal:
    """Pulses once a bit. While `hold` is high it waits, `clocks_done` into a bit."""
    step = (1 << PHASE_BITS) / clocks_per_bit
    phase = Signal(PHASE_BITS)
    tick = Signal()
    m.d.sync += Cat(phase, tick).eq(phase + round(step))
    with m.If(hold):
        m.d.sync += Cat(phase, tick).eq(round(step * clocks_done))
    return tick


class Receiver(wiring.Component):
    """Samples `pin`, which may change at any time, in the middle of each bit.

    A byte is `valid` for one clock. One without its start or stop bit is dropped.
    """

    pin: In(1, init=1)
    byte: Out(8)
    valid: Out(1)

    def __init__(self, clocks_per_bit: float) -> None:
        self.clocks_per_bit = clocks_per_bit
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        level = Signal(init=1)
        previous = Signal(init=1)
        m.submodules.synchroniser = cdc.FFSynchronizer(self.pin, level, init=1)
        m.d.sync += [previous.eq(level), self.valid.eq(0)]

        bits_left = Signal(range(BITS_PER_BYTE + 1))
        idle = bits_left == 0
        # Seeing the edge takes half a clock on average, and the tick's register one and a half.
        middle = _bit_timer(m, self.clocks_per_bit, idle, self.clocks_per_bit / 2 + 2)
        with m.If(idle):
            with m.If(previous & ~level):
                m.d.sync += bits_left.eq(BITS_PER_BYTE)
        with m.Elif(middle):
            m.d.sync += bits_left.eq(bits_left - 1)
            with m.If((bits_left == BITS_PER_BYTE) & level):
                m.d.sync += bits_left.eq(0)
            with m.Elif(bits_left == 1):
                m.d.sync += self.valid.eq(level)
            with m.Else():
                m.d.sync += self.byte.eq(Cat(self.byte[1:], level))
        return m


class Transmitter(wiring.Component):
    """Sends `data` on `pin`, with no gap between bytes that are ready."""

    data: In(stream.Signature(8))
    pin: Out(1, init=1)

    def __init__(self, clocks_per_bit: float) -> None:
        self.clocks_per_bit = clocks_per_bit
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        unsent = Signal(BITS_PER_BYTE - 1)  # ends with the stop bit, so it is zero only when done
        with m.If(_bit_timer(m, self.clocks_per_bit, hold=0, clocks_done=0)):
            with m.If(unsent.any()):
                m.d.sync += Cat(self.pin, unsent).eq(unsent)
            with m.Elif(self.data.valid):
                m.d.comb += self.data.ready.eq(1)
                m.d.sync += Cat(self.pin, unsent).eq(Cat(0, self.data.payload, 1))
        return m
