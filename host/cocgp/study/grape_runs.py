"""One run of a GRAPE study."""

from typing import Any

import numpy as np

from cocgp.errors import InputError
from cocgp.grape import PROBLEMS, GrapeSettings, Progress, synthesize
from cocgp.grape.settings import PAPER_EVALUATIONS
from cocgp.study.plan import Record, Run

__all__ = ["PROBLEMS", "Settings", "perform", "settings_of"]

Settings = GrapeSettings

TRACE_POINTS = 100
SNAPSHOTS = (0.02, 0.2, 0.8)  # of the budget: the paper's generations 2,000, 20,000 and 80,000


def settings_of(run: Run) -> GrapeSettings:
    # The first run of each method goes on past its solution, to show how its population develops.
    given = {"keep_going": run.first, **run.settings}
    if "generations" in given:
        generations = given.pop("generations")
        if not isinstance(generations, int) or generations < 1:
            raise InputError(f"generations must be a whole number above 0, not {generations!r}")
        given["evaluations"] = generations * GrapeSettings(**given).children
    return GrapeSettings(**given, seed=run.seed)


def perform(run: Run) -> Record:
    settings = settings_of(run)
    budget = settings.evaluations or PAPER_EVALUATIONS
    trace: dict[str, list[Any]] = {"evaluations": [], "fitness": [], "variance": [], "scatter": []}
    due = [share * budget for share in SNAPSHOTS] if run.first else []

    def watch(progress: Progress) -> None:
        spent, fitness, sizes, fitnesses = progress
        if sizes is None or fitnesses is None:
            return
        newly_solved = fitness > 1 >= max(trace["fitness"], default=0)
        if newly_solved or spent >= len(trace["fitness"]) * budget / TRACE_POINTS:
            trace["evaluations"].append(spent)
            trace["fitness"].append(fitness)
            trace["variance"].append(float(np.var(sizes)))
        if due and spent >= due[0]:
            trace["scatter"].append([due.pop(0), sizes.tolist(), fitnesses.round(4).tolist()])

    result = synthesize(PROBLEMS[run.problem](run.seed), settings, watch)
    if result.interrupted:
        raise KeyboardInterrupt
    evaluations = result.solved_at or result.evaluations
    row = {
        "solved": result.solved,
        "generations": evaluations // settings.children,  # families, whatever the strategy
        "evaluations": evaluations,
        "right_on_unseen": result.passed_checks,
        "size": result.program.size,
        "fitness": result.fitness,
        "all_evaluations": result.evaluations,
        "search_seconds": round(result.search_seconds, 4),
    }
    return Record(row, trace)
