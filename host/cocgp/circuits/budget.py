"""Finds each part's range, and shares the error allowed among the parts, from the result down."""

import math
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from cocgp.arrays import Floats
from cocgp.circuits.inputs import Span
from cocgp.circuits.netlist import Unbuildable
from cocgp.circuits.parts import (
    ARGUMENT,
    Column,
    Curve,
    Operation,
    Part,
    Step,
    Sum,
    is_class,
    values,
    walk,
)
from cocgp.formula.expression import Expression, call, column

# What each kind of part claims of the error, in proportion to the area that precision costs it
TABLE_CLAIM = 1.0
PRODUCT_CLAIM = 0.7
SUM_CLAIM = 0.3
PORT_CLAIM = 0.2
MOST_FOR_ARGUMENTS = 0.75  # of a part's error
STEP_PRECISIONS = 2.0**-20, 2.0**-32  # of its argument's range: usually, and when careful
LOOSEST_RANGE = 3  # times the range seen on the sample; past this, a clamp costs less than the bits
SAMPLE_MARGIN = 0.05  # of a sampled range, at each end


class Budget:
    """`ranges` and `errors` hold each part's range, and its error with that of its arguments.

    Where a column occurs twice, interval arithmetic can overstate a range by far. Those parts are
    `clamped` to what the sample shows, and no bound can then be proved. A `careful` budget clamps
    nothing, and places steps more finely.
    """

    def __init__(
        self,
        root: Sum,
        error: float,
        spans: Mapping[int, Span],
        sample: Mapping[int, Floats],
        careful: bool = False,
    ) -> None:
        self._careful = careful
        self.root, self.spans, self.parts = root, spans, walk(root)
        self.ranges: dict[Part, tuple[float, float]] = {}
        self.clamped: set[Part] = set()
        self.errors: dict[Part, float] = {root: error}
        self._claims: dict[Part, float] = {}
        # A curve may have a pole just outside its argument's true range.
        self._bent = {
            part.args[0] for part in self.parts if len(part.args) == 1 and not isinstance(part, Sum)
        }
        self._along = np.linspace(0, 1, len(next(iter(sample.values()), ())))
        seen: dict[Part, Any] = {}
        with np.errstate(all="ignore"):
            for part in self.parts:
                args = [seen[arg] for arg in part.args]
                seen[part] = sample[part.index] if isinstance(part, Column) else _value(part, args)
                self.ranges[part] = self._range(part, seen[part])
                self._claims[part] = self._own_claim(part) + sum(self._claims[a] for a in part.args)
            for part in reversed(self.parts):
                for arg, share in zip(part.args, self._shares(part), strict=True):
                    self.errors[arg] = min(self.errors.get(arg, math.inf), share)

    def size(self, part: Part) -> float:
        return max(map(abs, self.ranges[part]))

    def width(self, part: Part) -> float:
        return self.ranges[part][1] - self.ranges[part][0]

    def points(self, part: Part) -> Floats:
        """Evenly spaced over the part's range."""
        low, high = self.ranges[part]
        return np.minimum(low + (high - low) * self._along, high)

    def _range(self, part: Part, seen: Floats) -> tuple[float, float]:
        if isinstance(part, Column):
            return self.spans[part.index][:2]
        if isinstance(part, Step):
            return 0.0, 1.0
        if is_class(part):
            return 0.0, len(part.args) - 1.0
        if isinstance(part, Sum):
            ends = [
                sorted(w * end for end in self.ranges[a])
                for a, w in zip(part.args, part.weights, strict=True)
            ]
            low, high = (part.constant + sum(pair[side] for pair in ends) for side in (0, 1))
        elif isinstance(part, Curve) or len(set(part.args)) == 1:
            least, most = self.ranges[part.args[0]]
            points = np.append(self.points(part.args[0]), min(max(least, 0), most))
            low, high = _extremes(np.append(_value(part, [points] * len(part.args)), seen))
        else:
            a, b = (np.array(self.ranges[arg]) for arg in part.args)
            low, high = _extremes(_value(part, [a[:, None], b]))
        if self._careful or part == self.root or not self._repeats_a_column(part):
            return float(low), float(high)
        least, most = _extremes(seen)
        loose = high - low > LOOSEST_RANGE * (most - least) + 1e-9 * abs(most)
        nears_zero = low < least / LOOSEST_RANGE > 0 or high > most / LOOSEST_RANGE < 0
        if loose or (nears_zero and part in self._bent):
            margin = SAMPLE_MARGIN * (most - least)
            self.clamped.add(part)
            low = max(low, least - margin, least / 2 if least >= 0 else low)
            high = min(high, most + margin, most / 2 if most <= 0 else high)
        return float(low), float(high)

    def _repeats_a_column(self, part: Part) -> bool:
        read = [each for arg in set(part.args) for each in walk(arg) if isinstance(each, Column)]
        return len(read) > len(set(read))

    def _own_claim(self, part: Part) -> float:
        match part:
            case Column():
                return 0 if self.spans[part.index].whole else PORT_CLAIM
            case Sum():
                tables = all(isinstance(arg, Curve) for arg in part.args)
                return SUM_CLAIM * (not tables or bool(part.constant))
            case Curve() | Operation(op="sqrt" | "log"):
                return TABLE_CLAIM
            case Operation():
                return PRODUCT_CLAIM if part.op == "mul" else SUM_CLAIM
        return 0

    def _shares(self, part: Part) -> list[float]:
        """The error that each argument may have."""
        error, claims = self.errors[part], [self._claims[arg] for arg in part.args]
        shares = [error * claim / (self._claims[part] or 1) for claim in claims]
        if is_class(part):  # its error is how far the chosen score may be below the best
            return [MOST_FOR_ARGUMENTS * error / 2] * len(claims)
        match part:
            case Sum():
                return [share / abs(w) for share, w in zip(shares, part.weights, strict=True)]
            case Step():
                return [STEP_PRECISIONS[self._careful] * self.width(part.args[0])]
            case Operation(op="mul"):
                sizes = [self.size(arg) or 1 for arg in reversed(part.args)]
                return [share / size for share, size in zip(shares, sizes, strict=True)]
            case Curve() | Operation(op="sqrt" | "log"):
                function = part.function if isinstance(part, Curve) else call(part.op, ARGUMENT)
                share = min(shares[0], MOST_FOR_ARGUMENTS * error)
                return [share and self._leeway(function, part.args[0], share)]
        return [MOST_FOR_ARGUMENTS * error] * len(claims)

    def _leeway(self, function: Expression, argument: Part, error: float) -> float:
        """How far the argument may be off, wherever it is, for that error in the function."""
        low, high = self.ranges[argument]
        points = np.append(self.points(argument), min(max(low, 0), high))
        exact, leeway = values(function, [points]), (high - low) / 64 or 1.0
        for attempt in range(16):
            moved = values(function, [(points + np.array([[-leeway], [leeway]])).clip(low, high)])
            change = _extremes(np.abs(moved - exact))[1]
            if change <= error:
                return leeway
            leeway *= 0.97 * (error / change) ** (1 if attempt < 2 else 1.5)
            if leeway < 1e-13 * (high - low):
                break
        raise Unbuildable("it jumps, or has a pole, within its inputs' ranges")


def _value(part: Part, args: list[Any]) -> Any:
    match part:
        case Sum():
            return reduce(np.add, map(np.multiply, part.weights, args), np.float64(part.constant))
        case Curve():
            return values(part.function, args)
        case Step():
            return (values(part.function, args) > 0) * 1.0
    assert isinstance(part, Operation)
    return values(call(part.op, *map(column, range(len(args)))), args)


def _extremes(found: Any) -> tuple[float, float]:
    """Where the formula is undefined, any result will do."""
    finite = np.asarray(found)[np.isfinite(found)]
    if not finite.size:
        raise Unbuildable("a part of it is undefined over its whole range")
    return float(finite.min()), float(finite.max())
