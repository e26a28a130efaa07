"""The `cpu` and `model` devices, with their islands on the workers of a Dask cluster."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Lock
from typing import Any

from cocgp import cluster
from cocgp.cgp.evolve import lane_seed
from cocgp.cgp.genome import Program
from cocgp.devices import open_device
from cocgp.devices.base import Epoch, Report
from cocgp.devices.island import Evaluator, Island
from cocgp.devices.software import Software, _Job
from cocgp.problems import PROBLEMS
from cocgp.search import fit
from cocgp.settings import Settings
from cocgp_hdl.errors import InputError
from cocgp_hdl.number import Format

ATTEMPTS = 4  # at one epoch, when workers die under it


class Remote(Software):
    """Each island stays with one worker, which is sent a table or a target only when it is new."""

    def __init__(self, settings: Settings, lanes: int | None, format: Format | None) -> None:
        if settings.device not in ("cpu", "model"):
            raise InputError(f"a scheduler runs the cpu and model devices, not {settings.device}")
        like = open_device(settings.device, lanes, format)
        super().__init__(like.lanes, like.limits, jobs=1)
        self._client = cluster.connect(str(settings.scheduler))
        self._waiters = ThreadPoolExecutor(like.lanes)
        self._lock = Lock()
        self._sent: dict[tuple[str, int], tuple[object, Any]] = {}  # by worker and the part's id
        with cluster.explaining_failures():
            self._workers = sorted(self._client.nthreads())[: self.lanes]
            compile_loop = partial(_compile, settings.device, settings.format)
            for future in [self._submit(compile_loop, worker) for worker in self._workers]:
                future.result()

    def close(self) -> None:
        self._waiters.shutdown(wait=False, cancel_futures=True)
        self._client.close()

    def _start(self, index: int, epoch: Epoch) -> _Job:
        lane, island = self._lanes[index], self._island(index)
        if (parent := lane.parent) is None:
            raise InputError(f"lane {index} has no parent yet")

        def work() -> Report:
            program = parent.report().program if isinstance(parent, _Job) else parent
            with cluster.explaining_failures():
                return self._evolve(index, island, program, epoch)

        job = lane.parent = _Job(work)
        self._waiters.submit(job.run)
        return job

    def _evolve(self, index: int, island: Island, parent: Program, epoch: Epoch) -> Report:
        seed = lane_seed(epoch.seed, index)
        task = partial(_evolve, island._replace(columns=None, target=None), parent, epoch, seed)  # type: ignore[arg-type]
        for _ in range(ATTEMPTS - 1):
            try:
                return self._attempt(index, task, island)
            except (*cluster.LOST, TimeoutError):
                self._client.wait_for_workers(1)
                with self._lock:
                    self._workers = sorted(self._client.nthreads())
                    self._sent = {
                        key: sent for key, sent in self._sent.items() if not sent[1].cancelled()
                    }
        return self._attempt(index, task, island)

    def _attempt(self, index: int, task: partial[Report], island: Island) -> Report:
        with self._lock:
            worker = self._workers[index % len(self._workers)]
            parts = [self._send(part, worker) for part in (island.columns, island.target)]
        return self._submit(task, worker, *parts).result()

    def _send(self, part: object, worker: str) -> Any:
        if (worker, id(part)) not in self._sent:
            held = {id(each) for lane in self._lanes for each in list(lane.held.values())}
            self._sent = {key: sent for key, sent in self._sent.items() if key[1] in held}
            [future] = self._client.scatter([part], workers=[worker], hash=False, timeout=2)
            self._sent[worker, id(part)] = part, future  # keeping the part keeps its id unique
        return self._sent[worker, id(part)][1]

    def _submit(self, task: partial[Any], worker: str, *parts: Any) -> Any:
        placing = {"workers": [worker], "allow_other_workers": True}
        return self._client.submit(task, *parts, pure=False, **placing)


def _evolve(
    island: Island, parent: Program, epoch: Epoch, seed: int, columns: Any, target: Any
) -> Report:
    return Evaluator(island._replace(columns=columns, target=target)).evolve(parent, epoch, seed)


def _compile(device: str, format: str | None) -> None:
    """Has a worker compile the loop before the search's clock starts."""
    X, y, tolerance = PROBLEMS["F1"]
    fit(
        X, y, Settings("standard", generations=1, tolerance=tolerance, device=device, format=format)
    )
