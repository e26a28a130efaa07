"""What describes a board."""

from dataclasses import dataclass

from cocgp_hdl.config import CoreConfig

BITS_PER_BYTE = 10  # a start bit, eight data bits and a stop bit
RECEIVE_DEPTH = 16  # bytes that may wait for the core; the link has no flow control


@dataclass(frozen=True)
class Board:
    """An ECP5 board with a USB serial bridge, and an oscillator of eight times its baud or more."""

    name: str
    platform: str  # "module:class" of an Amaranth platform that has a `uart` resource
    leds: tuple[str, ...]  # "resource:number" or "resource:number:colour", for ready, busy and link
    loader: str  # openFPGALoader's name for the board
    usb_id: tuple[int, int]  # the serial bridge's vendor and product
    baud: int
    config: CoreConfig  # the core that suits the chip
    clock_mhz: float  # what the default build reaches; it paces the simulated link

    @property
    def clocks_per_byte(self) -> int:
        return round(BITS_PER_BYTE * self.clock_mhz * 1e6 / self.baud)
