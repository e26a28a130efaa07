"""Performs a study's unfinished runs: in this process, on local cores or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from multiprocessing.connection import Connection

from cocgp.errors import DeviceError
from cocgp.study.folder import Folder
from cocgp.study.plan import Record, Run, perform


def complete(
    folder: Folder,
    runs: Sequence[Run],
    jobs: int = 1,
    scheduler: str | None = None,
    watch: Callable[[int], None] = lambda finished: None,
) -> None:
    """Records each run as it ends, and tells `watch` how many are finished."""
    finished = folder.rows()
    waiting = {run.key: run for run in runs if run.key not in finished}
    watch(len(runs) - len(waiting))
    if not waiting:
        return
    with closing(_records(list(waiting.values()), jobs, scheduler)) as records:
        for record in records:
            row = record.row
            folder.add(waiting.pop((row["problem"], row["method"], row["seed"])), record)
            watch(len(runs) - len(waiting))


def _records(runs: list[Run], jobs: int, scheduler: str | None) -> Generator[Record, None, None]:
    if scheduler:
        from cocgp.workers.cluster import spread

        yield from spread(perform, runs, scheduler)
    elif jobs == 1:
        yield from map(perform, runs)
    else:
        yield from _on_local_cores(runs, min(jobs, len(runs)))


def _on_local_cores(runs: list[Run], jobs: int) -> Iterator[Record]:
    context = multiprocessing.get_context("spawn")
    lifeline, holder = context.Pipe(duplex=False)
    with ProcessPoolExecutor(jobs, context, _start_worker, (lifeline,)) as pool:
        try:
            for future in as_completed([pool.submit(perform, run) for run in runs]):
                yield future.result()
        except BrokenProcessPool:
            raise DeviceError("a worker process died; run the same command to go on") from None
        except BaseException:
            holder.close()
            raise


def _start_worker(lifeline: Connection) -> None:
    """A worker ends the moment that its parent lets go of the lifeline, even by being killed."""

    def follow_parent() -> None:
        lifeline.poll(None)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
