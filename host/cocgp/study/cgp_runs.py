"""One run of a CGP study."""

import math

from cocgp.errors import DeviceError, InputError
from cocgp.operators import checked_functions
from cocgp.problems import PROBLEMS
from cocgp.search import fit
from cocgp.search.published import EPOCH
from cocgp.settings import Settings
from cocgp.study.plan import Record, Run

__all__ = ["PROBLEMS", "Settings", "perform", "settings_of"]


def settings_of(run: Run) -> Settings:
    given = {"tolerance": PROBLEMS[run.problem].tolerance, **run.settings}
    if given.get("preset", "auto") != "auto":
        given = {"epoch": EPOCH, "lag": 0, **given}  # the paper's, on every device
    if "functions" in given:
        if not isinstance(given["functions"], list):
            raise InputError('functions must be a list, such as ["add", "mul"]')
        given["functions"] = checked_functions(map(str, given["functions"]))
    if not all(isinstance(given.get(name, ""), str) for name in ("device", "format")):
        raise InputError("device and format must be text")
    return Settings(**given, seed=run.seed)


def perform(run: Run) -> Record:
    X, y, _ = PROBLEMS[run.problem]
    result = fit(X, y, settings_of(run))
    if result.stopped:
        raise KeyboardInterrupt if result.stopped == "interrupted" else DeviceError(result.stopped)
    r2 = result.model.formula.r2
    row = {
        "solved": bool(result.solved),
        "generations": result.generations,
        "evaluations": result.nominal_point_evaluations,
        "computed_evaluations": result.point_evaluations,
        "size": result.model.formula.size,
        "r2": float(r2) if math.isfinite(r2) else None,
        "search_seconds": round(result.search_seconds, 4),
    }
    trace: dict[str, list[float]] = {
        "generations": [step.generations for step in result.trace],
        "error": [step.error for step in result.trace],
    }
    return Record(row, trace)
