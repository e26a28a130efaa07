"""The `cpu` and `model` devices, with their islands on other workers."""

from functools import partial

from cocgp.arrays import Floats
from cocgp.cgp.genome import Program
from cocgp.devices.base import Device, Epoch, Report, Target
from cocgp.devices.island import Evaluator, Island
from cocgp.devices.software import Software
from cocgp.workers import Workers


class Remote(Software):
    """A thread waits for each lane, so the workers must take tasks from several threads."""

    WORK_WORTH_A_THREAD = 0

    def __init__(self, like: Device, workers: Workers) -> None:
        super().__init__(like.lanes, like.limits, threads=like.lanes)
        self._workers = workers

    def evolve(self, lane: int, island: Island, parent: Program, epoch: Epoch) -> Report:
        bare = island._replace(columns=None, target=None)  # type: ignore[arg-type]
        task = partial(_evolve, lane, bare, parent, epoch)
        return self._workers.submit(task, island.columns, island.target)()


def _evolve(
    lane: int, bare: Island, parent: Program, epoch: Epoch, columns: Floats, target: Target
) -> Report:
    return Evaluator(bare._replace(columns=columns, target=target)).evolve(parent, epoch, lane)
