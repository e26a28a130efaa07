"""Ctrl-C, for every command and search.

An exception could strike anywhere, even inside a call into Numba. So within `deferred`, Ctrl-C
only sets `requested`, which a search's clock takes as the end of its time.
"""

import logging
import math
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread, current_thread, main_thread

log = logging.getLogger(__name__)

START_UP_SECONDS = 3.0  # of CPU: enough to import and to read an ordinary table, not to compile
ECHO_SECONDS = 1.0  # a repeat this soon is a double tap, or a wrapper passing the signal on
REASSURE_SECONDS = 3.0

requested = Event()


class _Handler:
    def __init__(self) -> None:
        self.patience, self.ended = math.inf, Event()
        self._first = self._deadline = 0.0

    def __call__(self, *_: object) -> None:
        if not requested.is_set():
            self._first = time.monotonic()
            requested.set()
            self.allow(self.patience)
            Thread(target=self._watch, daemon=True).start()
        elif time.monotonic() - self._first > ECHO_SECONDS:
            raise KeyboardInterrupt

    def allow(self, patience: float) -> None:
        if not patience:
            raise KeyboardInterrupt
        self._deadline = time.process_time() + patience

    def _watch(self) -> None:
        if not self.ended.wait(REASSURE_SECONDS):
            log.info("Finishing. Press Ctrl-C again to stop at once.")
        while not self.ended.wait(REASSURE_SECONDS / 30):
            if time.process_time() > self._deadline:
                return os.kill(os.getpid(), signal.SIGINT)


@contextmanager
def deferred(patience: float = math.inf) -> Iterator[None]:
    """Gives the block `patience` CPU seconds after Ctrl-C to end, before KeyboardInterrupt.

    A second Ctrl-C raises it at once. Blocks may nest. A program that ignores Ctrl-C, or has its
    own handler for it, is left alone.
    """
    before = signal.getsignal(signal.SIGINT)
    handler = _Handler() if before is signal.default_int_handler else before
    if current_thread() is not main_thread() or not isinstance(handler, _Handler):
        yield
        return
    outer_patience, handler.patience = handler.patience, patience
    try:
        signal.signal(signal.SIGINT, handler)
        if requested.is_set():
            handler.allow(patience)
        yield
    except Exception as error:
        # Numba turns KeyboardInterrupt into SystemError, and a tool that Ctrl-C killed has failed.
        if requested.is_set():
            raise KeyboardInterrupt from error
        raise
    finally:
        handler.patience = outer_patience
        if handler is not before:
            signal.signal(signal.SIGINT, before)
            handler.ended.set()
            requested.clear()


def reclaim() -> None:
    """Takes Ctrl-C back from a library that hooked it during `deferred`."""
    handler = signal.getsignal(signal.SIGINT)
    if isinstance(handler, _Handler) and current_thread() is main_thread():
        signal.signal(signal.SIGINT, handler)
