"""A simulated design behind the same byte pipe as a serial port."""

import ctypes
import weakref
from ctypes import c_char_p, c_uint64, c_void_p
from pathlib import Path

from cocgp_boards import DEFAULT_BOARD
from cocgp_boards.board import BITS_PER_BYTE, RECEIVE_DEPTH
from cocgp_hdl.config import CoreConfig
from cocgp_hdl.core import QUIET_CLOCKS
from cocgp_hdl.errors import ToolError
from cocgp_sim.library import core_library

DEFAULT_CLOCK_HZ = DEFAULT_BOARD.clock_mhz * 1e6
RESET_CLOCKS = 64
SLICE_CLOCKS = 20_000  # Python sees Ctrl-C only between calls into the clock loop

_PROTOTYPES = {
    "link_open": (c_void_p, [c_uint64] * 5),
    "link_write": (None, [c_void_p, c_char_p, c_uint64]),
    "link_read": (c_uint64, [c_void_p, c_char_p, c_uint64, c_uint64]),
    "link_cycles": (c_uint64, [c_void_p]),
    "link_close": (None, [c_void_p]),
}


class SimulatedPipe:
    """A library from `build_library`. Its clock runs only while `read` waits, and clocks
    in which the design is idle are counted without being simulated.

    A byte takes `clocks_per_byte` in each direction, and replies arrive `latency` seconds late.
    As on a board, bytes are lost if the design leaves more than RECEIVE_DEPTH of them waiting.
    """

    def __init__(
        self,
        library: Path,
        clocks_per_byte: int = DEFAULT_BOARD.clocks_per_byte,
        latency: float = 0.0,
        clock_hz: float = DEFAULT_CLOCK_HZ,
    ) -> None:
        self.clock_hz = clock_hz
        self.baud = round(BITS_PER_BYTE * clock_hz / clocks_per_byte)
        self.cycles = 0
        self._loop = ctypes.CDLL(str(library))
        for name, (result, arguments) in _PROTOTYPES.items():
            function = getattr(self._loop, name)
            function.restype, function.argtypes = result, arguments
        self._link = self._loop.link_open(
            clocks_per_byte, round(latency * clock_hz), RECEIVE_DEPTH, QUIET_CLOCKS, RESET_CLOCKS
        )
        self._release = weakref.finalize(self, self._loop.link_close, self._link)

    def write(self, data: bytes) -> None:
        self._loop.link_write(self._open_link(), bytes(data), len(data))

    def read(self, count: int, timeout: float) -> bytes:
        """Gives `count` bytes, or those that came within `timeout` simulated seconds."""
        link = self._open_link()
        deadline = self.cycles + round(timeout * self.clock_hz)
        buffer = ctypes.create_string_buffer(count)
        data = b""
        while True:
            until = min(deadline, self.cycles + SLICE_CLOCKS)
            arrived = self._loop.link_read(link, buffer, count - len(data), until)
            data += buffer.raw[:arrived]
            self.cycles = self._loop.link_cycles(link)
            if len(data) == count or self.cycles >= deadline:
                return data

    def close(self) -> None:
        self._release()

    def _open_link(self) -> int:
        if not self._release.alive:
            raise ToolError("the simulated core is closed")
        return self._link


class SimulatedCore(SimulatedPipe):
    """The generated core under Verilator, paced like the default board unless told otherwise."""

    def __init__(
        self,
        config: CoreConfig,
        clocks_per_byte: int = DEFAULT_BOARD.clocks_per_byte,
        latency: float = 0.0,
        clock_hz: float = DEFAULT_CLOCK_HZ,
    ) -> None:
        super().__init__(core_library(config), clocks_per_byte, latency, clock_hz)
