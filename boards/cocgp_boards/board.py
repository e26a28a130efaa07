"""What describes a board."""

from dataclasses import dataclass

BITS_PER_BYTE = 10  # a start bit, eight data bits and a stop bit
RECEIVE_DEPTH = 16  # bytes that may wait for the core; the link has no flow control


@dataclass(frozen=True)
class Board:
    """An ECP5 board with a USB serial bridge."""

    name: str
    platform: str  # "module:class" of an Amaranth platform
    clock_mhz: int
    baud: int
    lanes: int
    loader: str  # openFPGALoader's name for the board

    @property
    def clocks_per_byte(self) -> int:
        return round(BITS_PER_BYTE * self.clock_mhz * 1e6 / self.baud)
