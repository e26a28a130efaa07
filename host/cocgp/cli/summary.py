"""What `cocgp fit` tells of a result, as JSON and as text."""

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from cocgp.dataset import Dataset
from cocgp.model import Model
from cocgp.settings import Settings
from cocgp.uncertainty import Constant
from cocgp.wording import counted, listed

if TYPE_CHECKING:
    from cocgp.search.result import Result

log = logging.getLogger(__name__)


def facts_of(result: "Result", data: Dataset, held: Dataset | None) -> dict[str, Any]:
    from cocgp.formula.symbolic import size

    model = result.model
    front = [
        {"formula": model.text(index), "size": size(entry.expression, model.features)}
        | {"r2": entry.r2, "error": entry.error}
        | ({} if entry.area is None else {"area": entry.area})
        for index, entry in enumerate(model.front)
    ]
    for index, entry in enumerate(front):
        if model.classes:
            entry["accuracy"] = data.accuracy(model, index)
        if held and model.classes:
            entry["holdout_accuracy"] = held.accuracy(model, index)
        elif held:
            entry["holdout_r2"] = held.r2(model, index)
    facts = front[model.chosen] | {
        "worst_error": model.formula.worst_error,
        "rms_error": None if model.classes else data.scores(model)["rms_error"],
        "noise": model.noise,
        "constants": [_described(constant) for constant in model.constants],
        "outliers": data.lines_of(result.outliers),
        "solved": result.solved,
        "rows": len(data.y),
        "features": model.features,
        "target": model.target,
        "front": front,
        "chosen": model.chosen,
        "seed": result.seed,
        "generations": result.generations,
        "search_seconds": result.search_seconds,
        "node_evaluations": result.node_evaluations,
        "point_evaluations": result.point_evaluations,
        "stopped": result.stopped,
    }
    if held:
        facts["holdout_rows"] = len(held.y)
    if (found := model.formula.uncertainty) and found.chi_squared:
        facts["chi_squared"], facts["degrees_of_freedom"] = found.chi_squared
    if model.groups:
        facts["group"], facts["labels"] = model.groups.column, model.groups.labels
    if model.classes:
        facts["classes"] = model.classes
    if result.outliers:
        facts["without_outliers"] = data.without(result.outliers).scores(model)
    if result.cycles is not None:
        facts["cycles"] = result.cycles
    return facts


def _described(constant: Constant) -> dict[str, Any]:
    return {key: value for key, value in constant._asdict().items() if key != "unit" or value}


def score(model: Model) -> str:
    formula = model.formula
    return f"accuracy {1 - formula.error:.4f}" if model.classes else f"R² {formula.r2:.6f}"


def equation(model: Model) -> str:
    from cocgp.readable import readable  # SymPy is slow to import, and bad input needn't wait

    return f"{model.target} = {readable(model)}"


def summary(model: Model, facts: dict[str, Any], settings: Settings) -> str:
    """Logs the front, and returns the chosen formula with all that is known of it."""
    _log_front(model, facts)
    name, key = ("Accuracy", "accuracy") if model.classes else ("R²", "r2")
    scores = f"{name} = {facts[key]:.6f} on {counted(facts['rows'], 'row')}"
    if f"holdout_{key}" in facts:
        scores += f", {facts[f'holdout_{key}']:.6f} on {facts['holdout_rows']:,} held out"
    solved = "solved in " if facts["solved"] else "not solved in " if settings.tolerance else ""
    effort = f"{counted(facts['generations'], 'generation')}, {facts['search_seconds']:.2f} s"
    lines = [equation(model), f"{scores}; size {facts['size']}; {solved}{effort}"]
    if model.classes:
        return "\n".join([*lines, *_scores(model), *_constants(model)])
    return "\n".join([*lines, *_errors(facts), *_constants(model)])


def _log_front(model: Model, facts: dict[str, Any]) -> None:
    from cocgp.readable import readable

    cost = "size" if model.formula.area is None else "area"
    log.info("\n    #  %s        R²      error  formula", cost)
    for index, entry in enumerate(facts["front"]):
        text = readable(model, index)
        text = text if len(text) <= 66 else text[:63] + "..."
        mark = ">" if index == model.chosen else " "
        scores = entry[cost], entry["r2"], entry["error"]
        log.info("%s %3d %5d %9.6f %10.4g  %s", mark, index, *scores, text)
    log.info("")


def _scores(model: Model) -> Iterator[str]:
    from cocgp.readable import class_scores

    yield "The class with the greatest score wins:"
    yield from (f"  {name}: {score}" for name, score in class_scores(model))


def _errors(facts: dict[str, Any]) -> Iterator[str]:
    errors = "{rms_error:.3g} RMS, and {worst_error:.3g} on the worst row"
    yield "Error: " + errors.format(**facts)
    if facts["noise"]:
        yield f"Noise: {facts['noise']}"
    if lines := facts["outliers"]:
        where = f"line{'s' * (len(lines) > 1)} {listed(map(str, lines))}"
        yield f"Outliers, left out of the fit: {where}"
        yield ("Without them: R² = {r2:.6f}; " + errors).format(**facts["without_outliers"])


def _constants(model: Model) -> Iterator[str]:
    from cocgp.readable import digits_needed, with_error, with_names

    if model.constants:
        digits = digits_needed(model, model.chosen)
        yield f"Constants of {with_names(model)}, with their standard errors:"
        yield from (f"  {each.name} = {with_error(each, digits)}" for each in model.constants)
