"""The report's charts, as SVG."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator

from cocgp.arrays import Floats
from cocgp.model import Model
from cocgp.search.result import Step

BLUE, ORANGE, GREY = "#2563a8", "#d9730d", "#8a939e"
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
    actual: Floats
    predicted: Floats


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
    sizes, errors = [entry.size for entry in model.front], [entry.error for entry in model.front]
    axes.step(sizes, errors, "o-", where="post", color=BLUE, markersize=5)
    axes.plot(model.formula.size, model.formula.error, "o", color=ORANGE, ms=9, label="chosen")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("size")
    _error_axis(axes, errors)
    axes.legend()


def agreement(axes: Axes, target: str, groups: Sequence[Points]) -> None:
    for label, colour, actual, predicted in groups:
        axes.plot(actual, predicted, "o", color=colour, alpha=0.6, label=label)
    ends = [groups[0].actual.min(), groups[0].actual.max()]
    axes.plot(ends, ends, color=GREY, linewidth=1, zorder=0)
    axes.set(xlabel=f"actual {shortened(target)}", ylabel="predicted")
    if len(groups) > 1:
        axes.legend()


def residuals(axes: Axes, target: str, groups: Sequence[Points]) -> None:
    for _, colour, actual, predicted in groups:
        axes.plot(predicted, actual - predicted, "o", color=colour, alpha=0.6)
    axes.axhline(0, color=GREY, linewidth=1, zorder=0)
    axes.set(xlabel=f"predicted {shortened(target)}", ylabel="actual − predicted")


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
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(LogFormatter(labelOnlyBase=True))
