"""Where an epoch's orders are carried out: on one device's lanes, or each by a worker alone."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from cocgp.cgp.evolve import lane_seed
from cocgp.devices import Device, Epoch
from cocgp.devices.software import Cpu
from cocgp.search.auto.archive import LINEAGES
from cocgp.search.auto.space import Space
from cocgp.search.auto.teams import CoreTeam, ProjectingTeam, Team
from cocgp.search.auto.workshop import Findings, Order, Workshop
from cocgp.workers import Workers

MOST_LAG = 6  # evens out tasks that differ tenfold in length
EPOCHS_PER_LAG = 16  # the lag grows slowly, as early orders go stale soonest


class Crew(ABC):
    size: int  # orders in an epoch
    team: Team  # the others are like it

    def lag(self, epoch: int) -> int:
        return self.team.LAG

    def lineages(self, lag: int) -> int:
        return 2

    def begin_round(self) -> None:  # noqa: B027
        """Forgets whatever a checkpoint doesn't hold."""

    @abstractmethod
    def start(self, orders: list[Order], epoch: Epoch) -> None: ...

    @abstractmethod
    def finish(self, enough: Callable[[], bool]) -> Iterator[Findings]:
        """The oldest epoch's findings in order, with no more work done once there is `enough`."""


class Lockstep(Crew):
    """The device runs every team's islands at once, and this process does the rest."""

    def __init__(self, space: Space, device: Device) -> None:
        kind = CoreTeam if device.limits.format else ProjectingTeam
        self._space, self._device, self.size = space, device, min(device.lanes, kind.MOST)
        shares = (range(first, device.lanes, self.size) for first in range(self.size))
        self._teams = [kind(space, device, list(lanes)) for lanes in shares]
        self.team = self._teams[0]
        self._in_flight: deque[list[Workshop]] = deque()

    def begin_round(self) -> None:
        for team in self._teams:
            team.forget_inputs()

    def start(self, orders: list[Order], epoch: Epoch) -> None:
        self._in_flight.append(list(map(partial(Workshop, self._space), self._teams, orders)))
        self._device.start_epoch(epoch)

    def finish(self, enough: Callable[[], bool]) -> Iterator[Findings]:
        reports = self._device.finish_epoch()
        for team, workshop in zip(self._teams, self._in_flight.popleft(), strict=True):
            own = [reports[lane] for lane in team.lanes]
            yield Findings(own, []) if enough() else workshop.finish(own)


class Roving(Crew):
    """Much of a task on the CPU is Python, which threads can't share. So each island's task goes
    whole to a worker, which opens a device for it."""

    def __init__(self, space: Space, like: Device, workers: Workers) -> None:
        self._space, self._workers = space, workers
        self.size, self.team = like.lanes, ProjectingTeam(space, like, [0])
        self._in_flight: deque[list[Callable[[], Findings]]] = deque()

    def lag(self, epoch: int) -> int:
        return min(self.team.LAG + epoch // EPOCHS_PER_LAG, MOST_LAG)

    def lineages(self, lag: int) -> int:
        """A lineage must see its results to build on them, so few of its tasks may be in flight."""
        return min(2 * max(lag, 1), LINEAGES)

    def start(self, orders: list[Order], epoch: Epoch) -> None:
        tasks = (
            partial(_carry_out, order, epoch._replace(seed=lane_seed(epoch.seed, lane)))
            for lane, order in enumerate(orders)
        )
        self._in_flight.append([self._workers.submit(task, self._space) for task in tasks])

    def finish(self, enough: Callable[[], bool]) -> Iterator[Findings]:
        for result in self._in_flight.popleft():
            yield result()
            if enough():
                return


def _carry_out(order: Order, epoch: Epoch, space: Space) -> Findings:
    with Cpu() as device, np.errstate(all="ignore"):
        workshop = Workshop(space, ProjectingTeam(space, device, [0]), order)
        return workshop.finish(device.run_epoch(epoch))
