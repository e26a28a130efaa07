"""A model's formulas with as few digits as will do, for people to read."""

import numpy as np

from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression
from cocgp.formula.symbolic import to_printable, to_text
from cocgp.model import Model

_LEAST_DIGITS, _ALL_DIGITS = 4, 17
_ALLOWED_SHIFT = 2e-6  # of the target's range; more could show in an R² of six decimals


def digits_needed(model: Model, index: int) -> int:
    """The fewest significant digits that leave the predictions where they are."""
    formula = model.front[index]
    rows = np.array(model.sample).reshape(-1, len(model.features))
    exact = evaluate(formula.expression, rows)
    allowed = _ALLOWED_SHIFT * (model.target_scale.high - model.target_scale.low)
    for digits in range(_LEAST_DIGITS, _ALL_DIGITS):
        rounded = evaluate(_rounded(formula.expression, digits), rows)
        if np.allclose(rounded, exact, rtol=0, atol=allowed, equal_nan=True):
            return digits
    return _ALL_DIGITS


def readable(model: Model, index: int | None = None) -> str:
    index = model.place(index)
    formula = to_printable(model.front[index].expression, model.features)
    return to_text(formula, digits=digits_needed(model, index), plain=True)


def _rounded(node: Expression, digits: int) -> Expression:
    value = node.value if node.op == "input" else float(f"{node.value:.{digits}g}")
    return Expression(node.op, tuple(_rounded(arg, digits) for arg in node.args), value)
