"""Gathers what the report shows, and fills its template."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from cocgp.dataset import Dataset
from cocgp.formula.expression import inputs_of
from cocgp.model import Model
from cocgp.readable import digits_needed, readable, with_error, with_names
from cocgp.report import charts, curves
from cocgp.report.graph import graph
from cocgp.report.typeset import typeset
from cocgp.search.result import Result
from cocgp.settings import Settings
from cocgp.wording import listed

MAX_POINTS = 1500  # in a chart; a larger table is sampled
_MAX_LISTED_ROWS = 128


def render(result: Result, settings: Settings, data: Dataset, held: Dataset | None) -> str:
    model = result.model
    shown = _sample(data.without(result.outliers) if result.outliers else data)
    groups = [charts.Points.of("searched", charts.BLUE, "o", shown, model)]
    if held:
        groups.append(charts.Points.of("held out", charts.ORANGE, "o", _sample(held), model))
    if result.outliers:
        wrong = _sample(data.take(np.array(result.outliers)))
        groups.append(charts.Points.of("outliers", charts.RED, "X", wrong, model))
    digits = digits_needed(model, model.chosen)
    score = Dataset.accuracy if model.classes else Dataset.r2
    front = [
        {
            "entry": entry,
            "text": readable(model, index),
            "score": 1 - entry.error if model.classes else entry.r2,
            "held_score": held and score(held, model, index),
        }
        for index, entry in enumerate(model.front)
    ]
    environment = Environment(
        loader=PackageLoader("cocgp.report", "."), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("page.html").render(
        result=result,
        model=model,
        settings=settings,
        changed={
            f.name: v for f in fields(settings) if (v := getattr(settings, f.name)) != f.default
        },
        given=[*_given(model, settings, data)],
        score_name="Accuracy" if model.classes else "R²",
        rows=len(data.y),
        held_rows=len(held.y) if held else 0,
        shown_rows=len(shown.y),
        equations=typeset(model),
        is_weighted=data.weights is not None,
        named=with_names(model),
        constants=[(each.name, with_error(each, digits)) for each in model.constants],
        outliers=listed(map(str, data.lines_of(result.outliers)), _MAX_LISTED_ROWS),
        others=data.without(result.outliers).scores(model) if result.outliers else None,
        curves=[] if model.classes else curves.charts(model, groups),
        is_slice=len(curves.measured_inputs(model)) > 1,
        integrated=model.rate and charts.svg(curves.integrated, model, data, size=curves.WIDE),
        confusion=_confusion(model, held or data),
        front=front,
        front_chart=charts.svg(charts.front, model),
        agreement_chart=not model.classes and charts.svg(charts.agreement, model.target, groups),
        residual_chart=not model.classes and charts.svg(charts.residuals, model.target, groups),
        progress_chart=charts.svg(charts.progress, result.trace),
        graph=graph(model.formula.searched, model.features, model.target),
        predictor=_predictor(result, data, shown),
    )


def _given(model: Model, settings: Settings, data: Dataset) -> Iterator[tuple[str, str]]:
    """What the user said of the table."""
    shape = [f"never falls with {name}" for name in settings.increasing or ()]
    shape += [f"never rises with {name}" for name in settings.decreasing or ()]
    shape += ["is above 0"] * settings.positive
    subject = f"The chance of {model.classes[-1]}" if model.classes else "The formula"
    allowed, worst = (
        model.specification and model.specification.max_error,
        model.formula.worst_error,
    )
    said = {
        "Template": settings.template,
        "Start": settings.start,
        "Functions": "; ".join(settings.define or ()),
        "Units": settings.units,
        "Shape": shape and f"{subject} {', and '.join(shape)}, as proved over the columns' ranges",
        "Error bars": data.side_names.get("sigma"),
        "Groups": model.groups and f"{model.groups.column}: {listed(model.groups.labels)}",
        "Worst error allowed": allowed and f"{allowed:g}, {'not ' * ((worst or 0) > allowed)}met",
    }
    return ((name, str(text)) for name, text in said.items() if text)


def _confusion(model: Model, data: Dataset) -> list[list[int]]:
    """For each true class, how often each class was predicted."""
    count = len(model.classes)
    if not count:
        return []
    pairs = data.y * count + model.predict(data.X)
    return (
        np.bincount(pairs[pairs >= 0].astype(int), minlength=count**2).reshape(count, -1).tolist()
    )  # type: ignore[no-any-return]


def _sample(data: Dataset) -> Dataset:
    rows = len(data.y)
    return data.take(np.random.default_rng(0).choice(rows, min(rows, MAX_POINTS), replace=False))


def _predictor(result: Result, data: Dataset, shown: Dataset) -> dict[str, Any] | None:
    if not result.predictor_rows:
        return None
    model = result.model
    rows = np.unique(result.predictor_rows)
    chosen = data.take(rows[:MAX_POINTS])
    used = inputs_of(model.formula.expression) or [0]
    # The feature that the target follows most closely spreads the rows out best.
    with np.errstate(all="ignore"):
        closeness = [abs(_correlation(shown.X[:, feature], shown.y)) for feature in used]
    across = used[int(np.argmax(np.nan_to_num(closeness)))]
    return {
        "count": len(rows),
        "chart": charts.svg(
            charts.chosen_rows,
            (model.features[across], model.target),
            (shown.X[:, across], shown.y),
            (chosen.X[:, across], chosen.y),
        ),
        "names": [*(model.features[feature] for feature in used), model.target],
        "rows": np.column_stack([chosen.X[:, used], chosen.y])[:_MAX_LISTED_ROWS].tolist(),
    }


def _correlation(x: charts.Floats, y: charts.Floats) -> float:
    return float(np.mean((x - x.mean()) / x.std() * (y - y.mean()) / y.std()))
