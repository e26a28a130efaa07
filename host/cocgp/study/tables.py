"""A study's statistics, and its tables."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from cocgp.study.published import PROPOSED, PUBLISHED

Row = dict[str, Any]
NONE = "–"


class Cell(NamedTuple):
    """One method's runs on one problem."""

    problem: str
    method: str
    rows: list[Row]

    @property
    def solved(self) -> list[Row]:
        return [row for row in self.rows if row["solved"]]

    @property
    def costs(self) -> list[float]:
        """Evaluations to a solution, with the unsolved runs ranked last."""
        return [row["evaluations"] if row["solved"] else math.inf for row in self.rows]

    def median(self, column: str) -> float | None:
        return float(np.median([row[column] for row in self.solved])) if self.solved else None

    def summary(self) -> dict[str, Any]:
        medians = {name: self.median(name) for name in ("generations", "evaluations")}
        counts = {"runs": len(self.rows), "solved": len(self.solved)}
        bounds = {"interval": interval(len(self.solved), len(self.rows))}
        return {"problem": self.problem, "method": self.method} | counts | bounds | medians


class Table(NamedTuple):
    title: str
    note: str
    rows: list[dict[str, str]]

    def markdown(self) -> str:
        texts = [list(self.rows[0]), *(list(row.values()) for row in self.rows)]
        grid = [[text.replace("|", "\\|") for text in line] for line in texts]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        grid.insert(1, ["-" * width for width in widths])
        lines = [f"| {' | '.join(map(str.ljust, line, widths))} |" for line in grid]
        return "\n".join([f"## {self.title}", "", self.note, "", *lines])


def cells_of(rows: Sequence[Row], problems: Sequence[str]) -> list[Cell]:
    cells: dict[tuple[str, str], Cell] = {}
    for row in rows:
        key = row["problem"], row["method"]
        cells.setdefault(key, Cell(*key, [])).rows.append(row)
    return sorted(cells.values(), key=lambda cell: problems.index(cell.problem))


def interval(successes: int, trials: int) -> tuple[float, float]:
    """The exact (Clopper–Pearson) 95% confidence interval for a rate."""
    low, high = stats.binomtest(successes, trials).proportion_ci()
    return float(low), float(high)


def _rate(successes: int, trials: int) -> str:
    if not trials:
        return NONE
    low, high = interval(successes, trials)
    return f"{successes}/{trials} = {successes / trials:.0%} ({100 * low:.0f}–{100 * high:.0f})"


def _fisher(successes: int, trials: int, other_successes: int, other_trials: int) -> float:
    counts = [[successes, trials - successes], [other_successes, other_trials - other_successes]]
    return float(stats.fisher_exact(counts).pvalue)


def _number(value: float | None) -> str:
    return NONE if value is None else f"{value:.3g}".replace("e+0", "e").replace("e+", "e")


def _chance(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _result(cell: Cell) -> dict[str, str]:
    solved, runs = len(cell.solved), len(cell.rows)
    paper = PUBLISHED.get((cell.method, cell.problem))
    row = {
        "Problem": cell.problem,
        "Method": cell.method,
        "Solved": _rate(solved, runs),
        "Paper": f"{paper.solved / paper.runs:.0%}" if paper else NONE,
        "p": _chance(_fisher(solved, runs, paper.solved, paper.runs)) if paper else NONE,
    }
    if "right_on_unseen" in cell.rows[0]:
        row["Right on unseen"] = _rate(sum(row["right_on_unseen"] for row in cell.solved), solved)
    else:
        row["Generations"] = _number(cell.median("generations"))
    row["Evaluations"] = _number(cell.median("evaluations"))
    row["Paper's evaluations"] = _number(paper.evaluations if paper else None)
    if "computed_evaluations" in cell.rows[0]:
        row["Computed"] = _number(cell.median("computed_evaluations"))
    row["CPU seconds"] = _number(cell.median("cpu_seconds"))
    row["Paper's seconds"] = _number(paper.seconds if paper else None)
    return row


def results_table(cells: Sequence[Cell]) -> Table:
    rows = [_result(cell) for cell in cells]
    filled = [name for name in rows[0] if any(row[name] != NONE for row in rows)]
    note = (
        "Rates have exact 95% confidence intervals. Costs are medians over the solved runs, with "
        "every offspring counted as evaluated."
    )
    if "p" in filled:
        note += " p is Fisher's exact test of the rate against the paper's."
    if "Computed" in filled:
        note += " Evaluations are of data points; Computed counts those that weren't skipped."
    return Table("Results", note, [{name: row[name] for name in filled} for row in rows])


def comparison_table(cells: Sequence[Cell]) -> Table | None:
    baseline = next((cell.method for cell in cells if cell.method in PROPOSED), cells[0].method)
    bases = {cell.problem: cell for cell in cells if cell.method == baseline}
    rows = []
    for cell in cells:
        if (base := bases.get(cell.problem)) and base is not cell:
            ranks = stats.rankdata(cell.costs + base.costs)
            test = stats.mannwhitneyu(ranks[len(cell.rows) :], ranks[: len(cell.rows)])
            counts = len(cell.solved), len(cell.rows), len(base.solved), len(base.rows)
            rows.append(
                {
                    "Problem": cell.problem,
                    "Method": cell.method,
                    "p, rate": _chance(_fisher(*counts)),
                    "Cheaper": f"{test.statistic / len(cell.rows) / len(base.rows):.0%}",
                    "p, cost": _chance(np.nan_to_num(test.pvalue, nan=1)),
                }
            )
    note = (
        "Rates are compared by Fisher's exact test, and evaluations by the Mann–Whitney test with "
        "unsolved runs ranked last. Cheaper is the chance that a run of the method needs fewer "
        "evaluations, with ties as half. No p is corrected for the number of tests."
    )
    return Table(f"Compared with {baseline}", note, rows) if rows else None
