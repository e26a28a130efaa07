"""What the epoch loop asks of a preset."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from cocgp.devices import Device, Epoch, Report
from cocgp.model import Formula, Scale
from cocgp.search.clock import Clock
from cocgp.search.data import Data


class Method(ABC):
    """A search runs in rounds of epochs. Between rounds nothing is in flight, and `state` holds
    all that the rest of the search depends on."""

    lag: int
    offspring: int
    scales: list[Scale]  # of each feature, and last of the target

    def __init__(self, data: Data, device: Device, clock: Clock) -> None:
        self.data, self.settings, self.device, self.clock = data, data.settings, device, clock
        self.solved = False
        self.exhausted = False  # the table leaves nothing to search
        self.predictor_rows = np.zeros(0, np.int64)
        self.best_error = np.inf
        self.rng = np.random.default_rng(self.settings.seed)

    def begin_round(self, number: int) -> None:
        self.rng = np.random.default_rng([self.settings.seed, number, 1])

    def draw_seed(self) -> int:
        return int(self.rng.random() * 2**32)

    @abstractmethod
    def plan(self) -> tuple[Epoch, list[int]]:
        """Sends the device what the next epoch needs. Gives the epoch and each lane's row count."""

    @abstractmethod
    def absorb(self, reports: list[Report]) -> float:
        """Takes in the oldest epoch in flight. Gives the predicted score for the trace."""

    @abstractmethod
    def formulas(self, final: bool) -> tuple[list[Formula], int]:
        """The front, and the index of the chosen formula. Leaves the search as it was."""

    @abstractmethod
    def state(self) -> dict[str, Any]: ...

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None:
        """Goes on from `state`, which for a warm start may come from other rows."""
