"""The formula's curve through the rows, against each column that it uses."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from cocgp.arrays import Floats
from cocgp.formula.expression import inputs_of
from cocgp.model import Model
from cocgp.report.charts import BLUE, Points, set_log, shortened, suits_log, svg

MOST_CHARTS = 6
STEPS = 400
DEVIATIONS = 1.96  # to each side, which hold 95% of new measurements


def charts(model: Model, groups: Sequence[Points]) -> list[Markup]:
    used = inputs_of(model.formula.expression) or [0]
    size = (9.6, 3.8) if len(used) == 1 else (4.8, 3.2)
    return [svg(_curve, model, feature, groups, size=size) for feature in used[:MOST_CHARTS]]


def _curve(axes: Axes, model: Model, feature: int, groups: Sequence[Points]) -> None:
    """The other columns are held at their medians, and each row is moved there with its miss."""
    rows = groups[0].rows
    middle = np.quantile(rows.X, 0.5, axis=0, method="lower")

    def along(values: Floats) -> Floats:
        X = np.tile(middle, (len(values), 1))
        X[:, feature] = values
        return X

    values = rows.X[:, feature]
    spaced = np.geomspace if suits_log(values) else np.linspace
    grid = np.union1d(spaced(values.min(), values.max(), STEPS), values)
    curve, half = model.predict(along(grid)), DEVIATIONS * model.std(along(grid))
    moved = [_moved(model, points, along(points.rows.X[:, feature])) for points in groups]
    for points, y in zip(groups, moved, strict=True):
        points.plot(axes, points.rows.X[:, feature], y)
    axes.plot(grid, curve, color="black", linewidth=1.2, label="formula")
    if spaced is np.geomspace:
        set_log(axes, "x")
    if suits_log(moved[0]):
        set_log(axes, "y")
    axes.fill_between(grid, curve - half, curve + half, color=BLUE, alpha=0.15, lw=0, label="95%")
    axes.set(xlabel=shortened(model.features[feature]), ylabel=shortened(model.target))
    axes.legend()


def _moved(model: Model, points: Points, X: Floats) -> Floats:
    """A miss keeps its size beside the noise, which may grow with the value."""
    there, misses = model.predict(X), points.rows.y - points.predicted
    if found := model.formula.uncertainty:
        misses = misses * found.noise.slope(points.predicted) / found.noise.slope(there)
    return there + misses
