"""Shows how a long job is going: a live line on a terminal, else a message now and then."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

log = logging.getLogger(__name__)

FIRST_MESSAGE_SECONDS, LONGEST_SILENCE_SECONDS = 1.0, 30.0
DAY = 24 * 3600


@contextmanager
def meter(total: float | None = None) -> Iterator[Callable[..., None]]:
    """Gives `show(status, done=0, detail=None)`. With a total, it estimates the time left. `detail`
    gives more text, and is called only for a terminal."""
    if not log.isEnabledFor(logging.INFO):
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        Progress,
        TextColumn,
        TimeElapsedColumn,
        TimeRemainingColumn,
    )
    from rich.table import Column

    live = sys.stderr.isatty()
    text = Column(no_wrap=True, overflow="ellipsis", ratio=1)
    progress = Progress(
        BarColumn(12),
        *((TimeRemainingColumn(), "left") if total else (TimeElapsedColumn(),)),
        TextColumn("{task.description}", markup=False, table_column=text),
        console=Console(stderr=True),
        transient=True,
        expand=True,
        redirect_stdout=False,
        refresh_per_second=4,
        speed_estimate_period=DAY,
    )
    due = FIRST_MESSAGE_SECONDS

    def show(status: str, done: float = 0, detail: Callable[[], str] | None = None) -> None:
        nonlocal due
        if not progress.tasks:
            progress.add_task("", total=total, completed=done)  # type: ignore[arg-type]
        [task] = progress.tasks
        more = detail() if detail and live else ""
        progress.update(task.id, description=status + more, completed=done)
        if not live and (elapsed := task.elapsed or 0) >= due:
            due = elapsed + min(elapsed, LONGEST_SILENCE_SECONDS)
            minutes = (task.time_remaining or 0) / 60
            log.info("%s%s", status, f", about {minutes:.0f} min left" if minutes >= 1 else "")

    with progress if live else nullcontext():
        yield show
