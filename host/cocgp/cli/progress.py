"""Shows how a search is going: a live line on a terminal, else a message now and then."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cocgp.readable import readable
from cocgp.settings import DEFAULT_SECONDS, Settings

if TYPE_CHECKING:
    from cocgp.search.result import Result

log = logging.getLogger(__name__)

_FIRST_MESSAGE_SECONDS = 1.0
_MESSAGE_SECONDS = 30.0

Watcher = Callable[["Result"], None]


@contextmanager
def show_progress(settings: Settings) -> Iterator[Watcher]:
    if not (sys.stderr.isatty() and log.isEnabledFor(logging.INFO)):
        yield _messages()
        return

    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def show(result: "Result") -> None:
        model = result.model
        status = Table.grid(padding=(0, 1))
        status.add_row(ProgressBar(1, _share_done(result, settings), width=20), _status(result))
        formula = Text(f"{model.target} = {readable(model)}", no_wrap=True, overflow="ellipsis")
        live.update(Group(status, formula), refresh=True)

    console = Console(stderr=True)
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield show


def _messages() -> Watcher:
    due = _FIRST_MESSAGE_SECONDS

    def tell(result: "Result") -> None:
        nonlocal due
        if result.search_seconds >= due:
            due = result.search_seconds + min(result.search_seconds, _MESSAGE_SECONDS)
            log.info("%s", _status(result))

    return tell


def _status(result: "Result") -> str:
    return (
        f"{result.search_seconds:5.1f} s  {result.generations:,} generations  "
        f"R² {result.model.formula.r2:.6f}"
    )


def _share_done(result: "Result", settings: Settings) -> float:
    seconds = settings.time or (None if settings.generations else DEFAULT_SECONDS)
    return max(
        result.search_seconds / seconds if seconds else 0,
        result.generations / settings.generations if settings.generations else 0,
    )
