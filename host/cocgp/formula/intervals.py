"""Interval arithmetic on a formula and its slope, which shows what it can do between points."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from cocgp.arrays import Floats
from cocgp.formula.expression import Expression, call, column, inputs_of, number
from cocgp.operators import OPERATORS, Shape

PIECES = 4096
MOST_BOXES, MOST_HALVINGS = 4096, 40

Interval = tuple[Any, Any]
U = column(0)


def _power(base: Expression, exponent: float) -> Expression:
    return call("pow", base, number(exponent))


_ONE, _SQUARE = number(1), _power(U, 2)
SLOPES = {
    "sin": call("cos", U),
    "cos": call("sub", number(0), call("sin", U)),
    "exp": call("exp", U),
    "log": _power(call("abs", U), -1),
    "tanh": call("sub", _ONE, _power(call("tanh", U), 2)),
    "tan": _power(call("cos", U), -2),
    "atan": _power(call("add", _ONE, _SQUARE), -1),
    "asin": _power(call("sub", _ONE, _SQUARE), -0.5),
    "erf": call("mul", number(2 / np.sqrt(np.pi)), call("exp", call("sub", number(0), _SQUARE))),
    "sigmoid": call("mul", call("sigmoid", U), call("sigmoid", call("sub", number(0), U))),
}
_DOMAINS = {"log": (0, np.inf), "asin": (-1, 1)}
_ANYTHING = np.float64(-np.inf), np.float64(np.inf)


def overshoot(function: Expression, low: float, high: float, width: float) -> float:
    """The most by which the function, on any stretch of that width within the range, can pass its
    values at the stretch's ends. It is 0 wherever the slope keeps its sign."""
    edges = np.linspace(low, high, PIECES + 1)
    with np.errstate(all="ignore"):
        _, (least, most) = enclose(
            function, {0: (edges[:-1], np.minimum(edges[1:] + width, high))}, 0
        )
        return float(np.fmin(np.minimum(-least, most), np.inf).max(initial=0)) * width


def is_above_zero(formula: Expression, ranges: Floats) -> bool:
    """Proves it wherever the formula is defined, given a row (low, high) for each column. Boxes
    are halved until each one's middle value outweighs its slopes, which copes with terms that
    nearly cancel."""
    columns = inputs_of(formula) or [0]
    lows, highs = ranges[columns].T[:, :, None]
    with np.errstate(all="ignore"):
        for _ in range(MOST_HALVINGS):
            boxes = dict(zip(columns, zip(lows, highs, strict=True), strict=True))
            middles, count = (lows + highs) / 2, lows.shape[1]
            at = {c: (own, own) for c, own in zip(columns, middles, strict=True)}
            values = enclose(formula, at)[0][0]
            if count > MOST_BOXES or not np.all(values > 0):
                return False
            found = [enclose(formula, boxes, c) for c in columns]
            steepest = [np.broadcast_to(magnitude(slope)[1], count) for _, slope in found]
            falls = np.nan_to_num(steepest, nan=np.inf) * (highs - middles)
            is_open = ~(np.fmax(found[0][0][0], values - falls.sum(axis=0)) > 0)
            if not is_open.any():
                return True
            is_cut = np.arange(len(columns))[:, None] == falls.argmax(axis=0)
            lows = np.c_[lows[:, is_open], np.where(is_cut, middles, lows)[:, is_open]]
            highs = np.c_[np.where(is_cut, middles, highs)[:, is_open], highs[:, is_open]]
    return False


