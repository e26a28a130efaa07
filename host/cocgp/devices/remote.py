"""The `cpu` and `model` devices, with their islands on a pool's workers."""

from collections import deque
from concurrent.futures import Future
from typing import Any, NamedTuple

from cocgp.arrays import Floats
from cocgp.cgp.genome import Program
from cocgp.devices.base import Device, Epoch, Report, Target
from cocgp.devices.island import Evaluator, Island
from cocgp.devices.software import Software
from cocgp.errors import InputError
from cocgp.parallel import Pool

BYTES_WORTH_SHARING = 100_000  # smaller rows go with each task


class Leg(NamedTuple):
    """One lane's epoch."""

    island: Island
    parent: Program | None  # None goes on from the lane's last program
    epoch: Epoch


class Remote(Software):
    """A task costs milliseconds, so all the epochs that a lane has been given go as one."""

    def __init__(self, like: Device, pool: Pool) -> None:
        super().__init__(like.lanes, like.limits, threads=0)
        self._workers = pool
        self._unsent: list[list[Leg]] = []  # by epoch, then lane
        self._reports: deque[list[Report]] = deque()
        self._programs: list[Program | None] = [None] * like.lanes

    def start_epoch(self, epoch: Epoch) -> None:
        legs = []
        for index, lane in enumerate(self._lanes):
            parent = lane.parent if isinstance(lane.parent, Program) else None
            if not (parent or self._programs[index] or self._unsent):
                raise InputError(f"lane {index} has no parent yet")
            legs.append(Leg(self._island(index), parent, epoch))
            lane.parent = None
        self._unsent.append(legs)

    def finish_epoch(self) -> list[Report]:
        if not self._reports:
            if not self._unsent:
                raise InputError("no epoch is in flight")
            lanes, self._unsent = zip(*self._unsent, strict=True), []
            tasks = [self._send(lane, list(legs)) for lane, legs in enumerate(lanes)]
            self._reports += map(list, zip(*(task.result() for task in tasks), strict=True))
            self._programs = [report.program for report in self._reports[-1]]
        return self._reports.popleft()

    def close(self) -> None:
        self._workers.shutdown()

    def _send(self, lane: int, legs: list[Leg]) -> Future[list[Report]]:
        rows = columns, target = legs[0].island.columns, legs[0].island.target
        if columns.nbytes >= BYTES_WORTH_SHARING:
            for part in rows:
                self._workers.share(part)
        for place, leg in enumerate(legs):
            if leg.island.columns is columns and leg.island.target is target:
                legs[place] = leg._replace(island=leg.island._replace(columns=None, target=None))  # type: ignore[arg-type]
        return self._workers.submit(_evolve, lane, self._programs[lane], legs, *rows)


def _evolve(
    lane: int, program: Any, legs: list[Leg], columns: Floats, target: Target
) -> list[Report]:
    reports: list[Report] = []
    evaluator: Evaluator | None = None
    for island, parent, epoch in legs:
        if island.columns is None:
            island = island._replace(columns=columns, target=target)
        evaluator = evaluator.follow(island) if evaluator else Evaluator(island)
        reports.append(evaluator.evolve(parent or program, epoch, lane))
        program = reports[-1].program
    return reports
