"""A search's stopwatch, which stands still while Numba compiles or loads a kernel."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from numba.core import event

from cocgp import interruption

log = logging.getLogger(__name__)


class Clock(event.Listener):
    now = staticmethod(time.perf_counter)

    def __init__(self, limit: float | None) -> None:
        self.limit = math.inf if limit is None else limit
        self.reserve = 0.0  # seconds kept back for finishing
        self._origin = self.now()
        self._depth, self._paused_at = 0, 0.0

    @property
    def seconds(self) -> float:
        return self.now() - self._origin

    def expired(self, ahead: float = 0.0) -> bool:
        """Ctrl-C ends the time too."""
        return self.seconds + ahead + self.reserve >= self.limit or interruption.requested.is_set()

    @contextmanager
    def running(self) -> Iterator[None]:
        with event.install_listener("numba:compiler_lock", self):
            with event.install_listener("numba:compile", self):
                yield

    def on_start(self, happening: event.Event) -> None:
        if happening.kind == "numba:compile":
            _announce_compiling()
        if self._depth == 0:
            self._paused_at = self.now()
        self._depth += 1

    def on_end(self, happening: event.Event) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._origin += self.now() - self._paused_at


@cache
def _announce_compiling() -> None:
    log.info("Compiling for this machine; later runs reuse the result.")
