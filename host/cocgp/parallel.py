"""One executor for pure tasks: in this process, with loky's workers beside it, or on Dask's."""

import logging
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
PATIENCE_SECONDS = 0.5  # the least that an idle caller waits before it repeats a worker's task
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
    return Cluster(scheduler, warm_up) if scheduler else Cores(spare_cores(jobs), warm_up)


def start_early(jobs: int, warm_up: Work) -> None:
    """Lets that executor's workers start while the caller is still importing and reading."""
    Cores(spare_cores(jobs), warm_up, grace=0).hire()


def unordered(
    function: Callable[[Any], Any], items: Sequence[Any], jobs: int, scheduler: str | None = None
) -> Generator[Any, None, None]:
    """The results of long tasks as they come. The caller leaves the work to `jobs` workers, so
    that it is free to save each result at once."""
    workers, finished = min(jobs, usable_cores(), len(items)), SimpleQueue[Future[Any]]()
    with ExitStack() as stack:
        stack.callback(_end_workers)  # which may be far from the ends of their tasks
        local = workers > 1 and not scheduler
        pool = stack.enter_context(Cores(workers, grace=0) if local else executor(1, scheduler))
        for item in items:
            pool.submit(function, item).add_done_callback(finished.put)
        for _ in items:
            while finished.empty():
                pool.stand_by()
            yield finished.get().result()


class Task(Future[Any]):
    def __init__(self, pool: "Pool", function: Callable[..., Any], args: tuple[Any, ...]) -> None:
        super().__init__()
        self._pool, self.function, self.args = pool, function, args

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
        self._pool.news.set()


class Pool(Executor):
    """Tasks must be pure and picklable, and their arguments be left unchanged once submitted.

    Ask a future for its `result()`, since `concurrent.futures.wait` may wait for a task that was
    left for the caller. Shutting down drops the unfinished tasks.
    """

    def __init__(self) -> None:
        self.news, self._lock, self._cleanup = threading.Event(), threading.RLock(), ExitStack()
        self._shared: dict[int, tuple[object, _Fetch | None]] = {}  # by the object's id

    def share(self, value: object) -> None:
        """Has each worker receive this only once, however many tasks have it as an argument."""
        self._shared.setdefault(id(value), (value, None))

    def pursue(self, task: Task) -> None:
        """Works or waits for a while, towards that task's end."""
        raise NotImplementedError

    def stand_by(self) -> None:
        self.news.wait(PATIENCE_SECONDS / 10)
        self.news.clear()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        with self._lock:
            self._cleanup.close()

    def _publish(self, pickled: bytes) -> "_Fetch":
        raise NotImplementedError

    def _packed(self, task: Task) -> Work:
        args = list(task.args)
        with self._lock:
            for place, arg in enumerate(args):
                if id(arg) in self._shared:
                    args[place] = self._shared[id(arg)][1] or self._publish(pickle.dumps(arg, 5))
                    self._shared[id(arg)] = arg, args[place]
        return partial(_call, task.function, args)


