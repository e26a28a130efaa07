"""A board's serial port, as a byte pipe."""

import errno
import logging
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar

import serial
from serial.tools import list_ports

from cocgp.devices.link import Link
from cocgp.errors import DeviceError
from cocgp_boards import BOARDS
from cocgp_hdl.commands import IDENTITY

log = logging.getLogger(__name__)

ANY_BOARD = "board"
POLL_SECONDS = 0.01  # fixed, because pyserial sets the port up afresh at each change of timeout
WRITE_SECONDS = 3.0
PINGS = 5
SLOW_SECONDS = 0.008  # half of the 16 ms that FTDI's latency timer starts at

T = TypeVar("T")


class SerialPipe:
    """Holds a port for this process alone, in low-latency mode where the driver has one."""

    cycles = None

    def __init__(self, name: str, baud: int) -> None:
        self.name, self.baud = name, baud
        try:
            self._port = serial.Serial(
                name, baud, timeout=POLL_SECONDS, write_timeout=WRITE_SECONDS, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise DeviceError(_why_not_open(name, error)) from error
        with suppress(AttributeError, NotImplementedError, ValueError):
            self._port.set_low_latency_mode(True)

    def write(self, data: bytes) -> None:
        with self._plugged_in():
            self._port.write(data)

    def read(self, count: int, timeout: float) -> bytes:
        """Gives `count` bytes, or those that came within about `timeout` seconds."""
        deadline = time.monotonic() + timeout
        with self._plugged_in():
            data = self._port.read(count)
            while len(data) < count and time.monotonic() < deadline:
                data += self._port.read(count - len(data))
        return data

    def close(self) -> None:
        self._port.close()

    @contextmanager
    def _plugged_in(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DeviceError(f"lost {self.name}; was the board unplugged?") from error


def open_serial(name: str) -> SerialPipe:
    """The pipe to the core at a port, or at the only board if the name is `board`."""
    name = _only_board() if name == ANY_BOARD else name
    failures = []
    for baud in _likely_bauds(name):
        with ExitStack() as cleanup:
            try:
                pipe = SerialPipe(name, baud)
                cleanup.callback(pipe.close)
                _ping(pipe)
            except DeviceError as failure:
                failures.append(failure)
                continue
            _warn_if_slow(pipe)
            cleanup.pop_all()
            return pipe
    raise failures[0]


def connect(name: str, driver: Callable[[SerialPipe], T]) -> T:
    """Hands the port to a driver, and frees it if the driver refuses."""
    pipe = open_serial(name)
    try:
        return driver(pipe)
    except BaseException:
        pipe.close()
        raise


def _ping(pipe: SerialPipe) -> float:
    start = time.monotonic()
    Link(pipe).receive(IDENTITY.bytes)
    return time.monotonic() - start


def _warn_if_slow(pipe: SerialPipe) -> None:
    round_trip = statistics.median(_ping(pipe) for _ in range(PINGS))
    if round_trip > SLOW_SECONDS:
        log.warning(
            "%s takes %.0f ms to answer, which slows the search but doesn't change it; %s",
            pipe.name,
            round_trip * 1e3,
            _latency_remedy(pipe.name),
        )


def _latency_remedy(name: str) -> str:
    if sys.platform == "linux":
        device = os.path.basename(os.path.realpath(name))
        return f"run: echo 1 | sudo tee /sys/bus/usb-serial/devices/{device}/latency_timer"
    if sys.platform == "win32":
        return "set Latency Timer to 1 in Device Manager, under the port's advanced settings"
    return "set the latency timer to 1 ms in the FTDI driver's settings"


def _usb_ports() -> dict[str, tuple[int, int]]:
    return {port.device: (port.vid, port.pid) for port in list_ports.comports() if port.vid}


def _only_board() -> str:
    bridges = {board.usb_id for board in BOARDS.values()}
    ports = sorted(name for name, usb_id in _usb_ports().items() if usb_id in bridges)
    if not ports:
        raise DeviceError(f"no board is plugged in ({_listing()}); check its cable")
    if len(ports) > 1:
        raise DeviceError(f"a board may be at {' or '.join(ports)}; name one as the device")
    return ports[0]


def _likely_bauds(name: str) -> list[int]:
    usb_id = _usb_ports().get(os.path.realpath(name))
    boards = sorted(BOARDS.values(), key=lambda board: board.usb_id != usb_id)
    return list(dict.fromkeys(board.baud for board in boards))


def _listing() -> str:
    return f"USB serial ports here: {', '.join(sorted(_usb_ports())) or 'none'}"


def _why_not_open(name: str, error: Exception) -> str:
    match getattr(error, "errno", None):
        case errno.ENOENT | errno.ENODEV | errno.ENXIO:
            return (
                f"there is no device {name!r}: use cpu, model, sim, {ANY_BOARD} or a port "
                f"({_listing()})"
            )
        case errno.EBUSY | errno.EAGAIN:
            return f"{name} is in use by another program; close that and try again"
        case errno.EACCES:
            return f"no permission to open {name}; join the group that owns it, usually dialout"
    return f"can't use {name} as a serial port: {error}"
