"""The one settings object that the command line, the estimator, studies and scripts share."""

import math
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from cocgp.errors import InputError

PRESETS = ("auto", "paper", "standard")
LOSSES = ("auto", "squared", "absolute", "relative", "max", "hits")
COSTS = ("nodes", "area")
SUBSETS = ("coevolved", "random", "all")
DEFAULT_SECONDS = 10.0
FIT_SHARE_OF_MAX_ERROR = 0.5  # the rest is left for an export's rounding

_CHOICES = {"preset": PRESETS, "loss": LOSSES, "subset": SUBSETS, "cost": COSTS}
_WHOLE_RANGES = {
    "generations": (1, 10**15),
    "max_size": (1, 1000),
    "seed": (0, 2**63 - 1),
    "lanes": (1, 1024),
    "jobs": (1, 1024),
    "columns": (1, 1024),
    "rows": (1, 64),
    "levels_back": (1, 1024),
    "offspring": (1, 255),
    "mutations": (1, 32),
    "predictor_rows": (1, 65536),
    "predictors": (4, 1024),
    "trainers": (2, 256),
    "trainer_period": (1, 10**9),
    "epoch": (1, 2**16 - 1),
    "lag": (0, 8),
}
_REAL_RANGES = {
    "time": (0, math.inf),
    "tolerance": (0, math.inf),
    "max_error": (0, math.inf),
    "hit_share": (0, 1),
    "predictor_mutation": (0, 1),
}


@dataclass(frozen=True)
class Settings:
    """A field left at None takes the preset's value. `docs/settings.md` lists those."""

    preset: str = "auto"

    # Budgets. With neither, the search stops after DEFAULT_SECONDS.
    time: float | None = None
    generations: int | None = None

    # What to look for
    loss: Any = None  # a name, or a `Loss`
    tolerance: float | None = None  # stop once `hit_share` of the rows are within this
    hit_share: float = 0.97
    functions: tuple[Any, ...] | None = None  # names, or `Operator`s
    max_size: int | None = None
    template: str | None = None
    start: str | None = None
    define: tuple[str, ...] | None = None
    units: str | None = None
    increasing: tuple[str, ...] | None = None
    decreasing: tuple[str, ...] | None = None
    positive: bool = False
    rate: str | None = None  # the column of time
    cost: str = "nodes"  # what the front is ranked by, beside the error

    # Where to run
    device: str = "cpu"
    format: str | None = None
    lanes: int | None = None
    jobs: int = 1
    scheduler: str | None = None
    seed: int = 0

    # CGP
    columns: int | None = None
    rows: int = 1
    levels_back: int | None = None
    offspring: int | None = None
    mutations: int | None = None

    # Coevolution
    subset: str | None = None
    predictor_rows: int | None = None
    predictors: int = 32
    predictor_mutation: float = 0.2
    trainers: int = 8
    trainer_period: int = 500  # generations in which all the random trainers are renewed
    epoch: int | None = None  # generations between predictors
    lag: int | None = None  # epochs that the device runs ahead of the host

    # What is known or needed
    max_error: float | None = None  # on any row, for the formula and for its exports

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                _check(field.name, value)

    @property
    def seconds(self) -> float | None:
        """The time limit in force."""
        return self.time or (None if self.generations else DEFAULT_SECONDS)

    @property
    def goal(self) -> tuple[float | None, float]:
        """The search stops once this share of the rows, the second, is within the first."""
        if self.max_error and not self.tolerance:
            return FIT_SHARE_OF_MAX_ERROR * self.max_error, 1.0
        return self.tolerance, self.hit_share


def _check(name: str, value: object) -> None:
    if name == "loss" and (callable(value) or hasattr(value, "penalty")):
        return
    if name in ("template", "start", "units", "rate") and not isinstance(value, str):
        raise InputError(f"{name} must be text, not {value!r}")
    is_texts = isinstance(value, tuple | list) and all(isinstance(each, str) for each in value)
    if name in ("define", "increasing", "decreasing") and not is_texts:
        raise InputError(f"{name} must be a tuple of texts, not {value!r}")
    if name in _CHOICES and value not in _CHOICES[name]:
        raise InputError(f"{name} must be one of {', '.join(_CHOICES[name])}, not {value!r}")
    if name == "functions" and not (isinstance(value, tuple | list) and value):
        raise InputError(f"functions must be one or more names, like ('add', 'mul'), not {value!r}")
    if name in _WHOLE_RANGES:
        low, high = _WHOLE_RANGES[name]
        if not (isinstance(value, Integral) and low <= int(value) <= high):
            raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
    if name in _REAL_RANGES:
        floor, ceiling = _REAL_RANGES[name]
        number = float(value) if isinstance(value, Real) else math.nan
        if not (math.isfinite(number) and floor < number <= ceiling):
            bound = "" if math.isinf(ceiling) else f" and at most {ceiling}"
            raise InputError(f"{name} must be a number above {floor}{bound}, not {value!r}")
