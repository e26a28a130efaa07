"""What a study consists of, and reading that from TOML."""

import itertools
import time
import tomllib
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from cocgp.errors import InputError

PAPERS = ("coevolution", "eacp")
MAX_RUNS = 1_000_000
MAX_BYTES = 1_000_000
RUNNER_SETTINGS = ("seed", "jobs", "scheduler")  # the runner's to choose, so no method may

Options = dict[str, JsonValue]


class Run(NamedTuple):
    algorithm: str
    problem: str
    method: str
    seed: int
    settings: dict[str, Any]
    first: bool  # whether it has the study's first problem and first seed

    @property
    def key(self) -> tuple[str, str, int]:
        return self.problem, self.method, self.seed


class Record(NamedTuple):
    row: dict[str, Any]  # for runs.csv
    trace: dict[str, list[Any]]  # for the plots


class Study(BaseModel):
    """Each method, at each point of the grid, runs on each problem with `runs` seeds.

    A method is a set of settings, and may name its own `runs` and `problems` among them.
    """

    model_config = ConfigDict(extra="forbid", strict=True)

    algorithm: Literal["cgp", "grape"] = "cgp"
    problems: list[str] = Field(min_length=1)
    runs: int = Field(default=20, ge=1, le=MAX_RUNS)
    seed: int = Field(default=0, ge=0, le=2**62)
    settings: Options = {}
    methods: dict[str, Options] = {}
    grid: dict[str, list[JsonValue]] = {}

    def variants(self) -> dict[str, dict[str, Any]]:
        """The settings of each method at each point of the grid, by label."""
        variants: dict[str, dict[str, Any]] = {}
        for name, method in (self.methods or {"": {}}).items():
            for values in itertools.product(*self.grid.values()):
                point = dict(zip(self.grid, values, strict=True))
                label = " ".join([name, *(f"{key}={value}" for key, value in point.items())])
                variants[label.strip() or "default"] = self.settings | method | point
                if len(variants) > 1000:
                    raise InputError("a study may compare at most 1000 methods and grid points")
        return variants

    def plan(self) -> list[Run]:
        """Every run, checked, seed by seed so that a part-finished study is still balanced."""
        known = algorithm(self.algorithm).PROBLEMS
        if unknown := [name for name in self.problems if name not in known]:
            raise InputError(f"unknown problem {unknown[0]!r}; choose from {', '.join(known)}")
        runs: list[Run] = []
        for method, settings in self.variants().items():
            count, own = settings.pop("runs", self.runs), settings.pop("problems", self.problems)
            if not (isinstance(count, int) and count > 0 and isinstance(own, list)):
                raise InputError(f"method {method!r}: runs must be a count, and problems a list")
            problems = [name for name in dict.fromkeys(self.problems) if name in own]
            if len(runs) + count * len(problems) > MAX_RUNS:
                raise InputError(f"a study may have at most {MAX_RUNS} runs")
            _check(Run(self.algorithm, self.problems[0], method, self.seed, settings, False))
            for seed, problem in itertools.product(range(self.seed, self.seed + count), problems):
                first = (problem, seed) == (self.problems[0], self.seed)
                runs.append(Run(self.algorithm, problem, method, seed, settings, first))
        if not runs:
            raise InputError("the study has no runs: a list in its grid or its problems is empty")
        return sorted(runs, key=lambda run: run.seed)


def algorithm(name: str) -> ModuleType:
    """The module with an algorithm's `PROBLEMS`, `Settings`, `settings_of` and `perform`."""
    return import_module(f"cocgp.study.{name}_runs")


def perform(run: Run) -> Record:
    """One run, on whichever worker."""
    module = algorithm(run.algorithm)
    started = time.thread_time()
    row, trace = module.perform(run)
    named = dict(zip(("problem", "method", "seed"), run.key, strict=True))
    return Record(named | row | {"cpu_seconds": round(time.thread_time() - started, 4)}, trace)


def _check(run: Run) -> None:
    module = algorithm(run.algorithm)
    allowed = {*module.Settings.__dataclass_fields__, "generations"} - set(RUNNER_SETTINGS)
    try:
        if not run.method.isprintable() or not run.method[0].isalnum():
            raise InputError("its name must be printable and begin with a letter or a digit")
        if unknown := sorted(set(run.settings) - allowed):
            raise InputError(f"no setting {unknown[0]!r}; choose from {', '.join(sorted(allowed))}")
        module.settings_of(run)
    except InputError as error:
        raise InputError(f"method {run.method!r}: {error}") from None


def read_study(name: str) -> Study:
    """One of PAPERS, or the path of a TOML file."""
    path = Path(__file__).with_name(f"{name}.toml") if name in PAPERS else Path(name)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{name} is larger than {MAX_BYTES // 10**6} MB")
        text = path.read_text(encoding="utf-8-sig")
        return checked_study(tomllib.loads(text))
    except OSError as error:
        choices = f"give {', '.join(PAPERS)} or a TOML file"
        raise InputError(f"can't read {name}: {error.strerror}; {choices}") from None
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{name} is not valid TOML: {error}") from None


def checked_study(fields: dict[str, Any]) -> Study:
    try:
        return Study.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"][:3]))
        raise InputError(f"the study's {place}: {fault['msg'].lower()}") from None
