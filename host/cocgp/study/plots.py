"""A study's plots, as PNG."""

import io
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from cocgp.study.published import PUBLISHED
from cocgp.study.tables import Cell, Row

Traces = Callable[[Row], dict[str, list[Any]]]

STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
MAX_METHODS = 40  # in a plot
MAX_PANEL_ROWS = 6
DPI = 100
# Where a log axis shows a run that was solved before its first generation
LEAST = {"generations": 1, "evaluations": 1, "cpu_seconds": 1e-4}
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Plot(NamedTuple):
    name: str
    caption: str
    png: bytes


def draw_plots(cells: Sequence[Cell], traces: Traces, algorithm: str) -> list[Plot]:
    methods = list(dict.fromkeys(cell.method for cell in cells))[:MAX_METHODS]
    plotter = _Plotter([cell for cell in cells if cell.method in methods], methods, traces)
    with matplotlib.rc_context(STYLE):
        return list(plotter.for_cgp() if algorithm == "cgp" else plotter.for_grape())


def _plot(name: str, caption: str, figure: Figure) -> Plot:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=DPI, metadata={"Software": None})
    return Plot(name, caption, image.getvalue())


def _powers_of_ten(axis: Any) -> None:
    """Plain labels, since Matplotlib's own need the maths parser that STYLE turns off."""
    axis.set_major_formatter(lambda x, _: "10" + str(round(np.log10(x))).translate(SUPERSCRIPTS))
    axis.set_minor_formatter(LogFormatter(minor_thresholds=(0.7, 0.2)))


