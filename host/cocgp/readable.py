"""A model's formulas with as few digits as will do, for people to read."""

import math

import numpy as np
import sympy

from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression, call, column, number, replaced
from cocgp.formula.numbers import simple_form
from cocgp.formula.symbolic import to_printable, to_text
from cocgp.model import Model
from cocgp.uncertainty import Constant

_LEAST_DIGITS, _ALL_DIGITS = 4, 17
_ROUNDED_DIGITS = 12  # a fit that left no constant longer has rounded them itself
_SHIFT_OF_RANGE = 2e-6  # of the target; more could show in an R² of six decimals
_SHIFT_OF_ROW = 1e-4  # which is the tighter bound on the small rows of a target that spans decades


def digits_needed(model: Model, index: int) -> int:
    """The fewest significant digits that leave each row's prediction where it is."""
    formula = model.front[index]
    if formula.uncertainty or model.classes:
        for digits in range(_LEAST_DIGITS, _ROUNDED_DIGITS + 1):
            if _rounded(formula.expression, digits) == formula.expression:
                return digits
    rows = np.array(model.sample).reshape(-1, len(model.features))
    exact = evaluate(formula.expression, rows)
    sizes, (low, high) = np.nan_to_num(np.abs(exact)), model.target_scale[:2]
    if low <= 0 <= high and len(sizes):  # a row may then be near zero by chance
        sizes = np.maximum(sizes, np.quantile(sizes, 0.25))
    allowed = np.minimum(_SHIFT_OF_RANGE * (high - low), _SHIFT_OF_ROW * sizes)
    for digits in range(_LEAST_DIGITS, _ALL_DIGITS):
        rounded = evaluate(_rounded(formula.expression, digits), rows)
        if np.allclose(rounded, exact, rtol=0, atol=allowed, equal_nan=True):
            return digits
    return _ALL_DIGITS


def readable(model: Model, index: int | None = None) -> str:
    index = model.place(index)
    return to_text(model.printable(index), digits=digits_needed(model, index), plain=True)


def class_scores(model: Model) -> list[tuple[str, str]]:
    digits = digits_needed(model, model.chosen)
    texts = (to_text(score, digits=digits, plain=True) for score in model.printable().args)
    return [*zip(model.classes, texts, strict=True)]


class _Name(sympy.Symbol):
    """Of a constant, which stands first in a product as its number would."""

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return 1, 1, cls.__name__


def with_names(model: Model) -> str:
    """The chosen formula with each constant's name where its number stands."""
    formula, names = model.formula, [*model.features]
    nodes, parts = [*formula.expression.walk()], {}
    places = formula.uncertainty.places if formula.uncertainty else ()
    for constant, own in zip(model.constants, places, strict=True):
        stem, has_label, _ = constant.name.partition("[")
        if stem in names[len(model.features) :]:
            continue
        name = column(len(names))
        names.append(stem)
        for place in own:
            if has_label:
                parts[place - 2] = name  # the whole bracket that this, its first number, opens
            else:
                same = nodes[place].value == constant.value
                parts[place] = name if same else call("mul", number(-1), name)
    first = {sympy.Symbol(name): _Name(name) for name in names[len(model.features) :]}
    named = to_printable(replaced(formula.expression, parts), names).xreplace(first)
    return to_text(named, digits=digits_needed(model, model.chosen), plain=True)


def with_error(constant: Constant, digits: int) -> str:
    """`digits` are the formula's, so that the number reads the same in both."""
    value = constant.value
    text = f"{value:.0f}" if value % 1 == 0 and simple_form(value) else f"{value:.{digits}g}"
    error = f"{float(f'{constant.error:.2g}'):g}"
    if not math.isfinite(constant.error):
        return f"{text} {constant.unit}".strip() + ", which the rows don't determine"
    return f"{text} ± {error} {constant.unit}".strip()


def _rounded(node: Expression, digits: int) -> Expression:
    is_exact = node.op == "input" or simple_form(node.value)  # and printed so
    value = node.value if is_exact else float(f"{node.value:.{digits}g}")
    return Expression(node.op, tuple(_rounded(arg, digits) for arg in node.args), value)
