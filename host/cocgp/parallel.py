"""One executor for pure tasks: in this process, with loky's workers beside it, or on Dask's."""

import logging
import math
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, InvalidStateError
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

from cocgp import interruption
from cocgp.errors import CocgpError, DeviceError, InputError

log = logging.getLogger(__name__)

Work = Callable[[], Any]

GRACE_SECONDS = 0.2  # a job that ends sooner than this starts no process
PATIENCE_SECONDS = 1.0  # the least that an idle caller waits before it repeats a worker's task
IDLE_SECONDS = 300  # a worker takes a second to start, so it waits this long for another job
MOST_STARTS = 4  # of the local workers, when they die; after that the caller works alone
CONNECT_SECONDS = 4


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def spare_cores(jobs: int) -> int:
    """How many cores, beside the caller's, that many jobs can use."""
    return min(jobs, usable_cores()) - 1


def executor(jobs: int = 1, scheduler: str | None = None, warm_up: Work = int) -> "Pool":
    """This process and `jobs` − 1 others, or else the scheduler's workers. A worker first calls
    `warm_up`, which should load the tasks' kernels."""
    return Cluster(scheduler, warm_up) if scheduler else Pool(spare_cores(jobs), warm_up)


def unordered(
    function: Callable[[Any], Any], items: Sequence[Any], jobs: int, scheduler: str | None = None
) -> Generator[Any, None, None]:
    """The results of long tasks as they come. The caller leaves the work to `jobs` workers, so
    that it is free to save each result at once."""
    workers, finished = min(jobs, usable_cores(), len(items)), SimpleQueue[Future[Any]]()
    with Cluster(scheduler) if scheduler else Pool(workers * (workers > 1), grace=0) as pool:
        pool.on_exit(_end_workers)  # which may be far from the ends of their tasks
        for item in items:
            pool.submit(function, item).add_done_callback(finished.put)
        for _ in items:
            while finished.empty():
                pool.stand_by()
            yield finished.get().result()


class Pending(Future[Any]):
    def __init__(self, pool: "Pool", function: Callable[..., Any], args: tuple[Any, ...]) -> None:
        super().__init__()
        self._pool, self.function, self.args = pool, function, args
        self.deadline = math.inf  # after which the caller no longer waits for a worker

    def result(self, timeout: float | None = None) -> Any:
        """Without a timeout, the caller may do this task or others while it waits."""
        while timeout is None and not self.done():
            self._pool.pursue(self)
        return super().result(timeout)

    def settle(self, outcome: Work | None = None) -> None:
        """Does the task here, or takes a worker's outcome. If both happen, the first counts."""
        with suppress(InvalidStateError):
            try:
                self.set_result(outcome() if outcome else _call(self.function, self.args))
            except Exception as error:
                self.set_exception(error)


