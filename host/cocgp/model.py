"""What a search finds: a front of formulas, one of them chosen."""

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cocgp.arrays import Floats
from cocgp.errors import InputError
from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression
from cocgp.knowledge.groups import Groups
from cocgp.knowledge.series import Rate
from cocgp.specification import Specification
from cocgp.uncertainty import Constant, Uncertainty
from cocgp_hdl.number import Format

if TYPE_CHECKING:
    import sympy


def probabilities(scores: Floats) -> Floats:
    """In proportion to exp(score), along the last axis."""
    with np.errstate(all="ignore"):
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


class Scale(NamedTuple):
    """A column's range in the training rows, and how the search saw it: (value − shift) / unit."""

    low: float
    high: float
    shift: float = 0.0
    unit: float = 1.0


@dataclass(frozen=True)
class Formula:
    expression: Expression  # as printed, in the table's units
    searched: Expression  # in scaled units, with the device's protected div and log
    r2: float
    error: float  # root mean squared, or the loss's own measure; in the target's units
    worst_error: float | None = None  # of any row; a model saved in format version 1 lacks it
    uncertainty: Uncertainty | None = None  # only of the formula that `auto` chose
    area: int | None = None  # estimated, of its circuit, if the front is ranked by that

    @property
    def size(self) -> int:
        """The node count of the printed SymPy expression."""
        from cocgp.formula.symbolic import size

        return size(self.expression)


@dataclass(frozen=True)
class Model:
    features: tuple[str, ...]
    target: str
    front: tuple[Formula, ...]  # by rising size, or area, and falling error
    chosen: int
    input_scales: tuple[Scale, ...]
    target_scale: Scale
    format: Format | None  # the arithmetic of the search; None means floating point
    sample: tuple[tuple[float, ...], ...]  # training inputs, by row, that exports are checked on
    specification: Specification | None = None  # None in a model from version 0.1.0
    groups: Groups | None = None
    classes: tuple[str, ...] = ()  # if any, each formula gives an index among these
    rate: Rate | None = None

    @property
    def formula(self) -> Formula:
        return self.front[self.chosen]

    @property
    def measured(self) -> int:
        """How many of the features come before those of the labels."""
        return len(self.features) - len(self.groups.labels if self.groups else ())

    def place(self, index: int | None) -> int:
        """A checked index into the front. None is the chosen formula, and −1 the last."""
        if index is None:
            return self.chosen
        if not isinstance(index, Integral) or not -len(self.front) <= index < len(self.front):
            raise InputError(f"the index must be from 0 to {len(self.front) - 1} for this model")
        return int(index) % len(self.front)

    def entry(self, index: int | None) -> Formula:
        return self.front[self.place(index)]

    def predict(self, X: Floats, index: int | None = None) -> Floats:
        """The chosen formula, or the front's entry `index`, on X of shape (rows, features)."""
        return evaluate(self.entry(index).expression, X)

    def probabilities(self, X: Floats, index: int | None = None) -> Floats:
        """Of each class, with a row for each of X."""
        scores = [evaluate(score, X) for score in self.entry(index).expression.args]
        return probabilities(np.column_stack(scores))

    @property
    def constants(self) -> tuple[Constant, ...]:
        """Those of the chosen formula, with their standard errors."""
        return self.formula.uncertainty.constants if self.formula.uncertainty else ()

    @property
    def noise(self) -> str | None:
        """What the fit assumed of the noise, in words. The published searches assume nothing."""
        return str(self.formula.uncertainty) if self.formula.uncertainty else None

    def std(self, X: Floats, index: int | None = None) -> Floats:
        """The standard deviation of a new measurement at each row: the noise, and the constants'
        errors. A formula that wasn't chosen gives its RMS error everywhere."""
        formula, X = self.entry(index), np.asarray(X, dtype=np.float64)
        if not (found := formula.uncertainty):
            return np.full(len(X), formula.error)
        noise = found.of_measurement(self.predict(X, index))
        return np.hypot(found.of_curve(formula.expression, X), noise)

    def sympy(self, index: int | None = None) -> "sympy.Expr":
        from cocgp.formula.symbolic import to_sympy

        return to_sympy(self.entry(index).expression, self.features)

    def printable(self, index: int | None = None) -> Any:
        """As `sympy`, but only for printers: it keeps a peak's width."""
        from cocgp.formula.symbolic import to_printable

        return to_printable(self.entry(index).expression, self.features)

    def text(self, index: int | None = None) -> str:
        """The formula in SymPy syntax, at full precision."""
        from cocgp.formula.symbolic import to_text

        return to_text(self.printable(index))