class _Plotter:
    def __init__(self, cells: Sequence[Cell], methods: list[str], traces: Traces) -> None:
        self.cells, self.methods, self.traces = cells, methods, traces
        self.problems = list(dict.fromkeys(cell.problem for cell in cells))

    def for_cgp(self) -> Iterator[Plot]:
        yield self._quartiles("generations", "Generations")
        yield self._quartiles("evaluations", "Data-point evaluations")
        yield self._quartiles("cpu_seconds", "CPU seconds")
        yield self._typical_runs()

    def for_grape(self) -> Iterator[Plot]:
        yield self._quartiles("evaluations", "Evaluations")
        traced = [cell for cell in self.cells if self.traces(cell.rows[0])["evaluations"]]
        if traced:
            yield self._means(traced, "fitness", "best fitness")
            yield self._means(traced, "variance", "variance of size")
        if scattered := [cell for cell in traced if self.traces(cell.rows[0])["scatter"]]:
            yield self._populations(scattered[:MAX_PANEL_ROWS])

    def _panels(self, height: float, **sharing: Any) -> tuple[Figure, dict[str, Axes]]:
        figure = Figure(figsize=(max(10, 2.3 * len(self.problems)), height), layout="constrained")
        row = figure.subplots(1, len(self.problems), squeeze=False, **sharing)[0]
        for problem, axes in zip(self.problems, row, strict=True):
            axes.set_title(problem)
        return figure, dict(zip(self.problems, row, strict=True))

    def _colour(self, cell: Cell) -> str:
        return f"C{self.methods.index(cell.method)}"

    def _quartiles(self, column: str, name: str) -> Plot:
        figure, panels = self._panels(1.2 + 0.32 * len(self.methods), sharey=True, sharex=True)
        for cell in self.cells:
            axes, place = panels[cell.problem], self.methods.index(cell.method)
            if cell.solved:
                axes.boxplot(
                    [max(row[column], LEAST[column]) for row in cell.solved],
                    positions=[place],
                    orientation="horizontal",
                    whis=(0, 100),
                    widths=0.6,
                    manage_ticks=False,
                    patch_artist=True,
                    boxprops={"facecolor": self._colour(cell), "alpha": 0.6},
                    medianprops={"color": "black"},
                )
            paper = PUBLISHED.get((cell.method, cell.problem))
            if column == "evaluations" and paper and paper.evaluations:
                axes.plot(paper.evaluations, place, "D", color="black", markersize=4)
            count = f" {len(cell.solved)}/{len(cell.rows)}"
            axes.text(1, place, count, transform=axes.get_yaxis_transform(), va="center", size=7)
        for axes in panels.values():
            axes.set_yticks(range(len(self.methods)), [label[:50] for label in self.methods])
            axes.set_ylim(len(self.methods) - 0.5, -0.5)
            if any(cell.solved for cell in self.cells):
                axes.set_xscale("log")
                _powers_of_ten(axes.xaxis)
        figure.supxlabel(name.lower().replace("cpu", "CPU"), size=9)
        caption = f"{name} to a solution: quartiles and extremes of the solved runs."
        marked = any(line.get_marker() == "D" for axes in panels.values() for line in axes.lines)
        return _plot(column, caption + " Diamonds are the paper's medians." * marked, figure)

    def _typical_runs(self) -> Plot:
        figure, panels = self._panels(3.2, sharey=True)
        for cell in self.cells:
            ranked = sorted(cell.rows, key=lambda row: (not row["solved"], row["generations"]))
            trace = self.traces(ranked[(len(ranked) - 1) // 2])
            errors = np.array(trace["error"])
            first = next((error for error in errors if 0 < error < np.inf), 1)
            style: dict[str, Any] = {"color": self._colour(cell), "label": cell.method}
            style |= {"marker": ".", "markevery": [-1]}
            generations = np.maximum(trace["generations"], LEAST["generations"])
            shares = np.fmin(errors / first, 1)
            panels[cell.problem].step(generations, shares, where="post", **style)
        for axes in panels.values():
            axes.set(xscale="log", xlabel="generations", ylim=(-0.03, 1.03))
            _powers_of_ten(axes.xaxis)
        panels[self.problems[0]].set_ylabel("best error, as a share of the first")
        self._legend(figure)
        caption = "Each method's run of median length. Errors are on all rows, under its own loss."
        return _plot("trace", caption, figure)

    def _means(self, cells: Sequence[Cell], column: str, name: str) -> Plot:
        figure, panels = self._panels(3.2)
        end = max(row["all_evaluations"] for cell in cells for row in cell.rows)
        times = np.linspace(0, end, 101)
        for cell in cells:
            traces = map(self.traces, cell.rows)
            curves = [np.interp(times, trace["evaluations"], trace[column]) for trace in traces]
            mean = np.mean(curves, axis=0)
            panels[cell.problem].plot(
                times / 1e6, mean, color=self._colour(cell), label=cell.method
            )
        panels[self.problems[0]].set_ylabel(name)
        figure.supxlabel("million evaluations", size=9)
        self._legend(figure)
        caption = f"The {name}, averaged over runs. A run that has stopped keeps its last value."
        return _plot(column, caption, figure)

    def _populations(self, cells: Sequence[Cell]) -> Plot:
        snapshots = [self.traces(cell.rows[0])["scatter"] for cell in cells]
        figure = Figure(figsize=(10, 0.6 + 1.6 * len(cells)), layout="constrained")
        shape = len(cells), max(map(len, snapshots))
        grid = figure.subplots(*shape, sharex=True, sharey=True, squeeze=False)
        for cell, taken, row in zip(cells, snapshots, grid, strict=True):
            for (evaluations, sizes, fitnesses), axes in zip(taken, row, strict=False):
                axes.scatter(sizes, fitnesses, s=9, color=self._colour(cell), alpha=0.5, lw=0)
                axes.set_title(f"{cell.method[:40]}, {evaluations:,.0f} evaluations", size=9)
        figure.supxlabel("size", size=9)
        figure.supylabel("fitness", size=9)
        caption = f"The population in each method's first run on {cells[0].problem}."
        return _plot("populations", caption, figure)

    def _legend(self, figure: Figure) -> None:
        lines = {str(line.get_label()): line for axes in figure.axes for line in axes.lines}
        labels = [label[:40] for label in lines]
        figure.legend(lines.values(), labels, loc="outside upper center", ncols=5)
