"""Shows how a long job is going: a live bar on a terminal, else a message now and then."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

log = logging.getLogger(__name__)

MESSAGE_SECONDS = 10.0
HOUR = 3600


@contextmanager
def meter(total: int | None = None) -> Iterator[Callable[..., None]]:
    """Gives `show(status, done=0)`. With a total, it estimates the time left."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

    live = sys.stderr.isatty() and log.isEnabledFor(logging.INFO)
    clock = (TimeRemainingColumn(), "left") if total else (TimeElapsedColumn(),)
    progress = Progress(
        BarColumn(20),
        *clock,
        "{task.description}",
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=24 * HOUR,
    )
    due = time.monotonic()

    def show(status: str, done: int = 0) -> None:
        nonlocal due
        if not progress.tasks:
            progress.add_task(status, total=total, completed=done)
        task = progress.tasks[0]
        progress.update(task.id, description=status, completed=done)
        if not live and time.monotonic() >= due:
            due = time.monotonic() + MESSAGE_SECONDS
            left = task.time_remaining
            log.info("%s%s", status, f", about {left / 60:.1f} min left" if left else "")

    with progress if live else nullcontext():
        yield show