class Cores(Pool):
    """Whatever the workers leave undone, as they start, stall or die, the caller does."""

    def __init__(self, workers: int, warm_up: Work = int, grace: float = GRACE_SECONDS) -> None:
        super().__init__()
        self._workers, self._kind = workers, (os.getpid(), workers, pickle.dumps(warm_up))
        self._hiring_time = 0 if self._kind in _executors else time.monotonic() + grace
        self._starts_left, self._patience = MOST_STARTS if workers else 0, PATIENCE_SECONDS
        self._ready: Future[Any] | None = None
        self._waiting, self._sent = deque[Task](), 0
        self._cleanup.callback(self._waiting.clear)

    def submit(self, function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Task:
        with self._lock:
            self._waiting.append(task := Task(self, partial(function, **keywords), args))
            if self._sent or len(self._waiting) > 1:  # a lone task is quickest done here
                self._feed()
        return task

    def pursue(self, task: Task) -> None:
        deadline = time.monotonic() + self._patience
        while not task.done():
            self.hire()
            start = time.monotonic()
            if own := self._take(task) or (start > deadline and task):
                own.settle()
                self._patience = max(self._patience, 2 * (time.monotonic() - start))
                return
            super().stand_by()

    def stand_by(self) -> None:
        self.hire()
        self._feed()
        task = None if self._ready or self._starts_left else self._take()
        return task.settle() if task else super().stand_by()

    def hire(self) -> None:
        if not self._ready and self._starts_left and time.monotonic() >= self._hiring_time:
            self._starts_left -= 1
            with suppress(OSError, AssertionError):  # no semaphores, or this is a daemon process
                self._executor, self._ready = _start(self._kind)
                self._ready.add_done_callback(partial(self._collect, None, self._ready))

    def _take(self, preferred: Task | None = None) -> Task | None:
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
                sent = _try_to_submit(self._executor, self._packed(task))
                sent.add_done_callback(partial(self._collect, task, ready))

    def _collect(self, task: Task | None, ready: Future[Any], sent: Future[Any]) -> None:
        with self._lock:
            self._sent -= task is not None
            if isinstance(sent.exception(), BrokenExecutor):
                self._waiting.extendleft(filter(None, [task]))
                self._ready = None if self._ready is ready else self._ready
            elif task:
                task.settle(sent.result)
            self._feed()

    def _publish(self, pickled: bytes) -> "_Fetch":
        path = Path(self._cleanup.enter_context(TemporaryDirectory(prefix="cocgp-")), "shared")
        path.write_bytes(pickled)
        return _Fetch(_from_file, path)


class Cluster(Pool):
    """Dask gives a dead worker's tasks to the others."""

    def __init__(self, address: str, warm_up: Work) -> None:
        from asyncio import to_thread

        super().__init__()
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
            self._executor = cleanup.enter_context(self._client).get_executor(pure=False)
            if not self._client.nthreads():
                log.warning("Waiting for a worker to join %s", address)
                self._client.wait_for_workers(1)
            self._client.run(to_thread, warm_up, on_error="ignore")
            self._cleanup = cleanup.pop_all()

    def submit(self, function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Task:
        task = Task(self, partial(function, **keywords), args)
        with _explaining_failures():
            sent = self._executor.submit(_call, self._packed(task), ())
        sent.add_done_callback(lambda _: task.settle(_explaining_failures()(sent.result)))
        return task

    def pursue(self, task: Task) -> None:
        self.stand_by()
        if interruption.requested.is_set() and not task.done():
            task.settle()  # the cluster may have no worker left

    def _publish(self, pickled: bytes) -> "_Fetch":
        from distributed import WorkerPlugin

        class Shared(WorkerPlugin):  # a plugin also reaches the workers that join later
            def setup(self, worker: object) -> None:
                self.value = pickle.loads(pickled)

        self._client.register_plugin(Shared(), name=(name := f"cocgp-{os.urandom(16).hex()}"))
        self._cleanup.callback(self._withdraw, name)
        return _Fetch(_from_plugin, name)

    def _withdraw(self, name: str) -> None:
        with suppress(Exception):  # a scheduler that has gone holds nothing
            self._client.unregister_worker_plugin(name)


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


def _start(kind: tuple[int, int, bytes]) -> tuple[Executor, Future[Any]]:
    """Loky's executor, kept from job to job, and a future that ends when a worker is warm."""
    from loky import ProcessPoolExecutor

    with _starting, _sheltered():
        with suppress(KeyError, RuntimeError):
            return _executors[kind], _executors[kind].submit(int)
        env = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        _executors[kind] = ProcessPoolExecutor(
            kind[1], timeout=IDLE_SECONDS, initializer=_begin_worker, initargs=kind, env=env
        )
        ready = _executors[kind].submit(int)
        # Loky's own hook, which this one precedes, would wait for the workers' tasks.
        threading._register_atexit(_end_workers)  # type: ignore[attr-defined]
        return _executors[kind], ready


def _try_to_submit(workers: Executor, work: Work) -> Future[Any]:
    try:
        return workers.submit(work)
    except RuntimeError:
        (failed := Future[Any]()).set_exception(BrokenExecutor())
        return failed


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


def _begin_worker(parent: int, workers: int, warm_up: bytes) -> None:
    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(PATIENCE_SECONDS)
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
