"""The report's charts, as SVG."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, LogLocator, MaxNLocator

from cocgp.arrays import Floats
from cocgp.dataset import Dataset
from cocgp.model import Model
from cocgp.search.result import Step

BLUE, ORANGE, GREY, RED = "#2563a8", "#d9730d", "#8a939e", "#c92a2a"
LOG_RATIO = 100  # values that span this much suit a log axis, if most are then not crowded
_LABEL_LENGTH = 40
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "cocgp",
    "text.parse_math": False,  # a dollar sign in a column's name is just that
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.markersize": 3.5,
    "lines.markeredgewidth": 0,
}


class Points(NamedTuple):
    label: str
    colour: str
    marker: str
    rows: Dataset
    predicted: Floats

    @classmethod
    def of(cls, label: str, colour: str, marker: str, rows: Dataset, model: Model) -> "Points":
        return cls(label, colour, marker, rows, model.predict(rows.X))

    def plot(self, axes: Axes, x: Floats, y: Floats) -> None:
        size, alpha = (3.5, 0.6) if self.marker == "o" else (7, 1)
        axes.plot(x, y, self.marker, color=self.colour, ms=size, alpha=alpha, label=self.label)


def suits_log(values: Floats) -> bool:
    low, middle, high = np.quantile(values, [0, 0.5, 1])
    return bool(0 < LOG_RATIO * low < high and middle < high / 5)


def set_log(axes: Axes, name: str) -> None:
    """`name` is x or y. The labels are plain, as mathematical text is switched off."""
    axes.set(**{f"{name}scale": "log"})
    axis = getattr(axes, f"{name}axis")
    axis.set_major_locator(LogLocator(numticks=7))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(LogFormatter(labelOnlyBase=True))


def svg(draw: Callable[..., None], *args: Any, size: tuple[float, float] = (4.8, 3.2)) -> Markup:
    """Calls `draw(axes, *args)` on a new figure."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser's fonts draw the text, so glyphs that Matplotlib lacks don't matter.
        warnings.simplefilter("ignore")
        figure = Figure(figsize=size, layout="constrained")
        draw(figure.add_subplot(), *args)
        text = io.StringIO()
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", metadata=no_metadata)
    return Markup("<svg" + text.getvalue().partition("<svg")[2])


def shortened(name: str, length: int = _LABEL_LENGTH) -> str:
    return name if len(name) <= length else name[: length - 1] + "…"


def front(axes: Axes, model: Model) -> None:
    cost = "size" if model.formula.area is None else "area"
    sizes, errors = zip(*((getattr(f, cost), f.error) for f in model.front), strict=True)
    axes.step(sizes, errors, "o-", where="post", color=BLUE, markersize=5)
    axes.plot(sizes[model.chosen], model.formula.error, "o", color=ORANGE, ms=9)
    chosen = sizes[model.chosen], model.formula.error
    axes.annotate("chosen", chosen, (6, 6), textcoords="offset points", color=ORANGE)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel(cost)
    _error_axis(axes, errors)


def agreement(axes: Axes, target: str, groups: Sequence[Points]) -> None:
    for points in groups:
        points.plot(axes, points.rows.y, points.predicted)
    ends = [groups[0].rows.y.min(), groups[0].rows.y.max()]
    if suits_log(groups[0].rows.y) and groups[0].predicted.min() > 0:
        set_log(axes, "x")
        set_log(axes, "y")
    axes.plot(ends, ends, color=GREY, linewidth=1, zorder=0)
    axes.set(xlabel=f"actual {shortened(target)}", ylabel="predicted")
    if len(groups) > 1:
        axes.legend()


def residuals(axes: Axes, target: str, groups: Sequence[Points]) -> None:
    """In error bars if there are any, or else in percent for a target that spans decades."""
    is_wide = suits_log(groups[0].rows.y) and bool(groups[0].predicted.min() > 0)
    sides, unit = groups[0].rows.sides, ", % of predicted" * is_wide
    has_bars = "sigma" in sides and "measured" not in sides  # a rate's bars are its series'
    for points in groups:
        scale = points.predicted / 100 if is_wide else 1
        misses = points.rows.y - points.predicted
        points.plot(
            axes, points.predicted, misses / (points.rows.sides["sigma"] if has_bars else scale)
        )
    if is_wide:
        set_log(axes, "x")
    axes.axhline(0, color=GREY, linewidth=1, zorder=0)
    label = "actual − predicted" + (", in error bars" if has_bars else unit)
    axes.set(xlabel=f"predicted {shortened(target)}", ylabel=label)


def progress(axes: Axes, trace: Sequence[Step]) -> None:
    seconds, errors = [step.seconds for step in trace], [step.error for step in trace]
    axes.step(seconds, errors, "o-", where="post", color=BLUE, markevery=slice(-1, None))
    axes.set_xlabel("seconds")
    _error_axis(axes, errors)


def chosen_rows(
    axes: Axes, labels: tuple[str, str], rows: tuple[Floats, Floats], chosen: tuple[Floats, Floats]
) -> None:
    axes.plot(*rows, "o", color=GREY, alpha=0.5, label="rows")
    axes.plot(*chosen, "o", color=ORANGE, markersize=6, label="in the predictor")
    axes.set(xlabel=shortened(labels[0]), ylabel=shortened(labels[1]))
    axes.legend()


def _error_axis(axes: Axes, errors: Sequence[float]) -> None:
    axes.set_ylabel("error")
    if errors and 0 < 30 * min(errors) < max(errors):
        set_log(axes, "y")
    else:
        axes.update_datalim([(0, 0)], updatex=False)  # or the slightest change would fill the chart
