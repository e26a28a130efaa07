"""Lets a search finish tidily after Ctrl-C."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, current_thread, main_thread


@contextmanager
def catching_ctrl_c() -> Iterator[Event]:
    """The first Ctrl-C sets a flag, since an exception could strike in the middle of a call into
    Numba. A second one is raised as usual."""
    interrupt, usual = Event(), signal.default_int_handler
    if current_thread() is not main_thread() or signal.getsignal(signal.SIGINT) is not usual:
        yield interrupt
        return

    def note(*_: object) -> None:
        interrupt.set()
        signal.signal(signal.SIGINT, usual)

    signal.signal(signal.SIGINT, note)
    try:
        yield interrupt
    finally:
        signal.signal(signal.SIGINT, usual)
