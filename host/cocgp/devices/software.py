"""The `cpu` and `model` devices: the same islands, in float32 or in the core's fixed point."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from threading import Lock
from typing import Any

from cocgp.arrays import Floats, Indices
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
from cocgp.devices.island import Evaluator, Island
from cocgp.errors import InputError
from cocgp.operators import OPERATORS
from cocgp.parallel import spare_cores
from cocgp_hdl.config import CoreConfig


class _Job:
    """One lane's epoch, run by whichever thread comes to it first."""

    def __init__(self, work: Callable[[], Report], previous: "_Job | None") -> None:
        self._work: Callable[[], Report] | None = work
        self._previous = previous  # it may be using the lane's evaluator
        self._lock = Lock()

    @property
    def done(self) -> bool:
        return not self._work

    @property
    def is_next(self) -> bool:
        return (previous := self._previous) is None or previous.done

    def run(self, wait: bool = False) -> None:
        if self._lock.acquire(wait):
            try:
                if self._work:
                    if self._previous:
                        self._previous.run(wait=True)
                    self._report, self._work, self._previous = self._work(), None, None
            finally:
                self._lock.release()

    def report(self) -> Report:
        self.run(wait=True)
        return self._report


class _Lane:
    def __init__(self) -> None:
        self.held: dict[str, Any] = {}
        self.parent: Program | _Job | None = None
        self.latest: _Job | None = None
        self._evaluator: Evaluator | None = None

    def evaluator(self, island: Island) -> Evaluator:
        kept = self._evaluator
        self._evaluator = kept.follow(island) if kept else Evaluator(island)
        return self._evaluator


class Software(Device):
    WORK_WORTH_A_THREAD = 50_000  # node evaluations; an epoch of the paper's just passes it

    def __init__(self, lanes: int, limits: Limits, threads: int) -> None:
        """The caller's thread works beside the `threads` others."""
        self.lanes, self.limits = lanes, limits
        self._lanes = [_Lane() for _ in range(lanes)]
        self._in_flight: deque[list[_Job]] = deque()
        self._pool = ThreadPoolExecutor(threads) if threads else None

    def set_rules(self, rules: Rules, lanes: Lanes = None) -> None:
        self.limits.check(rules)
        for lane in self._chosen(lanes):
            if "rules" in lane.held and lane.held["rules"].grid != rules.grid:
                lane.parent = None
            lane.held["rules"] = rules

    def load_inputs(self, columns: Floats, lanes: Lanes = None) -> None:
        check_fits("rows", columns.shape[1], self.limits.pool_rows)
        self._hold("columns", _snapshot(columns), lanes)

    def load_target(self, target: Target, lanes: Lanes = None) -> None:
        check_fits("rows", len(target.values), self.limits.pool_rows)
        self._hold("target", Target(*map(_snapshot, target)), lanes)

    def push_subset(self, rows: Indices, lanes: Lanes = None) -> None:
        check_fits("rows in a subset", len(rows), self.limits.subset_rows)
        self._hold("subset", _snapshot(rows), lanes)

    def set_parent(self, program: Program, lanes: Lanes = None) -> None:
        for lane in self._chosen(lanes):
            if "rules" not in lane.held:
                raise InputError("set a lane's rules before its parent")
            lane.held["rules"].grid.check(program)
            lane.parent = Program(program.genes.copy(), tuple(program.constants))

    def start_epoch(self, epoch: Epoch) -> None:
        self._in_flight.append([self._start(index, epoch) for index in range(self.lanes)])

    def finish_epoch(self) -> list[Report]:
        if not self._in_flight:
            raise InputError("no epoch is in flight")
        jobs = self._in_flight.popleft()
        # Rather than wait for another thread, get on with a later epoch.
        for job in chain(jobs, *self._in_flight):
            if all(awaited.done for awaited in jobs):
                break
            if job.is_next:
                job.run()
        return [job.report() for job in jobs]

    def score(self, programs: Sequence[Program], lane: int = 0) -> list[float]:
        island = self._island(lane)
        for program in programs:
            island.rules.grid.check(program)
        return Evaluator(island).score(programs)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)

    def evolve(self, lane: int, island: Island, parent: Program, epoch: Epoch) -> Report:
        return self._lanes[lane].evaluator(island).evolve(parent, epoch, lane)

    def _start(self, index: int, epoch: Epoch) -> _Job:
        lane, island = self._lanes[index], self._island(index)
        parent = lane.parent
        if parent is None:
            raise InputError(f"lane {index} has no parent yet")

        def work() -> Report:
            program = parent.report().program if isinstance(parent, _Job) else parent
            return self.evolve(index, island, program, epoch)

        job = lane.parent = lane.latest = _Job(work, lane.latest)
        most_work = epoch.generations * island.rules.offspring * len(island.subset) * 4
        if self._pool and min(epoch.work, most_work) >= self.WORK_WORTH_A_THREAD:
            self._pool.submit(job.run)
        return job

    def _island(self, index: int) -> Island:
        held = self._lanes[index].held
        if lacking := [part for part in Island._fields[1:] if part not in held]:
            raise InputError(f"lane {index} has no {lacking[0]} yet")
        if len(held["columns"]) != held["rules"].grid.inputs or not len(held["subset"]):
            raise InputError(f"lane {index} needs a column for each input, and at least one row")
        return Island(self.limits.format, **held)

    def _chosen(self, lanes: Lanes) -> list[_Lane]:
        return self._lanes if lanes is None else [self._lanes[index] for index in lanes]

    def _hold(self, part: str, value: object, lanes: Lanes) -> None:
        for lane in self._chosen(lanes):
            lane.held[part] = value


def _snapshot(array: Any) -> Any:
    """Epochs may run later, so copy what the caller could change meanwhile."""
    return array.copy() if array is not None and array.flags.writeable else array


class Cpu(Software):
    def __init__(self, lanes: int = 1, jobs: int = 1) -> None:
        super().__init__(lanes, Limits(tuple(OPERATORS), tuple(Loss)), spare_cores(jobs))


class Model(Software):
    def __init__(self, config: CoreConfig, jobs: int = 1) -> None:
        super().__init__(config.lanes, Limits.of_core(config), spare_cores(jobs))
