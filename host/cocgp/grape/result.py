"""What a search reports, while it runs and when it ends."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cocgp.arrays import Floats
from cocgp.grape.evidence import Evidence
from cocgp.grape.interpreter.program import Program


class Progress(NamedTuple):
    evaluations: int
    fitness: float  # the best so far; 1 or more when every training example is right
    sizes: NDArray[np.int64] | None = None  # the population, under `paper`; copy what you keep
    fitnesses: Floats | None = None


Watcher = Callable[[Progress], None]


@dataclass(frozen=True)
class Result:
    program: Program  # the solution, or else the best program found
    solved_at: int | None  # evaluations up to the first solution
    fitness: float
    checked: int  # examples that the program's search never saw
    passed_checks: bool
    evaluations: int
    search_seconds: float
    interrupted: bool
    evidence: Evidence | None  # for a solution

    @property
    def solved(self) -> bool:
        return self.solved_at is not None
