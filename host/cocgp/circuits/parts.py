"""Regroups a formula into the parts that a circuit is made of.

Whatever depends on one value alone, however long, becomes one `Curve` of that value.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, reduce
from typing import Any

import numpy as np

from cocgp.formula.evaluate import operate
from cocgp.formula.expression import Expression, call, column, number

ARGUMENT = column(0)  # stands for the argument in the function of a `Curve` or a `Step`
CORNERS = frozenset({"abs", "min", "max", "ramp", "step"})
POWERS = frozenset({"square", "sqrt"})
LOGARITHMS = frozenset({"log"})
CLASS = "argmax"  # a classifier's root: the place of the first greatest score
LOG = call("log", ARGUMENT)


@dataclass(frozen=True, eq=False)
class Part:
    args: tuple["Part", ...]

    @cached_property
    def _key(self) -> tuple[int, tuple]:
        """Kept, as parts are looked up often and hashing one walks all below it."""
        content = type(self), *(getattr(self, field.name) for field in fields(self))
        return hash(content), content

    def __hash__(self) -> int:
        return self._key[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Part) and self._key == other._key


@dataclass(frozen=True, eq=False)
class Column(Part):
    index: int


@dataclass(frozen=True, eq=False)
class Sum(Part):
    weights: tuple[float, ...]
    constant: float


@dataclass(frozen=True, eq=False)
class Curve(Part):
    function: Expression


@dataclass(frozen=True, eq=False)
class Step(Part):
    """1 where the function of its argument is positive, and 0 elsewhere."""

    function: Expression


@dataclass(frozen=True, eq=False)
class Operation(Part):
    op: str  # mul, sqrt, log, abs, min, max or argmax


def regrouped(formula: Expression, kept: Collection[str] = ()) -> Sum:
    """Operators that are `kept` get logic of their own, where a curve could have held them."""
    function, core = _Regrouper(kept).split(formula)
    if core is None:
        return Sum((), (), float(values(function, [])))
    part = _part(function, core)
    return part if isinstance(part, Sum) else Sum((part,), (1.0,), 0.0)


def is_class(part: Part) -> bool:
    return isinstance(part, Operation) and part.op == CLASS


def walk(root: Part) -> list[Part]:
    """Each distinct part once, after its arguments."""
    found: dict[Part, None] = {}

    def visit(part: Part) -> None:
        if part not in found:
            for arg in part.args:
                visit(arg)
            found[part] = None

    visit(root)
    return list(found)


def values(formula: Expression, columns: Any, steps_at: Any = None, kind: type = np.float64) -> Any:
    """The formula on arrays that broadcast. Each `step` reads `steps_at`, if that is given."""

    def value(node: Expression, columns: Any) -> Any:
        if node.op == "number":
            return kind(node.value)
        if node.op == "input":
            return columns[int(node.value)]
        if node.op == "step" and steps_at is not None:
            columns = steps_at
        first, *rest = (value(arg, columns) for arg in node.args)
        if node.op == CLASS:
            return np.argmax(np.broadcast_arrays(first, *rest), axis=0).astype(kind)
        if not rest:
            return operate(node.op, [first], node.value)
        return reduce(lambda a, b: operate(node.op, [a, b], node.value), rest, first)

    with np.errstate(all="ignore"):
        return value(formula, columns)


def kind_of(node: Expression) -> str:
    """Its operator, with the powers that have logic of their own told apart."""
    if node.op == "pow" and node.args[1].op == "number":
        return {2.0: "square", 0.5: "sqrt"}.get(node.args[1].value, node.op)
    return node.op


def columns_of(formula: Expression) -> set[int]:
    return {int(node.value) for node in formula.walk() if node.op == "input"}


def terms_of(formula: Expression, weight: float = 1.0) -> Iterator[tuple[float, Expression | None]]:
    """A sum's terms with their weights. None stands for 1."""
    op, args, value = formula
    if op == "number":
        yield weight * value, None
    elif op in ("add", "sub"):
        for place, arg in enumerate(args):
            yield from terms_of(arg, -weight if op == "sub" and place else weight)
    elif op in ("mul", "div"):
        numbers = [a for place, a in enumerate(args) if a.op == "number" and (op == "mul" or place)]
        others = [
            a for place, a in enumerate(args) if a.op != "number" or not (op == "mul" or place)
        ]
        with np.errstate(all="ignore"):
            factor = np.prod([arg.value for arg in numbers])
            weight *= float(factor if op == "mul" else 1 / factor)
        if len(others) > 1:
            yield weight, Expression(op, tuple(others))
        else:
            yield from terms_of(others[0] if others else number(1), weight)
    else:
        yield weight, formula


def factors_of(formula: Expression, power: float = 1.0) -> Iterator[tuple[Expression, float]]:
    """A product's factors with their powers."""
    op, args, _ = formula
    if op in ("mul", "div") and power % 1 == 0:
        for place, arg in enumerate(args):
            yield from factors_of(arg, -power if op == "div" and place else power)
    elif op == "pow" and args[1].op == "number" and power % 1 == 0:
        yield from factors_of(args[0], power * args[1].value)
    elif op == "square" and power % 1 == 0:
        yield from factors_of(args[0], 2 * power)
    else:
        yield formula, power


