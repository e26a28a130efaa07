"""Evaluates a formula in float64. Every score and prediction comes from here."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cocgp.arrays import Floats
from cocgp.formula.expression import Expression
from cocgp.operators import OPERATORS

BLOCK = 32_768  # rows at a time, so that intermediate arrays stay in the cache
BLOCK_CELLS = 131_072  # likewise, for a watched table


def evaluate(
    expression: Expression, X: Floats, watch: Callable[[Floats], object] | None = None
) -> Floats:
    """The formula at each row of X; NaN or infinite where it is undefined.

    `watch` sees each block of X first, while reading it costs least.
    """
    X = np.asarray(X, dtype=np.float64)
    result = np.empty(len(X))
    step = min(BLOCK, max(BLOCK_CELLS // X.shape[1], BLOCK // 8)) if watch else BLOCK
    with np.errstate(all="ignore"):
        for start in range(0, len(X), step):
            block, out = X[start : start + step], result[start : start + step]
            if watch:
                watch(block)
            if (value := _value(expression, block, out)) is not out:
                out[:] = value
    return result


def _value(node: Expression, X: Floats, out: Floats | None) -> Any:
    """May leave the value in `out`, which saves an array for each node."""
    if node.op == "number":
        return np.float64(node.value)
    if node.op == "input":
        return X[:, int(node.value)]
    if node.op == "argmax":
        scores = np.array([evaluate(arg, X) for arg in node.args])
        return np.where(np.isnan(scores).any(axis=0), np.nan, scores.argmax(axis=0))
    out = np.empty(len(X)) if out is None else out
    value = _value(node.args[0], X, out)
    if len(node.args) == 1:
        return operate(node.op, [value], node.value, out)
    for arg in node.args[1:]:
        other = _value(arg, X, None if value is out else out)
        value = operate(node.op, [value, other], node.value, out)
    return value


def operate(op: str, args: list[Any], value: float = 0.0, out: Floats | None = None) -> Any:
    """One operation on one operand or two."""
    if op == "unless_zero":
        return np.where(args[0] == 0, value, args[1])
    if op == "clip":
        return np.clip(args[0], -value, value)
    out = out if any(arg.ndim for arg in args) else None  # a constant stays one number
    return OPERATORS[op].evaluate(*args, out=out)
