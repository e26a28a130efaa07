"""Spreads pure tasks over this machine's cores (`local`) or a Dask cluster (`cluster`)."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

Task = Callable[..., Any]


class Workers(ABC):
    @abstractmethod
    def submit(self, task: Task, *shared: object) -> Callable[[], Any]:
        """Gives what waits for `task(*shared)`. A worker is sent each shared object only once."""

    @abstractmethod
    def close(self) -> None: ...