class Pool(Executor):
    """Whatever the workers leave undone, as they start, stall or die, the caller does.

    Tasks must be pure and picklable, and their arguments be left unchanged once submitted. Ask a
    future for its `result()`, since `concurrent.futures.wait` may wait for a task that was left
    for the caller. Shutting down drops the unfinished tasks.
    """

    def __init__(self, workers: int, warm_up: Work = int, grace: float = GRACE_SECONDS) -> None:
        self._workers, self._warm_up = workers, pickle.dumps(warm_up)
        self._hiring_time = 0 if _executors else time.monotonic() + grace
        self._starts_left = MOST_STARTS if workers else 0
        self._ready: Future[Any] | None = None  # ends when a worker is warm
        self._waiting, self._sent, self._patience = deque[Pending](), 0, PATIENCE_SECONDS
        self._shared: dict[int, tuple[object, _Fetch | None]] = {}  # by the object's id
        self._news, self._lock, self._cleanup = threading.Event(), threading.RLock(), ExitStack()
        self.on_exit = self._cleanup.callback

    def share(self, value: object) -> None:
        """Has each worker receive this only once, however many tasks have it as an argument."""
        self._shared.setdefault(id(value), (value, None))

    def submit(self, function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Pending:
        with self._lock:
            self._waiting.append(task := Pending(self, partial(function, **keywords), args))
            if self._sent or len(self._waiting) > 1:  # a lone task is quickest done here
                self._feed()
        return task

    def pursue(self, task: Pending) -> None:
        """Works or waits for a while, towards that task's end."""
        self.hire()
        start = time.monotonic()
        task.deadline = min(task.deadline, start + self._patience)
        is_late = start > task.deadline or interruption.requested.is_set()
        if own := self._take(task) or (is_late and task):
            own.settle()
            self._patience = max(self._patience, 2 * (time.monotonic() - start))
        else:
            self._wait()

    def stand_by(self) -> None:
        """Waits for a while, and works only if there are no workers."""
        self.hire()
        self._feed()
        task = None if self._ready or self._starts_left else self._take()
        return task.settle() if task else self._wait()

    def hire(self) -> None:
        if not self._ready and self._starts_left and time.monotonic() >= self._hiring_time:
            self._starts_left -= 1
            with suppress(OSError, AssertionError):  # no semaphores, or this is a daemon process
                self._executor, self._ready = _start(self._workers, self._warm_up)
                self._ready.add_done_callback(partial(self._collect, None, self._ready))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        with self._lock:
            self._waiting.clear()
        self._cleanup.close()

    def _wait(self) -> None:
        self._news.wait(PATIENCE_SECONDS / 20)
        self._news.clear()

    def _take(self, preferred: Pending | None = None) -> Pending | None:
        with self._lock:
            if preferred and preferred in self._waiting:
                self._waiting.remove(preferred)
                return preferred
            while self._waiting:
                if not (task := self._waiting.popleft()).done():
                    return task
        return None

    def _feed(self) -> None:
        """While there are plenty, each worker has a second task queued, so as never to wait."""
        with self._lock:
            while (ready := self._ready) and ready.done():
                room = self._workers * (2 if len(self._waiting) > self._workers else 1)
                if self._sent >= room or not (task := self._take()):
                    return
                self._sent += 1
                args = [self._published(a) if id(a) in self._shared else a for a in task.args]
                sent = self._send(partial(_call, task.function, args))
                sent.add_done_callback(partial(self._collect, task, ready))

    def _send(self, work: Work) -> Future[Any]:
        try:
            return self._executor.submit(work)
        except RuntimeError:
            (failed := Future[Any]()).set_exception(BrokenExecutor())
            return failed

    def _collect(self, task: Pending | None, ready: Future[Any], sent: Future[Any]) -> None:
        with self._lock:
            self._sent -= task is not None
            if isinstance(sent.exception(), BrokenExecutor):
                self._waiting.extendleft(filter(None, [task]))
                self._ready = None if self._ready is ready else self._ready
            elif task:
                task.settle(sent.result)
            self._news.set()
            self._feed()

    def _published(self, value: object) -> "_Fetch":
        if not (fetch := self._shared[id(value)][1]):
            path = Path(self._cleanup.enter_context(TemporaryDirectory(prefix="cocgp-")), "shared")
            path.write_bytes(pickle.dumps(value, 5))
            self._shared[id(value)] = value, (fetch := _Fetch(_from_file, path))
        return fetch


class Cluster(Pool):
    """Dask queues the tasks, and gives a dead worker's to the others."""

    def __init__(self, address: str, warm_up: Work = int) -> None:
        from asyncio import to_thread

        super().__init__(sys.maxsize)
        self._patience = math.inf
        try:
            from distributed import Client

            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except ImportError:
            raise DeviceError('--scheduler needs Dask: pip install "cocgp[cluster]"') from None
        except (ValueError, OverflowError) as error:
            raise InputError(f"{address!r} is not like tcp://HOST:8786: {error}") from None
        except (OSError, RuntimeError):
            raise DeviceError(f"no Dask scheduler answers at {address}") from None
        with ExitStack() as cleanup, _explaining_failures():
            cleanup.enter_context(self._client)
            if not self._client.nthreads():
                log.warning("Waiting for a worker to join %s", address)
                self._client.wait_for_workers(1)
            self._client.run(to_thread, warm_up, on_error="ignore")
            self._cleanup.push(cleanup.pop_all())
        self._ready, self._ended = Future(), deque[tuple[Pending, Future[Any]]]()
        self._ready.set_result(None)

    def share(self, value: object) -> None:
        from distributed import WorkerPlugin

        name, pickled = f"cocgp-{os.urandom(16).hex()}", pickle.dumps(value, 5)

        class Shared(WorkerPlugin):  # a plugin also reaches the workers that join later
            def setup(self, worker: object) -> None:
                self.value = pickle.loads(pickled)

        with _explaining_failures():
            self._client.register_plugin(Shared(), name=name)
        self.on_exit(self._withdraw, name)
        self._shared[id(value)] = value, _Fetch(_from_plugin, name)

    def _withdraw(self, name: str) -> None:
        with suppress(Exception):  # a scheduler that has gone holds nothing
            self._client.unregister_worker_plugin(name)

    def _send(self, work: Work) -> Any:
        with _explaining_failures():
            return self._client.submit(_call, work, (), pure=False)

    def _collect(self, task: Any, ready: Future[Any], sent: Future[Any]) -> None:
        self._ended.append((task, sent))
        self._news.set()

    def _wait(self) -> None:
        """The caller fetches the results, as another thread would hang if the client closed."""
        super()._wait()
        while self._ended:
            task, sent = self._ended.popleft()
            self._sent -= 1
            task.settle(_explaining_failures()(sent.result))


@contextmanager
def _explaining_failures() -> Iterator[None]:
    try:
        yield
    except CocgpError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        advice = "its scheduler must stay up, and every machine needs this version of cocgp"
        raise DeviceError(f"the Dask cluster failed ({cause[:200]}); {advice}") from None


_executors: dict[tuple[int, int, bytes], Any] = {}  # by owner, workers and warm-up
_starting = threading.Lock()


def _start(workers: int, warm_up: bytes) -> tuple[Executor, Future[Any]]:
    """Loky's executor, kept from job to job, and a future that ends when a worker is warm."""
    from loky import ProcessPoolExecutor

    kind = os.getpid(), workers, warm_up
    with _starting, _sheltered():
        with suppress(KeyError, RuntimeError):
            return _executors[kind], _executors[kind].submit(int)
        env = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        _executors[kind] = ProcessPoolExecutor(
            workers, timeout=IDLE_SECONDS, initializer=_begin_worker, initargs=kind[::2], env=env
        )
        ready = _executors[kind].submit(int)
        # Loky's own hook, which this one precedes, would wait for the workers' tasks.
        threading._register_atexit(_end_workers)  # type: ignore[attr-defined]
        return _executors[kind], ready


@contextmanager
def _sheltered() -> Iterator[None]:
    """Processes that start here import nothing from the current folder, never hear Ctrl-C, and
    don't warn of the locks that a killed worker leaves for loky to clear away."""
    with ExitStack() as restore:
        for name, value in {"PYTHONSAFEPATH": "1", "PYTHONWARNINGS": "ignore"}.items():
            if name not in os.environ:
                os.environ[name] = value
                restore.callback(os.environ.pop, name)
        if os.name == "posix":
            from multiprocessing import resource_tracker

            resource_tracker.ensure_running()  # now, because starting it clears the mask
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            restore.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


def _end_workers() -> None:
    for kind in [kind for kind in _executors if kind[0] == os.getpid()]:
        _executors.pop(kind).shutdown(kill_workers=True)


def _begin_worker(parent: int, warm_up: bytes) -> None:
    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(PATIENCE_SECONDS / 2)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    logging.disable()
    pickle.loads(warm_up)()


class _Fetch(partial[object]):
    """Stands for a shared object in a task on its way to a worker."""


@lru_cache(maxsize=4)
def _from_file(path: Path) -> object:
    return pickle.loads(path.read_bytes())


def _from_plugin(name: str) -> object:
    from distributed import get_worker

    return get_worker().plugins[name].value  # type: ignore[attr-defined]


def _call(function: Callable[..., Any], args: Sequence[Any]) -> Any:
    import numpy as np

    with np.errstate(all="ignore"):
        return function(*(arg() if isinstance(arg, _Fetch) else arg for arg in args))
