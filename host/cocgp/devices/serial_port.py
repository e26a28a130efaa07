"""A board's serial port, as a byte pipe."""

import errno
import logging
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple, TypeVar

import serial
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from cocgp.devices.link import Link
from cocgp.errors import DeviceError
from cocgp_boards import BOARDS
from cocgp_boards.board import Bridge
from cocgp_hdl.commands import IDENTITY

log = logging.getLogger(__name__)

ANY_BOARD = "board"
POLL_SECONDS = 0.01  # fixed, because pyserial sets the port up afresh at each change of timeout
WRITE_SECONDS = 3.0
PINGS = 5
SLOW_SECONDS = 0.008  # half of the 16 ms that FTDI's latency timer starts at
CHANNELS = {mark: channel for marks in ("0123", "ABCD") for channel, mark in enumerate(marks)}
BRIDGES = {bridge.usb_id: bridge for board in BOARDS.values() for bridge in board.bridges}

T = TypeVar("T")


class UsbPort(NamedTuple):
    usb_id: tuple[int, int]
    channel: int | None = None

    @property
    def bridge(self) -> Bridge | None:
        return BRIDGES.get(self.usb_id)

    @property
    def is_jtag(self) -> bool:
        return bool(
            self.bridge and self.channel is not None and self.channel == self.bridge.jtag_channel
        )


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
    ports = usb_ports()
    if (port := ports.get(os.path.realpath(name)) or ports.get(name)) and port.is_jtag:
        raise DeviceError(f"{name} is the board's JTAG channel; use --device {ANY_BOARD}")
    failures = []
    for candidate in _only_board(ports) if name == ANY_BOARD else [name]:
        for baud in _likely_bauds(port or ports.get(candidate)):
            with ExitStack() as cleanup:
                try:
                    pipe = SerialPipe(candidate, baud)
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
    return "this system's driver has no setting for it, but --lag 6 hides most of the wait"


def usb_ports() -> dict[str, UsbPort]:
    ports = [port for port in list_ports.comports() if port.vid]
    return {port.device: UsbPort((port.vid, port.pid), _channel(port)) for port in ports}


def _channel(port: ListPortInfo) -> int | None:
    """Linux ends a port's location with its channel, macOS its name, and Windows its serial."""
    names = {"linux": port.location, "darwin": port.device}
    return CHANNELS.get((names.get(sys.platform, port.serial_number) or "")[-1:])


def _only_board(ports: dict[str, UsbPort]) -> list[str]:
    """The ports that may be its UART: several, if its bridge has four channels."""
    found = {name: port for name, port in sorted(ports.items()) if port.bridge and not port.is_jtag}
    if not found:
        raise DeviceError(f"no board is plugged in ({_listing()}); check its cable")
    usb_ids, channels = map(set, zip(*found.values(), strict=True))
    has_jtag = any(port.bridge and port.bridge.jtag_channel is not None for port in found.values())
    one_chip = len(usb_ids) == 1 and len(channels - {None}) == len(found)
    if not (one_chip if has_jtag else len(found) == 1):
        raise DeviceError(f"a board may be at {' or '.join(found)}; name its UART as the device")
    return list(found)


def _likely_bauds(port: UsbPort | None) -> list[int]:
    boards = sorted(BOARDS.values(), key=lambda board: not (port and port.bridge in board.bridges))
    return list(dict.fromkeys(board.baud for board in boards))


def _listing() -> str:
    return f"USB serial ports here: {', '.join(sorted(usb_ports())) or 'none'}"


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
