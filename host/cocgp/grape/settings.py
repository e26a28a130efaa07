"""The settings of a GRAPE search."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from cocgp.errors import InputError
from cocgp.selection.pool import Strategy
from cocgp.selection.strategies import STRATEGIES

PAPER_EVALUATIONS = 5_000_000
AUTO_SECONDS = 60.0
UNLIMITED = 10**15

_CHOICES = {"preset": ("auto", "paper"), "subset": ("coevolved", "random", "all")}
_WHOLE_RANGES = {
    "evaluations": (1, UNLIMITED),
    "seed": (0, 2**63 - 1),
    "jobs": (1, 1024),
    "population": (4, 10_000),
    "children": (2, 10_000),
}


@dataclass(frozen=True)
class GrapeSettings:
    preset: str = "auto"
    strategy: str | Strategy = "eacp"

    # Budgets. With neither, `auto` has AUTO_SECONDS and `paper` has PAPER_EVALUATIONS.
    evaluations: int | None = None
    time: float | None = None

    seed: int = 0
    jobs: int = 1

    # `auto` only: how each island picks the few examples that it scores children on
    subset: str = "coevolved"

    # `paper` only: Table 1
    population: int = 500
    children: int = 50
    crossover: float = 0.7
    swap: float = 0.1
    mutation: float = 0.02
    keep_going: bool = False  # after a solution, to the end of the budget

    def __post_init__(self) -> None:
        for name, choices in {**_CHOICES, "strategy": tuple(STRATEGIES)}.items():
            if (value := getattr(self, name)) not in choices and not isinstance(value, Strategy):
                raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        for name, (low, high) in _WHOLE_RANGES.items():
            if (value := getattr(self, name)) is None and name == "evaluations":
                continue
            if not (isinstance(value, Integral) and low <= int(value) <= high):
                raise InputError(f"{name} must be a whole number, {low} to {high}, not {value!r}")
        for name in ("crossover", "swap", "mutation"):
            if not (isinstance(value := getattr(self, name), Real) and 0 <= float(value) <= 1):
                raise InputError(f"{name} must be a probability, not {value!r}")
        if self.population % 2 or self.children % 2:
            raise InputError("population and children must be even, since children come in pairs")
        if self.time is not None and not (isinstance(self.time, Real) and 0 < self.time < math.inf):
            raise InputError(f"time must be a number of seconds above 0, not {self.time!r}")

    @property
    def selection(self) -> Strategy:
        return STRATEGIES[self.strategy] if isinstance(self.strategy, str) else self.strategy
