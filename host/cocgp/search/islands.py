"""Several islands of `paper` or `standard` on `cpu`, each a whole search with its own predictors.

An island needs nothing from the others, so it goes to a worker for a leg of many epochs.
"""

import math
import threading
from collections import deque
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from cocgp.cgp.genome import Program
from cocgp.devices import Device, Epoch, Report, open_device
from cocgp.numerics.clock import Clock
from cocgp.parallel import Pending, Pool
from cocgp.search.data import Data
from cocgp.search.loop import Loop
from cocgp.search.method import draw_seed
from cocgp.search.published import EPOCH, Published

# Legs start short and grow with the search, as the other islands run on to the end of the leg in
# which one finds a solution.
FIRST_LEG_EPOCHS, LEG_SHARE = 32, 1 / 2
LEGS_AHEAD = 4  # so that quick islands keep the cores busy while a slow one is awaited
LEG_ROWS = 100_000_000  # scored in the longest leg: 0.3 s or so, beside which Dask's 10 ms is small
ROWS_PER_OFFSPRING = 100  # take as long to score as an offspring takes to breed
ROWS_PER_JUDGED_ROW = 3  # likewise for the check of each epoch's parent on the whole table


class Leg(NamedTuple):
    """What one island did in one task."""

    state: dict[str, Any]
    report: Report
    best: list[tuple[int, tuple[float, Program]]]  # an error and a program for each size
    solution: Program | None
    predictor_rows: Any

    def then(self, later: "Leg") -> "Leg":
        counts = map(sum, zip(self.report[2:], later.report[2:], strict=True))
        return later._replace(
            report=Report(*later.report[:2], *counts), best=self.best + later.best
        )


class _Sent(NamedTuple):
    task: Pending
    epoch: Epoch
    end: int  # the island's generations after it


class Islands(Published):
    """To the loop, a leg of every island is one epoch. This keeps the front of them all."""

    epochs_in_round, stops_midway = 1, True

    def __init__(self, data: Data, device: Device, clock: Clock, pool: Pool) -> None:
        super().__init__(data, device, clock)
        self._pool, self._shared = pool, _Shared(data, clock)
        self._states = _by_lane(super().state())
        self._queues = [deque[_Sent]() for _ in self._states]
        pool.share(self._shared)

    @property
    def lag(self) -> int:
        return 0

    def plan(self) -> Epoch:
        return self._leg_from(self._generations)

    def start(self, epoch: Epoch) -> None:
        for island, queue in enumerate(self._queues):
            if queue and queue[0].epoch != epoch:  # the budget has cut this leg short
                while queue:
                    queue.pop().task.cancel()
            if not queue:
                self._send(island, self._states[island], self._generations, epoch)

    def finish(self) -> list[tuple[Report, int]]:
        first_queue, reserve = self._queues[0], self.clock.reserve
        length = first_queue[0].epoch.generations
        for queue in self._queues:
            while not (queue[0].task.done() or (self.clock.expired() and queue is not first_queue)):
                self._run_ahead()
                self._pool.pursue(queue[0].task)
        self._run_ahead()
        # Once the time is up, every leg that has ended counts, and no other is awaited.
        legs, is_last = list[Leg](), self.clock.expired()
        for island, queue in enumerate(self._queues):
            count = sum(sent.task.done() for sent in queue) if is_last else 1
            if ended := [queue.popleft().task.result() for _ in range(count)]:
                legs.append(reduce(Leg.then, ended))
                self._states[island] = legs[-1].state
        self._generations, self.clock.reserve = self._generations + length, reserve
        first = min(legs, key=lambda leg: (not leg.solution, leg.report.generations))
        self._solution, self.solved = first.solution, bool(first.solution)
        for leg in legs:
            for size, (error, program) in leg.best:
                if size not in self._best or error < self._best[size][0]:
                    self._judge(program)
        leader = min(legs, key=lambda leg: leg.report.score)
        self.predictor_rows = leader.predictor_rows
        self.predicted_error = leader.report.score / self._size * self._error_unit
        reports = [leg.report for leg in legs]
        if first.solution:  # islands that ran side by side would all have stopped there
            reports = [each._replace(generations=first.report.generations) for each in reports]
        return [(report, self._size) for report in reports]

    def state(self) -> dict[str, Any]:
        best = [program.genes.tolist() for _, program in self._best.values()]
        return {"islands": [*self._states], "generations": self._generations, "best": best}

    def restore(self, state: dict[str, Any]) -> None:
        # Lanes of one device, and those of version 0.1.0, share their predictors.
        states = [*state["islands"]] if "islands" in state else _by_lane(state)
        if len(states) != len(self._states):
            raise ValueError(f"it has {len(states)} islands, not {len(self._states)}")
        for each in states:
            self._shared.island().restore(each)  # which refuses a damaged one
        lanes = {key: [each[key][0] for each in states] for key in ("parents", "scores")}
        super().restore(states[0] | state | lanes)
        self._states = states

    def _leg_from(self, generations: int) -> Epoch:
        epoch = self.settings.epoch or EPOCH
        rows = self.offspring * (self._size + ROWS_PER_OFFSPRING)
        longest = LEG_ROWS / (rows + ROWS_PER_JUDGED_ROW * len(self.data.y) / epoch)
        length = int(min(max(FIRST_LEG_EPOCHS * epoch, LEG_SHARE * generations), longest))
        seed = draw_seed(np.random.default_rng([self.settings.seed, generations]))
        return Epoch(seed, length // epoch * epoch or max(length, 1))

    def _run_ahead(self) -> None:
        if self.clock.expired():
            return
        for island, queue in enumerate(self._queues):
            if 0 < len(queue) <= LEGS_AHEAD and (last := queue[-1]).task.done():
                done, leg = last.task.result(), self._leg_from(last.end)
                budget = self.settings.generations or math.inf
                if not done.solution and last.end + leg.generations <= budget:
                    self._send(island, done.state, last.end, leg)

    def _send(self, island: int, state: dict[str, Any], begin: int, epoch: Epoch) -> None:
        seed = epoch.seed << 16 | island
        task = self._pool.submit(_run_leg, self._shared, state, seed, epoch.generations)
        self._queues[island].append(_Sent(task, epoch, begin + epoch.generations))


def _by_lane(state: dict[str, Any]) -> list[dict[str, Any]]:
    lanes = zip(state["parents"], state["scores"], strict=True)
    return [state | {"parents": [parent], "scores": [score], "best": []} for parent, score in lanes]


class _Shared:
    """The table, laid out once for each thread that runs legs. A worker gets no clock."""

    def __init__(self, data: Data, clock: Clock | None = None) -> None:
        self._data, self._clock, self._local = data, clock or Clock(None), threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Shared, (self._data,)

    def island(self) -> Published:
        if not hasattr(self._local, "island"):
            self._local.island = Published(self._data, open_device(), self._clock)
        return self._local.island


def _run_leg(shared: _Shared, state: dict[str, Any], seed: int, generations: int) -> Leg:
    island = shared.island()
    island.settings = replace(island.settings, seed=seed, generations=generations)
    island.restore(state)
    spent = Loop(island).search()
    counts = spent.generations, spent.point_evaluations // island._size, spent.node_evaluations
    report = Report(island._parents[0], island._scores[0], *counts)
    state = island.state() | {"best": []}
    return Leg(state, report, [*island._best.items()], island._solution, island.predictor_rows)
