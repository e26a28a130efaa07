"""Spreads pure tasks over this machine's cores (`local`) or a Dask cluster (`cluster`)."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any

Task = Callable[..., Any]


@cache
def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def spare_cores(jobs: int) -> int:
    """How many cores, beside the caller's, that many jobs can use."""
    return min(jobs, usable_cores()) - 1


class Workers(ABC):
    @abstractmethod
    def submit(self, task: Task, *shared: object) -> Callable[[], Any]:
        """Gives what waits for `task(*shared)`. A worker is sent each shared object only once."""

    @abstractmethod
    def close(self) -> None: ...
