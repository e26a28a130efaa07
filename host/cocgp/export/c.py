"""The formula as C99 functions in double and in single precision."""

import re

import numpy as np

from cocgp.circuits.inputs import sample
from cocgp.circuits.parts import columns_of, joined, values
from cocgp.circuits.request import Request
from cocgp.export.infix import Language, statements
from cocgp.export.text import fill
from cocgp.formula.expression import Expression, call, number
from cocgp.model import Model
from cocgp.operators import OPERATORS
from cocgp.operators.table import MAX_MULTIPLIED_POWER

FLOAT_SAMPLE = 1 << 14
FLOAT_MARGIN = 2  # for what the sample misses, and for another library's rounding
FLOAT_SHARE = 0.01  # of the target's range, that `float` may lose with no specification


def _argmax(scores: list[str]) -> str:
    tests = [
        " && ".join(f"{own} >= {other}" for other in scores[k + 1 :])
        for k, own in enumerate(scores)
    ]
    return "".join(f"{test} ? {k} : " for k, test in enumerate(tests[:-1])) + str(len(scores) - 1)


_DOUBLE = Language(
    spellings={
        **{name: operator.spelling("c") for name, operator in OPERATORS.items()},
        "clip": "clip({0}, {value})",
        "unless_zero": "({0} == 0 ? {value} : {1})",
    },
    number=repr,
    infinity="INFINITY",
    nan="NAN",
    argmax=_argmax,
)


def _single(value: float) -> str:
    with np.errstate(over="ignore"):
        single = np.float32(value)
    return f"{single!s}{'f' * bool(np.isfinite(single))}"


_FLOAT = _DOUBLE._replace(
    spellings={
        name: re.sub(r"(\w+(?=\()|\d\.\d)", r"\1f", text)
        for name, text in _DOUBLE.spellings.items()
    },
    number=_single,
)


def render(model: Model, index: int) -> str:
    formula = _multiplied(model.front[index].expression)
    inputs = [f"x[{place}]" for place in range(len(model.features))]
    request = Request(model, index, None)
    lost, specified = _float_error(request), request.specified
    room = (
        FLOAT_SHARE * request.target_range if specified is None else specified - request.fit_error
    )
    versions = {"double": _DOUBLE} | ({"float": _FLOAT} if FLOAT_MARGIN * lost <= room else {})
    bodies = {
        kind: statements(formula, inputs, language.with_own(formula, "c"))
        for kind, language in versions.items()
    }
    variables, result = bodies["double"]
    text = " ".join([*variables.values(), result])
    return fill("formula.c.jinja", model=model, bodies=bodies, text=text, lost=lost)


def _multiplied(node: Expression) -> Expression:
    """Small whole and half powers as products, which is quicker, and is how `predict` does them."""
    op, args, _ = node = node._replace(args=tuple(map(_multiplied, node.args)))
    if op == "square":
        return call("mul", args[0], args[0])
    if op != "pow" or args[1].op != "number":
        return node
    power = args[1].value
    if power * 2 % 1 or not 0 < abs(power) <= MAX_MULTIPLIED_POWER:
        return node
    product = joined("mul", [args[0]] * int(abs(power)) + [call("sqrt", args[0])] * bool(power % 1))
    return product if power > 0 else call("div", number(1), product)


def _float_error(request: Request) -> float:
    """How far single precision strays from double, on a sample."""
    formula = request.model.front[request.index].expression
    inputs = sample({c: request.span(c) for c in sorted(columns_of(formula))}, FLOAT_SAMPLE)
    with np.errstate(all="ignore"):
        singles = {column: each.astype(np.float32) for column, each in inputs.items()}
        exact = values(formula, inputs)
        errors = np.abs(values(formula, singles, kind=np.float32) - exact)
    return float(np.where(np.isfinite(exact), np.nan_to_num(errors, nan=np.inf), 0).max())
