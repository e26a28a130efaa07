"""What describes a board."""

from dataclasses import dataclass
from typing import NamedTuple

from cocgp_hdl.config import CoreConfig

BITS_PER_BYTE = 10  # a start bit, eight data bits and a stop bit
RECEIVE_DEPTH = 16  # bytes that may wait for the core; the link has no flow control


class Bridge(NamedTuple):
    """A USB chip that both loads the FPGA and carries its UART."""

    usb_id: tuple[int, int]  # vendor and product
    cable: str | None = None  # openFPGALoader's name for it, if that isn't the board's usual one
    jtag_channel: int | None = None  # shows up as a serial port, but must never be opened as one


@dataclass(frozen=True)
class Board:
    """An ECP5 board with a USB serial bridge, and an oscillator of eight times its baud or more."""

    name: str
    platform: str  # "module:class" of an Amaranth platform that has a `uart` resource
    leds: tuple[str, ...]  # "resource:number" or "resource:number:colour", for ready, busy and link
    loader: str  # openFPGALoader's name for the board
    bridges: tuple[Bridge, ...]  # one for each revision that differs
    baud: int
    config: CoreConfig  # the core that suits the chip
    clock_mhz: float  # what the default build reaches; it paces the simulated link
    high_pins: tuple[str, ...] = ()  # balls that other chips on the board need driven high
    timed_as: str | None = None  # a slower part with the same die, whose delays to route by

    @property
    def clocks_per_byte(self) -> int:
        return round(BITS_PER_BYTE * self.clock_mhz * 1e6 / self.baud)
