"""The connection to a Dask cluster. Only a run with a scheduler imports this, and so Dask."""

import logging
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from threading import Lock
from typing import Any

from cocgp.errors import CocgpError, DeviceError, InputError
from cocgp.workers import Task, Workers

try:
    import distributed
except ImportError:
    raise DeviceError('--scheduler needs Dask: pip install "cocgp[cluster]"') from None

log = logging.getLogger(__name__)

CONNECT_SECONDS = 4
ATTEMPTS = 4  # at one task, when workers die under it
KEPT_PER_WORKER = 8  # shared objects; the least recently used is dropped
LOST = (CancelledError, TimeoutError, distributed.KilledWorker)  # signs that a worker has gone


def connect(address: str) -> distributed.Client:
    """A client of that scheduler, once it has a worker."""
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{address!r} is not like tcp://HOST:8786: {error}") from None
    except (OSError, RuntimeError):
        raise DeviceError(f"no Dask scheduler answers at {address}") from None
    try:
        with explaining_failures():
            if not client.nthreads():
                log.warning("Waiting for a worker to join %s", address)
                client.wait_for_workers(1)
    except BaseException:
        client.close()
        raise
    return client


@contextmanager
def explaining_failures() -> Iterator[None]:
    try:
        yield
    except CocgpError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        advice = "its scheduler must stay up, and every machine needs this version of cocgp"
        raise DeviceError(f"the Dask cluster failed ({cause[:200]}); {advice}") from None


class Cluster(Workers):
    """Up to `most` of a scheduler's workers, each of which has run `warm_up`."""

    def __init__(self, address: str, most: int, warm_up: Task) -> None:
        self._client, self._most = connect(address), most
        self._lock, self._turn = Lock(), 0
        self._sent: OrderedDict[tuple[str, int], tuple[object, Any]] = OrderedDict()
        with explaining_failures():
            self._find_workers()
            for result in [self.submit(warm_up) for _ in self._workers]:
                result()

    def submit(self, task: Task, *shared: object) -> Callable[[], Any]:
        with explaining_failures():
            return partial(self._result, self._place(task, shared), task, shared)

    def close(self) -> None:
        self._client.close()

    def _result(self, future: Any, task: Task, shared: tuple[object, ...]) -> Any:
        with explaining_failures():
            for _ in range(ATTEMPTS):
                with suppress(*LOST):
                    if future:
                        return future.result()
                self._find_workers()
                future = self._place(task, shared)
        raise DeviceError(f"{ATTEMPTS} Dask workers in turn were lost under one task")

    def _find_workers(self) -> None:
        self._client.wait_for_workers(1)
        with self._lock:
            self._workers = sorted(self._client.nthreads())[: self._most]
            for key in [key for key, (_, sent) in self._sent.items() if sent.cancelled()]:
                del self._sent[key]

    def _place(self, task: Task, shared: tuple[object, ...]) -> Any:
        """The task's future, or None if the worker whose turn it is has gone."""
        with self._lock, suppress(*LOST):
            self._turn += 1
            worker = self._workers[self._turn % len(self._workers)]
            parts = [self._copy_on(worker, part) for part in shared]
            placing = {"workers": [worker], "allow_other_workers": True}
            return self._client.submit(task, *parts, pure=False, **placing)

    def _copy_on(self, worker: str, part: object) -> Any:
        """Each worker gets a copy under a key of its own, as Dask drops idle replicas."""
        if (key := (worker, id(part))) not in self._sent:
            [future] = self._client.scatter([part], workers=[worker], hash=False, timeout=2)
            self._sent[key] = part, future  # keeping the part keeps its id unique
            if len(self._sent) > KEPT_PER_WORKER * len(self._workers):
                self._sent.popitem(last=False)
        self._sent.move_to_end(key)
        return self._sent[key][1]
