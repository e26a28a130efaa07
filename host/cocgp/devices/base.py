"""The one interface through which searches and scripts drive every device."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.cgp.genome import Grid, Program
from cocgp.errors import InputError
from cocgp.operators import CORE_FUNCTIONS
from cocgp_hdl.config import CoreConfig
from cocgp_hdl.number import Format
from cocgp_hdl.opcodes import BEST_CORRELATION, Loss

Lanes = Sequence[int] | None  # None means every lane

MAX_GENERATIONS = 2**16 - 1
MAX_WORK = 2**32 - 1


@dataclass(frozen=True)
class Rules:
    """How a lane evolves."""

    grid: Grid
    offspring: int = 12
    mutations: int = 8  # each offspring mutates from one gene to this many
    loss: Loss = Loss.ABSOLUTE
    tolerance: float = 0.0
    node_cost: float = 0.0  # added to a score for each active node
    max_active: int | None = None  # offspring with more active nodes are discarded unevaluated
    goal: float | None = None  # a generation that ends on this score or better ends the epoch

    def zero(self, format: Format | None) -> int:
        """What a core adds to these scores, so that none is negative."""
        return BEST_CORRELATION if format and self.loss == Loss.PROJECTED else 0

    def raw_goal(self, format: Format | None) -> float:
        """The goal in the units that an arithmetic counts scores in."""
        goal = -math.inf if self.goal is None else self.goal + self.zero(format)
        return float(goal * (format.one if format else 1))


class Target(NamedTuple):
    """What programs should compute at each loaded row.

    Under `Loss.PROJECTED`, a program's output is multiplied by `weight`, and `values` is regressed
    on that product and on the rows of `basis`. A core and its model take the weight as the only
    row of the basis, which makes the score a weighted correlation. The other losses read `values`
    alone.
    """

    values: Floats
    weight: Floats | None = None
    basis: Floats | None = None


class Epoch(NamedTuple):
    """A lane re-scores its parent, then runs until a generation ends at or past either limit."""

    seed: int  # 32 bits; each lane derives its own generator from it
    generations: int  # 1 to MAX_GENERATIONS
    work: int = MAX_WORK  # node evaluations in each lane


class Report(NamedTuple):
    """One lane's state at the end of an epoch, and what the epoch cost."""

    program: Program
    score: float
    generations: int
    evaluations: int  # programs really evaluated, the re-scored parent among them
    node_evaluations: int


class Limits(NamedTuple):
    """What a device can hold and compute."""

    functions: tuple[str, ...]
    losses: tuple[Loss, ...]
    format: Format | None = None  # None means floating point
    nodes: int = 4096
    inputs: int = 16384
    constants: int = 4096
    pool_rows: float = math.inf
    subset_rows: float = math.inf

    @classmethod
    def of_core(cls, config: CoreConfig) -> "Limits":
        return cls(
            CORE_FUNCTIONS,
            tuple(Loss),
            config.format,
            config.nodes,
            config.inputs,
            config.constants,
            config.pool_rows,
            config.subset_rows,
        )

    def check(self, rules: Rules) -> None:
        grid = rules.grid
        if lacking := [name for name in grid.functions if name not in self.functions]:
            raise InputError(
                f"this device lacks the function {', '.join(lacking)}; "
                f"it has {', '.join(self.functions)}"
            )
        if rules.loss not in self.losses:
            raise InputError(f"this device lacks the {rules.loss.name.lower()} loss")
        for name in ("nodes", "inputs", "constants"):
            check_fits(name, getattr(grid, name), getattr(self, name))


def check_fits(name: str, count: int, limit: float) -> None:
    if count > limit:
        raise InputError(f"this device holds at most {limit} {name}, not {count}")


class Device(ABC):
    """Runs one (1+λ) island in each lane.

    Calls take effect in the order made. An epoch sees what was sent before its `start_epoch` and
    nothing sent later, so several may be in flight and the result never depends on timing.
    """

    lanes: int
    limits: Limits

    @abstractmethod
    def set_rules(self, rules: Rules, lanes: Lanes = None) -> None:
        """Comes first. After a change of grid, load the inputs and set the parent again."""

    @abstractmethod
    def load_inputs(self, columns: Floats, lanes: Lanes = None) -> None:
        """Fills the pool from an array of shape (inputs, rows)."""

    @abstractmethod
    def load_target(self, target: Target, lanes: Lanes = None) -> None: ...

    @abstractmethod
    def push_subset(self, rows: Indices, lanes: Lanes = None) -> None:
        """Chooses the pool's rows that programs are scored on. Rows may repeat."""

    @abstractmethod
    def set_parent(self, program: Program, lanes: Lanes = None) -> None: ...

    @abstractmethod
    def start_epoch(self, epoch: Epoch) -> None:
        """Queues an epoch on every lane."""

    @abstractmethod
    def finish_epoch(self) -> list[Report]:
        """Waits for the oldest epoch in flight, and gives each lane's report."""

    @abstractmethod
    def score(self, programs: Sequence[Program], lane: int = 0) -> list[float]:
        """Scores programs on a lane's subset under its rules, leaving its parent as it was."""

    @property
    def cycles(self) -> int | None:
        """Clocks so far, on a simulated core."""
        return None

    def close(self) -> None:  # noqa: B027
        """Releases the device, dropping any epochs in flight."""

    def finish_in_time(self, expired: Callable[[], bool]) -> list[Report]:
        """As `finish_epoch`, but a core stops waiting once time has `expired`, and then gives no
        reports. Its lanes still run that epoch to its end."""
        return self.finish_epoch()

    def run_epoch(self, epoch: Epoch) -> list[Report]:
        self.start_epoch(epoch)
        return self.finish_epoch()

    def score_rows(self, programs: Sequence[Program], columns: Floats, values: Floats) -> Floats:
        """Scores programs on any number of rows, a poolful at a time, replacing lane 0's rows.

        The lane's rules must have an additive loss and no node cost.
        """
        step = int(min(self.limits.pool_rows, self.limits.subset_rows, len(values)))
        scores = np.zeros(len(programs))
        for start in range(0, len(values), step):
            part = slice(start, start + step)
            self.load_inputs(columns[:, part], [0])
            self.load_target(Target(values[part]), [0])
            self.push_subset(np.arange(len(values[part])), [0])
            scores += self.score(programs)
        return scores

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
