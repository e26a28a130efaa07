"""A board's top level: the core behind a UART, with its clock, reset and status lights."""

# mypy: disable-error-code="valid-type"

from typing import Any

from amaranth import Cat, ClockDomain, DomainRenamer, Elaboratable, Module, Signal
from amaranth.build import Attrs, Pins, Resource
from amaranth.lib import cdc, fifo, io, wiring
from amaranth.lib.wiring import In, Out

from cocgp_boards import pll
from cocgp_boards.board import RECEIVE_DEPTH, Board
from cocgp_boards.uart import Receiver, Transmitter

TRANSMIT_DEPTH = 4
RESET_STAGES = 4
GLOW_BITS = 20  # a byte lights the link's LED for 10 to 40 ms


class Top(wiring.Component):
    """All of the design but the PLL and the pads, so all that a simulator can run.

    The UART runs from the oscillator, so the baud rate doesn't depend on the core's clock.
    """

    oscillator: In(1)
    clock: In(1)
    locked: In(1)  # low holds everything in reset
    rx: In(1, init=1)
    tx: Out(1, init=1)
    leds: Out(3)  # ready, busy, link

    def __init__(self, core: wiring.Component, oscillator_hz: float, baud: int) -> None:
        self.core = core
        self.clocks_per_bit = oscillator_hz / baud
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.link = link = ClockDomain(local=True)
        m.domains.core = fast = ClockDomain(local=True)
        m.d.comb += [link.clk.eq(self.oscillator), fast.clk.eq(self.clock)]
        for domain in (link, fast):
            m.submodules += cdc.ResetSynchronizer(
                ~self.locked, domain=domain.name, stages=RESET_STAGES
            )

        m.submodules.core = core = DomainRenamer("core")(self.core)
        m.submodules.receiver = receiver = DomainRenamer("link")(Receiver(self.clocks_per_bit))
        m.submodules.sender = sender = DomainRenamer("link")(Transmitter(self.clocks_per_bit))
        m.submodules.inward = inward = fifo.AsyncFIFO(
            width=8, depth=RECEIVE_DEPTH, w_domain="link", r_domain="core"
        )
        m.submodules.outward = outward = fifo.AsyncFIFO(
            width=8, depth=TRANSMIT_DEPTH, w_domain="core", r_domain="link"
        )
        m.d.comb += [
            receiver.pin.eq(self.rx),
            inward.w_en.eq(receiver.valid),
            inward.w_data.eq(receiver.byte),
            self.tx.eq(sender.pin),
        ]
        wiring.connect(m, inward.r_stream, core.rx)
        wiring.connect(m, core.tx, outward.w_stream)
        wiring.connect(m, outward.r_stream, sender.data)

        glow = Signal(GLOW_BITS)
        with m.If(receiver.valid):
            m.d.link += glow.eq(-1)
        with m.Elif(glow.any()):
            m.d.link += glow.eq(glow - 1)
        m.d.comb += self.leds.eq(Cat(~link.rst, core.busy, glow.any()))
        return m


class Chip(Elaboratable):
    """`Top` with a board's pads, and a PLL set to at most `clock_mhz`."""

    def __init__(self, board: Board, core: wiring.Component, clock_mhz: float) -> None:
        self.board = board
        self.core = core
        self.clock_mhz = clock_mhz

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        oscillator_hz = platform.default_clk_frequency
        m.submodules.top = top = Top(self.core, oscillator_hz, self.board.baud)
        dividers = pll.fastest(oscillator_hz / 1e6, self.clock_mhz)
        m.submodules.pll = pll.instance(dividers, top.oscillator, top.clock, top.locked)

        def pad(direction: str, port: io.PortLike) -> Signal:
            buffer = io.Buffer(direction, port)
            m.submodules += buffer
            return getattr(buffer, direction)

        uart = platform.request("uart", dir="-")
        m.d.comb += [
            top.oscillator.eq(pad("i", platform.request(platform.default_clk, dir="-"))),
            top.rx.eq(pad("i", uart.rx)),
            pad("o", uart.tx).eq(top.tx),
        ]
        for index, ball in enumerate(self.board.high_pins):
            attributes = Attrs(IO_TYPE="LVCMOS33", DRIVE="4")  # the weakest, in case it is fought
            platform.add_resources([Resource("high", index, Pins(ball, dir="o"), attributes)])
            m.d.comb += pad("o", platform.request("high", index, dir="-")).eq(1)
        for light, led in zip(top.leds, self.board.leds, strict=False):
            resource, number, *colour = led.split(":")
            port = platform.request(resource, int(number), dir="-")
            m.d.comb += pad("o", getattr(port, *colour) if colour else port).eq(light)
        return m