def joined(op: str, args: Sequence[Expression]) -> Expression:
    return call(op, *args) if len(args) > 1 else args[0] if args else number(op == "mul")


def scaled(weight: float, term: Expression | None) -> Expression:
    if term is None:
        return number(weight)
    return term if weight == 1 else call("mul", number(weight), term)


def raised(base: Expression, power: float) -> Expression:
    return base if power == 1 else call("pow", base, number(power))


Split = tuple[Expression, Part | None]  # a function of `ARGUMENT`, and the part it is applied to


class _Regrouper:
    def __init__(self, kept: Collection[str]) -> None:
        self._kept = kept
        self._splits: dict[Expression, Split] = {}

    def split(self, node: Expression) -> Split:
        if node not in self._splits:
            self._splits[node] = self._split(node)
        return self._splits[node]

    def _split(self, node: Expression) -> Split:
        if node.op in ("number", "input"):
            return (node, None) if node.op == "number" else (ARGUMENT, Column((), int(node.value)))
        splits = [self.split(arg) for arg in node.args]
        cores = {core for _, core in splits if core is not None}
        function = node._replace(args=tuple(function for function, _ in splits))
        if not cores:
            return number(values(function, [])), None
        op = kind_of(node)
        inside_a_curve = op == "log" and _peeled(splits[0][0])[2] != ARGUMENT
        if len(cores) == 1 and op != CLASS and (op not in self._kept or inside_a_curve):
            return function, cores.pop()
        match op:
            case "add" | "sub":
                return self._sum(node)
            case "mul" | "div":
                return self._product(node)
            case "pow":
                return self.split(call("exp", call("mul", node.args[1], call("log", node.args[0]))))
            case "ramp":
                return ARGUMENT, Operation((_part(*splits[0]), Sum((), (), 0.0)), "max")
            case "unless_zero":
                return splits[1]  # the proof finds any input where the test is zero
            case "step":
                return ARGUMENT, Step((splits[0][1],), splits[0][0])  # type: ignore[arg-type]
            case "square":
                return ARGUMENT, Operation((_part(*splits[0]),) * 2, "mul")
        operands = splits[:1] if op == "sqrt" else splits
        return ARGUMENT, Operation(tuple(_part(*split) for split in operands), op)

    def _sum(self, node: Expression) -> Split:
        """The first weight and the constant stay outside, so that like sums are one part."""
        groups: dict[Part | None, list[Expression]] = {}
        for weight, term in terms_of(node):
            function, core = self.split(term or number(1))
            groups.setdefault(core, []).append(scaled(weight, function))
        constant = float(values(joined("add", groups.pop(None, [])), []))
        weights: dict[Part, float] = {}
        for core, functions in groups.items():
            weight, rest, function = _peeled(joined("add", functions))
            part = _part(function, core)
            weights[part], constant = weights.get(part, 0) + weight, constant + rest
        weights = {part: weight for part, weight in weights.items() if weight}
        if not weights:
            return number(constant), None
        first = next(iter(weights.values()))
        core = Sum(tuple(weights), tuple(weight / first for weight in weights.values()), 0.0)
        return call("add", scaled(first, ARGUMENT), number(constant)), core

    def _product(self, node: Expression) -> Split:
        groups: dict[Part | None, list[Expression]] = {}
        for base, power in factors_of(node):
            function, core = self.split(base)
            groups.setdefault(core, []).append(raised(function, power))
        weight = float(values(joined("mul", groups.pop(None, [])), []))
        factors = []
        for core, functions in groups.items():
            own, rest, function = _peeled(joined("mul", functions))
            if not own:
                weight *= rest
                continue
            weight *= own
            factors.append(
                _part(call("add", function, number(rest / own)) if rest else function, core)
            )
        if not factors:
            return number(weight), None
        return scaled(weight, ARGUMENT), reduce(lambda a, b: Operation((a, b), "mul"), factors)


def _peeled(function: Expression) -> tuple[float, float, Expression]:
    """The a, b and h of a · h + b."""
    weights: dict[Expression | None, float] = {}
    for weight, term in terms_of(function):
        weights[term] = weights.get(term, 0) + weight
    constant = weights.pop(None, 0.0)
    if len(weights) > 1:
        return 1.0, constant, joined("add", [scaled(w, term) for term, w in weights.items()])
    term, weight = next(iter(weights.items()), (None, 0.0))
    return weight, constant, term or ARGUMENT


def _part(function: Expression, core: Part | None) -> Part:
    weight, constant, rest = _peeled(function)
    if core is None or not weight:
        return Sum((), (), constant)
    if rest != ARGUMENT:
        return Curve((core,), function)
    if (weight, constant) == (1, 0):
        return core
    if isinstance(core, Sum):
        weights = tuple(weight * each for each in core.weights)
        return Sum(core.args, weights, weight * core.constant + constant)
    return Sum((core,), (weight,), constant)
