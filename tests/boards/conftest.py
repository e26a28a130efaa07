"""A board's top level on the end of a simulated cable, and that cable behind a pseudo-terminal."""

import array
import fcntl
import functools
import os
import pkgutil
import random
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace

import pytest
from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from serial.serialposix import TCGETS2

from cocgp_boards.stamped import StampedCore
from cocgp_boards.top import Top
from cocgp_sim.library import build_library
from cocgp_sim.pipe import SimulatedPipe

MISMATCH = 0.02
FINE = 256  # the cable times its bits in 256ths of a tick


class Cable(wiring.Component):
    """A host's UART, wired to a board's pins. Its clock ticks at each edge of the core's.

    It shares no code with the board's UART, and runs 2% slow and 2% fast by turns, for 32 bytes.
    """

    rx: In(stream.Signature(8))
    tx: Out(stream.Signature(8))
    idle: Out(1)

    def __init__(self, board, core):
        self.board, self.core = board, core
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        tick_hz = 2e6 * self.board.clock_mhz
        oscillator_hz = pkgutil.resolve_name(self.board.platform)().default_clk_frequency
        m.submodules.top = top = Top(self.core, oscillator_hz, self.board.baud)
        phase = Signal(24)
        m.d.sync += phase.eq(phase + round(2**24 * oscillator_hz / tick_hz))
        m.d.sync += [top.clock.eq(~top.clock), top.oscillator.eq(phase[-1]), top.locked.eq(1)]

        def bit_time(count):
            nominal = FINE * tick_hz / self.board.baud
            return Mux(count[-1], *(round(nominal * (1 + e)) for e in (-MISMATCH, MISMATCH)))

        sent, frame, wait = Signal(6), Signal(10), Signal(24)
        m.d.sync += wait.eq(wait - FINE)
        with m.If(wait < FINE):
            m.d.sync += [wait.eq(wait - FINE + bit_time(sent)), frame.eq(frame >> 1)]
            with m.If((frame <= 1) & self.rx.valid):
                m.d.comb += self.rx.ready.eq(1)
                m.d.sync += [frame.eq(Cat(0, self.rx.payload, 1)), sent.eq(sent + 1)]
        m.d.comb += top.rx.eq(frame[0] | (frame == 0))

        heard, samples, left, delay = Signal(6), Signal(9), Signal(4), Signal(24)
        m.d.sync += delay.eq(delay - FINE)
        with m.If(self.tx.ready):
            m.d.sync += self.tx.valid.eq(0)
        with m.If(left == 0):
            m.d.sync += [left.eq(Mux(top.tx, 0, 10)), delay.eq(bit_time(heard) >> 1)]
        with m.Elif(delay < FINE):
            m.d.sync += [left.eq(left - 1), samples.eq(Cat(samples[1:], top.tx))]
            m.d.sync += delay.eq(delay - FINE + bit_time(heard))
            with m.If((left == 1) & top.tx & ~samples[0]):
                m.d.sync += [self.tx.valid.eq(1), self.tx.payload.eq(samples[1:])]
                m.d.sync += heard.eq(heard + 1)
        return m


@functools.cache
def _library(board):
    stamped = StampedCore(replace(board.config, lanes=1))
    source = stamped.verilog("top", around=Cable(board, stamped.core))
    return build_library([source], lambda: source)


def _pins(board):
    tick_hz = 2e6 * board.clock_mhz
    return SimulatedPipe(_library(board), int(10 * tick_hz / board.baud), clock_hz=tick_hz)


class Terminal:
    """Serves a pipe at the port `name`, as a USB bridge would. Set its fields to make trouble."""

    def __init__(self, pipe, baud):
        self.latency = 0.0
        self.fault_share = 0.0  # of bytes, each way, that are dropped, flipped or repeated
        self._pipe, self._baud = pipe, baud
        self._random = random.Random(0)
        self._master, self._slave = os.openpty()
        os.set_blocking(self._master, False)
        self.name = os.ttyname(self._slave)
        self._unplugged = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def unplug(self):
        self._unplugged.set()
        self._thread.join()

    def _serve(self):
        late = deque()
        while not self._unplugged.is_set():
            with suppress(BlockingIOError):
                self._pipe.write(self._damage(os.read(self._master, 4096)))
            if replies := self._pipe.read(64, timeout=1e-5):
                late.append((time.monotonic() + self.latency, self._damage(replies)))
            while late and late[0][0] <= time.monotonic():
                with suppress(BlockingIOError):
                    os.write(self._master, late.popleft()[1])
        os.close(self._master)
        os.close(self._slave)

    def _damage(self, data):
        settings = array.array("i", [0] * 64)
        fcntl.ioctl(self._master, TCGETS2, settings)
        if settings[10] != self._baud:
            return self._random.randbytes(len(data))
        damaged = bytearray()
        for byte in data:
            if self._random.random() < self.fault_share:
                flipped = byte ^ 1 << self._random.randrange(8)
                damaged.extend(self._random.choice([[], [flipped], [byte, byte]]))
            else:
                damaged.append(byte)
        return bytes(damaged)


@pytest.fixture
def pins():
    """Gives the pipe to a board's UART pins, behind which is a core of one lane."""
    return _pins


@pytest.fixture
def plug_in():
    terminals = []

    def plug_in(pipe, baud):
        terminals.append(Terminal(pipe, baud))
        return terminals[-1]

    yield plug_in
    for terminal in terminals:
        terminal.unplug()
