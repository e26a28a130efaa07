"""The `cpu` and `model` devices: the same islands, in float32 or in the core's fixed point."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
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


class _Lane:
    def __init__(self) -> None:
        self.held: dict[str, Any] = {}
        self.parent: Program | Future[Report] | None = None
        self.latest: Future[Report] | None = None
        self._evaluator: Evaluator | None = None

    def evaluator(self, island: Island) -> Evaluator:
        kept = self._evaluator
        self._evaluator = kept.follow(island) if kept else Evaluator(island)
        return self._evaluator


class Software(Device):
    WORK_WORTH_A_THREAD = 200_000  # node evaluations; a core's shortest epoch passes it

    def __init__(self, lanes: int, limits: Limits, jobs: int) -> None:
        self.lanes, self.limits = lanes, limits
        self._lanes = [_Lane() for _ in range(lanes)]
        self._in_flight: deque[list[Future[Report]]] = deque()
        self._pool = ThreadPoolExecutor(spare + 1) if (spare := spare_cores(jobs)) else None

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
        return [epoch.result() for epoch in self._in_flight.popleft()]

    def score(self, programs: Sequence[Program], lane: int = 0) -> list[float]:
        island = self._island(lane)
        for program in programs:
            island.rules.grid.check(program)
        return Evaluator(island).score(programs)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)

    def _start(self, index: int, epoch: Epoch) -> Future[Report]:
        lane, island = self._lanes[index], self._island(index)
        parent, previous = lane.parent, lane.latest
        if parent is None:
            raise InputError(f"lane {index} has no parent yet")

        def work() -> Report:
            if previous:
                previous.result()  # it may be using the lane's evaluator
            program = parent if isinstance(parent, Program) else parent.result().program
            return lane.evaluator(island).evolve(program, epoch, index)

        most_work = epoch.generations * island.rules.offspring * len(island.subset) * 4
        if self._pool and min(epoch.work, most_work) >= self.WORK_WORTH_A_THREAD:
            running = self._pool.submit(work)
        else:
            (running := Future[Report]()).set_result(work())
        lane.parent = lane.latest = running
        return running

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
        super().__init__(lanes, Limits(tuple(OPERATORS), tuple(Loss)), jobs)


class Model(Software):
    def __init__(self, config: CoreConfig, jobs: int = 1) -> None:
        super().__init__(config.lanes, Limits.of_core(config), jobs)
