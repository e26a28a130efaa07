"""The one driver for the core, whether it is simulated or on a board."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from io import BytesIO

import numpy as np
from numpy.typing import NDArray

from cocgp.arrays import Floats, Indices
from cocgp.cgp.evolve import lane_seed
from cocgp.cgp.genome import Program
from cocgp.devices.base import (
    Device,
    Epoch,
    Lanes,
    Limits,
    Loss,
    Report,
    Rules,
    Target,
    check_fits,
)
from cocgp.devices.encoding import START, Encoding, Write
from cocgp.devices.link import Link, Pipe, never
from cocgp.errors import DeviceError, InputError
from cocgp_boards import likeliest_board
from cocgp_hdl.commands import IDENTITY, Space, unpack_identity
from cocgp_hdl.config import CoreConfig
from cocgp_hdl.number import Format

SCORE_ONLY = Epoch(seed=0, generations=0)  # a lane re-scores its parent and stops
NO_TARGET = Target(np.zeros(0))
RULES_REMEMBERED = 256
CHANGED_BY_A_RUN = Space.GENES, Space.OUTPUT, Space.SEED


@dataclass
class _Flight:
    """An epoch whose reports have yet to be handed over."""

    lanes: list[tuple[Rules, tuple[float, ...], int]]  # each one's rules, constants and rows
    reports: list[Report] = field(default_factory=list)


@dataclass
class _Lane:
    """What a lane will hold once every command so far has been obeyed."""

    rules: Rules | None = None
    constants: tuple[float, ...] = ()
    genes: NDArray[np.int16] | _Flight | None = None
    pool_shape: tuple[int, ...] = (0, 0)
    target: Target = NO_TARGET
    subset: Indices = field(default_factory=lambda: np.zeros(0, np.int64))
    rows_needed: int = 0
    target_is_stale: bool = False  # a correlation's words depend on the subset too
    held: dict[tuple[Space, int], Write] = field(default_factory=dict)


class Core(Device):
    """Drives the first `lanes` lanes of the core at the far end of a pipe, or all of them."""

    def __init__(self, pipe: Pipe, lanes: int | None = None, format: Format | None = None) -> None:
        self.pipe = pipe
        self.link = Link(pipe)
        config = unpack_identity(identity := self.link.receive(IDENTITY.bytes))
        if config is None:
            board = likeliest_board(pipe.baud, IDENTITY.unpack(identity)["lanes"])
            raise DeviceError(
                "the board holds a core from another version of cocgp; "
                f"rebuild and load it with `cocgp build --board {board.name} --program`"
            )
        if format not in (None, config.format):
            raise InputError(f"this core computes in {config.format}, not {format}")
        check_fits("lanes", lanes or 0, config.lanes)
        self.link.queue_bytes, self.link.reply_bytes = config.queue_bytes, config.reply_bytes
        self.config, self.lanes, self.limits = config, lanes or config.lanes, Limits.of_core(config)
        self._encoding = Encoding(config)
        self._encode_rules = lru_cache(RULES_REMEMBERED)(self._encoding.rules)
        self._read_report = lru_cache(RULES_REMEMBERED)(self._encoding.read_report)
        self._lanes = [_Lane() for _ in range(self.lanes)]
        self._waiting: dict[tuple[int, Space, int], Write] = {}
        self._flights: deque[_Flight] = deque()
        self._unread: deque[_Flight] = deque()  # those too that were given up on

    @property
    def cycles(self) -> int | None:
        return self.pipe.cycles

    def set_rules(self, rules: Rules, lanes: Lanes = None) -> None:
        self.limits.check(rules)
        for lane in self._write(lanes, *self._encode_rules(rules)):
            if not lane.rules or lane.rules.grid != rules.grid:
                lane.genes = None
            lane.target_is_stale |= not lane.rules or lane.rules.loss != rules.loss
            lane.rules = rules

    def load_inputs(self, columns: Floats, lanes: Lanes = None) -> None:
        check_fits("inputs", len(columns), self.limits.inputs)
        check_fits("rows", columns.shape[1], self.limits.pool_rows)
        words = self._encoding.words
        writes = [words(Space.INPUTS, column, index) for index, column in enumerate(columns)]
        for lane in self._write(lanes, *writes):
            lane.pool_shape = columns.shape

    def load_target(self, target: Target, lanes: Lanes = None) -> None:
        check_fits("rows", len(target.values), self.limits.pool_rows)
        weight = None if target.weight is None else target.weight.copy()
        target = Target(target.values.copy(), weight)
        for lane in self._write(lanes):
            lane.target, lane.target_is_stale = target, True

    def push_subset(self, rows: Indices, lanes: Lanes = None) -> None:
        check_fits("rows in a subset", len(rows), self.limits.subset_rows)
        if not len(rows) or rows.min() < 0:
            raise InputError("a subset needs at least one row, and rows count from 0")
        rows, needed = rows.copy(), int(rows.max()) + 1
        for lane in self._write(lanes, self._encoding.subset(rows)):
            lane.subset, lane.rows_needed = rows, needed
            lane.target_is_stale |= not lane.rules or lane.rules.loss == Loss.PROJECTED

    def set_parent(self, program: Program, lanes: Lanes = None) -> None:
        constants = self._encoding.words(Space.CONSTANTS, program.constants)
        for index in self._chosen(lanes):
            lane = self._lanes[index]
            if lane.rules is None:
                raise InputError("set a lane's rules before its parent")
            lane.rules.grid.check(program)
            self._write([index], constants, *self._encoding.genes(lane.rules.grid, program.genes))
            lane.genes, lane.constants = program.genes.copy(), tuple(program.constants)

    def start_epoch(self, epoch: Epoch) -> None:
        flight = _Flight([])
        for index, lane in enumerate(self._lanes):
            flight.lanes.append((self._ready_rules(index), lane.constants, len(lane.subset)))
            if lane.genes is None:
                raise InputError(f"lane {index} has no parent yet")
        for index in range(self.lanes):
            self._write([index], self._encoding.seed(lane_seed(epoch.seed, index)))
        reads = (self._read_report(at, rules.grid) for at, (rules, *_) in enumerate(flight.lanes))
        self.link.send(self._run(epoch, None) + b"".join(reads))
        for lane in self._lanes:
            lane.genes = flight
        self._flights.append(flight)
        self._unread.append(flight)

    def finish_epoch(self) -> list[Report]:
        return self.finish_in_time(never)

    def finish_in_time(self, expired: Callable[[], bool]) -> list[Report]:
        if not self._flights:
            raise InputError("no epoch is in flight")
        self._land(self._flights[0], expired)
        return self._flights.popleft().reports

    def score(self, programs: Sequence[Program], lane: int = 0) -> list[float]:
        rules, state = self._ready_rules(lane), self._lanes[lane]
        for program in programs:
            rules.grid.check(program)
        # Each program takes the parent's place for a moment, so first learn what the parent is.
        if self._unread:
            self._land(self._unread[-1], never)
        genes, constants = state.genes, state.constants
        if isinstance(genes, _Flight):
            genes = genes.reports[lane].program.genes

        for program in programs:
            self.set_parent(program, [lane])
            self.link.send(self._run(SCORE_ONLY, [lane]) + self._encoding.read_summary(lane))
        state.genes = None
        if genes is not None:
            self.set_parent(Program(genes, constants), [lane])
        size = self._encoding.layouts.summary.bytes
        return [self._encoding.score(self.link.receive(size), rules) for _ in programs]

    def close(self) -> None:
        with suppress(DeviceError):  # an unplugged board needs no stopping
            self.link.stop()
        self.pipe.close()

    def _chosen(self, lanes: Lanes) -> Sequence[int]:
        every = range(self.lanes)
        return every if lanes is None else [every[index] for index in lanes]

    def _write(self, lanes: Lanes, *writes: Write) -> list[_Lane]:
        """Notes writes for the next run. Waiting lets equal ones share a command."""
        chosen = self._chosen(lanes)
        for write in writes:
            for index in chosen if write.items else ():
                self._waiting[index, write.space, write.address] = write
        return [self._lanes[index] for index in chosen]

    def _run(self, epoch: Epoch, lanes: Lanes) -> bytes:
        """The commands that send what the lanes lack, and then start them."""
        budget, targets = cache(partial(self._encoding.budget, epoch)), {}
        for index in self._chosen(lanes):
            lane, loss = self._lanes[index], self._ready_rules(index).loss
            self._write([index], budget(len(lane.subset)))
            if lane.target_is_stale:
                if (shared := (id(lane.target), id(lane.subset), loss)) not in targets:
                    targets[shared] = self._encoding.target(lane.target, loss, lane.subset)
                self._write([index], *targets[shared])
                lane.target_is_stale = False
        receivers = defaultdict(list)
        for (index, space, address), write in self._waiting.items():
            held = self._lanes[index].held
            if held.get((space, address)) != write:
                receivers[write].append(index)
            if space not in CHANGED_BY_A_RUN:
                held[space, address] = write
        self._waiting.clear()
        receivers[START] = list(self._chosen(lanes))
        return b"".join(self._encoding.command(*pair) for pair in receivers.items())

    def _ready_rules(self, index: int) -> Rules:
        lane = self._lanes[index]
        inputs, rows = lane.pool_shape
        if lane.rules is None or inputs != lane.rules.grid.inputs:
            raise InputError(f"lane {index} needs rules, and a column for each of their inputs")
        if not 0 < lane.rows_needed <= min(rows, len(lane.target.values)):
            raise InputError(f"lane {index} needs a subset, with inputs and a target at each row")
        return lane.rules

    def _land(self, wanted: _Flight, expired: Callable[[], bool]) -> None:
        while not wanted.reports:
            lanes = self._unread[0].lanes
            sizes = [self._encoding.report_bytes(rules.grid) for rules, *_ in lanes]
            if not self.link.wait_for(sum(sizes), expired):
                return
            raw = BytesIO(self.link.receive(sum(sizes)))
            self._unread.popleft().reports = [
                self._encoding.report(raw.read(size), *lane)
                for size, lane in zip(sizes, lanes, strict=True)
            ]


def open_simulator(config: CoreConfig) -> Core:
    """Builds the core under Verilator, unless that is cached, and connects to it."""
    from cocgp_sim import SimulatedCore

    config.check()
    return Core(SimulatedCore(config))


def open_port(name: str, lanes: int | None = None, format: Format | None = None) -> Core:
    """Connects to the board at a serial port, and uses all of its lanes unless told otherwise."""
    from cocgp.devices.serial_port import connect

    return connect(name, lambda pipe: Core(pipe, lanes, format))
