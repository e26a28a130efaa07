"""Performs a study's unfinished runs: in this process, on local cores or on a Dask cluster."""

from collections.abc import Callable, Sequence
from contextlib import closing

from cocgp.parallel import unordered
from cocgp.study.folder import Folder
from cocgp.study.plan import Run, perform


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
    with closing(unordered(perform, list(waiting.values()), jobs, scheduler)) as records:
        for record in records:
            row = record.row
            folder.add(waiting.pop((row["problem"], row["method"], row["seed"])), record)
            watch(len(runs) - len(waiting))
