"""The formula's curve through the rows, against each column that it uses."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from cocgp.arrays import Floats
from cocgp.dataset import Dataset
from cocgp.formula.expression import inputs_of
from cocgp.model import Model
from cocgp.report.charts import BLUE, Points, set_log, shortened, suits_log, svg

MOST_CHARTS = 6
MOST_NAMED, MOST_POINTS = 8, 1000
WIDE = (9.6, 3.8)
ASTRAY = 3  # spans of a series, past which its solution is no longer drawn
STEPS = 400
DEVIATIONS = 1.96  # to each side, which hold 95% of new measurements


def measured_inputs(model: Model) -> list[int]:
    """The formula's features, but for those of labels."""
    return [feature for feature in inputs_of(model.formula.expression) if feature < model.measured]


def charts(model: Model, groups: Sequence[Points]) -> list[Markup]:
    used = measured_inputs(model) or [0]
    size = WIDE if len(used) == 1 else (4.8, 3.2)
    return [svg(_curves, model, feature, groups, size=size) for feature in used[:MOST_CHARTS]]


def _curves(axes: Axes, model: Model, feature: int, groups: Sequence[Points]) -> None:
    """The other columns are held at their medians, and each row is moved there with its miss."""
    rows = groups[0].rows
    middle, values = np.quantile(rows.X, 0.5, axis=0, method="lower"), rows.X[:, feature]
    spaced = np.geomspace if suits_log(values) else np.linspace
    grid = np.union1d(spaced(values.min(), values.max(), STEPS), values)

    def along(values: Floats, labels: Floats) -> Floats:
        X = np.tile(middle, (len(values), 1))
        X[:, feature], X[:, model.measured :] = values, labels
        return X

    moved = []
    for points in groups:
        X = points.rows.X
        moved.append(_moved(model, points, along(X[:, feature], X[:, model.measured :])))
        points.plot(axes, X[:, feature], moved[-1])
        if (bars := points.rows.sides.get("sigma")) is not None:
            axes.vlines(X[:, feature], moved[-1] - bars, moved[-1] + bars, points.colour, lw=0.7)
    names = model.groups.labels if model.groups else ("formula",)
    for code, name in enumerate(names):
        X = along(grid, np.eye(len(names))[code, : len(model.features) - model.measured])
        curve, half = model.predict(X), DEVIATIONS * model.std(X)
        colour = f"C{code}" if model.groups else "black"
        label = shortened(name) if code < MOST_NAMED else None
        axes.plot(grid, curve, color=colour, linewidth=1.2, label=label)
        axes.fill_between(grid, curve - half, curve + half, color=BLUE, alpha=0.15, lw=0)
    if spaced is np.geomspace:
        set_log(axes, "x")
    if suits_log(moved[0]):
        set_log(axes, "y")
    axes.set(xlabel=shortened(model.features[feature]), ylabel=shortened(model.target))
    axes.legend()


def integrated(axes: Axes, model: Model, data: Dataset) -> None:
    """The solution of a rate's equation, beside the measurements of each series."""
    assert model.rate
    of, against = model.rate
    codes = data.X[:, model.measured :] @ np.arange(len(model.features) - model.measured)
    for code in np.unique(codes)[:MOST_NAMED]:
        rows = np.flatnonzero(codes == code)
        shown = rows[:: len(rows) // MOST_POINTS + 1]
        axes.plot(data.X[shown, against], data.sides["measured"][shown], "o", color=BLUE, alpha=0.6)
        axes.plot(*solution(model, data.X[rows]), color="black", linewidth=1.2)
    axes.set(xlabel=shortened(model.features[against]), ylabel=shortened(model.features[of]))


def solution(model: Model, X: Floats) -> tuple[Floats, Floats]:
    """Times, and the quantity at each, by Runge and Kutta's steps along one smoothed series."""
    from scipy.interpolate import CubicSpline

    assert model.rate
    of, against = model.rate
    given, rows = np.unique(X[:, against], return_index=True)
    times, step = np.linspace(given[0], given[-1], 2 * MOST_POINTS + 1, retstep=True)
    points = CubicSpline(given, X[rows])(times)
    values, span = [points[0, of]], np.ptp(X[:, of])

    def rate(place: int, value: float) -> float:
        points[place, of] = value
        return float(model.predict(points[place : place + 1])[0])

    for place in range(0, len(times) - 1, 2):
        a = rate(place, now := values[-1])
        b = rate(place + 1, now + step * a)
        c = rate(place + 1, now + step * b)
        d = rate(place + 2, now + 2 * step * c)
        values.append(now + step * (a + 2 * b + 2 * c + d) / 3)
        if not abs(values[-1] - values[0]) < ASTRAY * span:
            break
    return times[::2][: len(values)], np.array(values)


def _moved(model: Model, points: Points, X: Floats) -> Floats:
    """A miss keeps its size beside the noise, which may grow with the value."""
    there, misses = model.predict(X), points.rows.y - points.predicted
    if found := model.formula.uncertainty:
        misses = misses * found.noise.slope(points.predicted) / found.noise.slope(there)
    return there + misses