def enclose(
    node: Expression, inputs: Mapping[int, Interval], against: int | None = None
) -> tuple[Interval, Interval]:
    """Intervals that hold the node's value, and its slope `against` an input if one is named,
    wherever it is defined."""
    op, args, value = node = _plainer(node)
    if op == "number":
        return (np.float64(value),) * 2, (np.float64(0),) * 2
    if op == "input":
        return inputs[int(value)], (np.float64(value == against),) * 2
    operands = [enclose(arg, inputs, against) for arg in args]
    if op in ("add", "mul", "min", "max"):
        return reduce(lambda a, b: _combine(op, *a, *b), operands)
    a, slope = operands[0]
    if op == "pow":
        p = args[1].value
        return _raise(a, p), _times(_times(_raise(a, p - 1), (p, p)), slope)
    if op == "abs":
        signs = np.where(a[0] >= 0, 1, -1), np.where(a[1] <= 0, -1, 1)
        return magnitude(a), _times(signs, slope)
    if op not in SLOPES:
        return _ANYTHING, _ANYTHING
    own = _ANYTHING if against is None else _times(enclose(SLOPES[op], {0: a})[0], slope)
    return _apply(op, a), own


def _plainer(node: Expression) -> Expression:
    op, args, value = node
    match op:
        case "sub":
            return call("add", args[0], call("mul", number(-1), args[1]))
        case "div":
            return call("mul", args[0], _power(args[1], -1))
        case "sqrt" | "square":
            return _power(args[0], 0.5 if op == "sqrt" else 2)
        case "pow" if args[1].op != "number":
            return call("exp", call("mul", args[1], call("log", args[0])))
        case "ramp":
            return call("max", args[0], number(0))
        case "clip":
            return call("max", call("min", args[0], number(value)), number(-value))
    return node


def _combine(
    op: str, a: Interval, da: Interval, b: Interval, db: Interval
) -> tuple[Interval, Interval]:
    if op == "add":
        return _plus(a, b), _plus(da, db)
    if op == "mul":
        return _times(a, b), _plus(_times(a, db), _times(b, da))
    pick = OPERATORS[op].evaluate
    return (pick(a[0], b[0]), pick(a[1], b[1])), (
        np.minimum(da[0], db[0]),
        np.maximum(da[1], db[1]),
    )


def _plus(a: Interval, b: Interval) -> Interval:
    return a[0] + b[0], a[1] + b[1]


def _times(a: Interval, b: Interval) -> Interval:
    corners = [np.where((x == 0) | (y == 0), 0, x * y) for x in a for y in b]
    return reduce(np.minimum, corners), reduce(np.maximum, corners)


def magnitude(a: Interval) -> Interval:
    return np.maximum(np.maximum(a[0], -a[1]), 0), np.maximum(-a[0], a[1])


def _raise(a: Interval, p: float) -> Interval:
    if p % 2 != 1:
        a = magnitude(a) if p % 2 == 0 else (np.maximum(a[0], 0), np.maximum(a[1], 0))
    pole = (p < 0) & (a[0] < 0) & (a[1] >= 0)
    return _unless(pole, _ANYTHING, _hull(a[0] ** p, a[1] ** p))


def _apply(op: str, a: Interval) -> Interval:
    operator = OPERATORS[op]
    a = magnitude(a) if operator.shape == Shape.EVEN else a
    low, high = (np.clip(end, *_DOMAINS.get(op, _ANYTHING)) for end in a)
    ends = _hull(operator.evaluate(low), operator.evaluate(high))

    def passes(point: float, period: float) -> Any:
        return ~(np.floor((high - point) / period) == np.floor((low - point) / period))

    if operator.shape == Shape.WAVE:
        crest = np.pi / 2 if op == "sin" else 0
        least = np.where(passes(crest + np.pi, 2 * np.pi), -1, ends[0])
        return least, np.where(passes(crest, 2 * np.pi), 1, ends[1])
    return (
        _unless(passes(np.pi / 2, np.pi), _ANYTHING, ends)
        if operator.shape == Shape.BRANCHED
        else ends
    )


def _hull(a: Any, b: Any) -> Interval:
    return np.minimum(a, b), np.maximum(a, b)


def _unless(condition: Any, exception: Interval, usual: Interval) -> Interval:
    return np.where(condition, exception[0], usual[0]), np.where(condition, exception[1], usual[1])
