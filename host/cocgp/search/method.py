"""What the epoch loop asks of a preset."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from cocgp.devices import Device, Epoch, Report
from cocgp.model import Formula, Scale
from cocgp.numerics.clock import Clock
from cocgp.search.data import Data

EPOCHS_IN_A_ROUND = 64


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.random() * 2**32)


class Method(ABC):
    """A search runs in rounds of epochs. Between rounds nothing is in flight, and `state` holds
    all that the rest of the search depends on."""

    offspring: int
    epochs_in_round = EPOCHS_IN_A_ROUND
    stops_midway = False  # whether `finish` leaves the rest of an epoch undone once time is up
    scales: list[Scale]  # of each feature, and last of the target

    def __init__(self, data: Data, device: Device, clock: Clock) -> None:
        self.data, self.settings, self.device, self.clock = data, data.settings, device, clock
        self.format = device.limits.format  # that the formulas are meant to run in
        self.solved = False
        self.exhausted = False  # the table leaves nothing to search
        self.predictor_rows = np.zeros(0, np.int64)
        self.best_error = np.inf
        self.predicted_error = np.nan  # of the last epoch's best, on its subset
        self.rng = np.random.default_rng(self.settings.seed)

    @property
    def lag(self) -> int:
        """Epochs that are started ahead of the one awaited."""
        return self.settings.lag or 0

    def begin_round(self, number: int) -> None:
        self.rng = np.random.default_rng([self.settings.seed, number, 1])

    def end_round(self) -> None:  # noqa: B027
        """Comes just before the state is saved."""

    @abstractmethod
    def plan(self) -> Epoch:
        """The next epoch, which the loop may shorten."""

    @abstractmethod
    def start(self, epoch: Epoch) -> None: ...

    @abstractmethod
    def finish(self) -> list[tuple[Report, int]]:
        """Takes in the oldest epoch in flight. Gives each report, and the rows that it was on."""

    @abstractmethod
    def formulas(self, final: bool) -> tuple[list[Formula], int]:
        """The front, and the index of the chosen formula. Leaves the search as it was."""

    def outliers(self, formula: Formula) -> tuple[int, ...]:
        """The table's rows that the chosen formula was not fitted to, as they look wrong."""
        return ()

    @abstractmethod
    def state(self) -> dict[str, Any]: ...

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None:
        """Goes on from `state`, which for a warm start may come from other rows."""
