"""Evaluates a formula in float64. Every score and prediction comes from here."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from cocgp.arrays import Floats
from cocgp.formula.expression import Expression

BLOCK = 16_384  # rows at a time, so that intermediate arrays stay in the cache
MAX_MULTIPLIED_POWER = 8


def _power(base: Any, exponent: Any) -> Any:
    if np.ndim(exponent) or exponent * 2 % 1 or not 0 < abs(exponent) <= MAX_MULTIPLIED_POWER:
        return np.power(base, exponent)
    whole, half = divmod(abs(exponent), 1)
    product = reduce(np.multiply, [base] * int(whole) + ([np.sqrt(base)] if half else []))
    return product if exponent > 0 else 1 / product


OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": lambda *terms: reduce(np.add, terms),
    "mul": lambda *factors: reduce(np.multiply, factors),
    "sub": np.subtract,
    "div": np.divide,
    "pow": _power,
}


def evaluate(expression: Expression, X: Floats) -> Floats:
    """The formula at each row of X; NaN or infinite where it is undefined."""
    X = np.asarray(X, dtype=np.float64)
    result = np.empty(len(X))
    with np.errstate(all="ignore"):
        for start in range(0, len(X), BLOCK):
            result[start : start + BLOCK] = _value(expression, X[start : start + BLOCK], {})
    return result


def _value(node: Expression, X: Floats, known: dict[int, Any]) -> Any:
    """`known` holds the columns read so far, made contiguous."""
    if node.op == "number":
        return np.float64(node.value)
    if node.op == "input":
        index = int(node.value)
        if index not in known:
            known[index] = np.ascontiguousarray(X[:, index])
        return known[index]
    return operate(node.op, [_value(arg, X, known) for arg in node.args], node.value)


def operate(op: str, args: list[Any], value: float = 0.0) -> Any:
    if op == "unless_zero":
        return np.where(args[0] == 0, value, args[1])
    if op == "clip":
        return np.clip(args[0], -value, value)
    return (OPERATIONS.get(op) or getattr(np, op))(*args)
