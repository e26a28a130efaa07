"""The `cpu` and `model` devices, with their islands on other workers."""

from cocgp.arrays import Floats
from cocgp.cgp.genome import Program
from cocgp.devices.base import Device, Epoch, Report, Target
from cocgp.devices.island import Evaluator, Island
from cocgp.devices.software import Software
from cocgp.parallel import Pool

BYTES_WORTH_SHARING = 50_000  # smaller rows go with each task


class Remote(Software):
    """A thread waits for each lane, so the pool must take tasks from several threads."""

    WORK_WORTH_A_THREAD = 0

    def __init__(self, like: Device, pool: Pool) -> None:
        super().__init__(like.lanes, like.limits, threads=like.lanes)
        self._workers = pool

    def close(self) -> None:
        super().close()
        self._workers.shutdown()

    def evolve(self, lane: int, island: Island, parent: Program, epoch: Epoch) -> Report:
        bare = island._replace(columns=None, target=None)  # type: ignore[arg-type]
        rows = island.columns, island.target
        if island.columns.nbytes >= BYTES_WORTH_SHARING:
            for part in rows:
                self._workers.share(part)
        return self._workers.submit(_evolve, lane, bare, parent, epoch, *rows).result()


def _evolve(
    lane: int, bare: Island, parent: Program, epoch: Epoch, columns: Floats, target: Target
) -> Report:
    return Evaluator(bare._replace(columns=columns, target=target)).evolve(parent, epoch, lane)
