"""What a fit assumed of the noise, and how far its constants and predictions can be trusted."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from cocgp.arrays import Floats
from cocgp.formula.constants import Places, jacobian, with_values
from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression
from cocgp.objectives import Link, Noise

STEPS_IN_AN_ERROR = 3  # at least, of a constant's last digit
UNRESOLVED = 1e-11  # a combination of constants with less of the greatest effect is not fitted
UNDETERMINED = 1e-3  # the share that a constant may have in such a combination
UNLIKELY = 1e-3  # the chance of a greater χ², below which the fit is called poor
BAR_CELLS = 4_000_000  # rows times constants, past which some rows stand for all
BLOCK = 8192  # rows of a jacobian at a time

Kind = Literal[
    "exact", "rounding", "equal", "counts", "relative", "mixed", "bars",
    "series", "relative series", "classes",
]  # fmt: skip


class Constant(NamedTuple):
    name: str
    value: float
    error: float  # the standard error; infinite if the rows don't determine the constant
    unit: str = ""


@dataclass(frozen=True)
class Uncertainty:
    kind: Kind
    noise: Noise
    sigma: float  # the standard deviation of the stretched residuals
    constants: tuple[Constant, ...]
    places: tuple[Places, ...]  # of each constant in the chosen formula
    factor: tuple[tuple[float, ...], ...]  # F, where the constants' covariance is F·Fᵀ
    chi_squared: tuple[float, int] | None = None  # with error bars; and its degrees of freedom

    @classmethod
    def measure(
        cls,
        expression: Expression,
        places: list[Places],
        noise: Noise,
        rows: tuple[Floats, Floats, Floats],
        share: float = 1.0,
    ) -> "Uncertainty":
        """`rows` are X, y and the roots of their weights: a `share` of those that were fitted."""
        X, y, scales = rows
        predicted = evaluate(expression, X)
        residuals = (noise.stretch(y) - noise.stretch(predicted)) * scales
        slopes = jacobian(expression, places, X) * noise.slope(predicted) * scales
        nodes = [*expression.walk()]
        values, system = (
            [nodes[own[0]].value for own in places],
            (residuals, slopes, int(np.count_nonzero(scales))),
        )
        return cls.of_system(values, places, noise, y, system, share)

    @classmethod
    def of_system(
        cls,
        values: list[float],
        places: list[Places],
        noise: Noise,
        y: Floats,
        system: tuple[Floats, Floats, int],
        share: float,
    ) -> "Uncertainty":
        """`system` has the weighted residuals, their slopes, and how many are independent."""
        residuals, slopes, count = system[0], np.nan_to_num(system[1]), system[2]
        sigma = math.sqrt(np.square(residuals).sum() / max(count - len(places), 1))
        lengths = np.abs(slopes).max(axis=1, keepdims=True, initial=1e-300)
        # With the long side first, LAPACK stays on one thread.
        _, effects, axes = np.linalg.svd(np.linalg.qr((slopes / lengths).T, mode="r"), False)
        resolved = effects > UNRESOLVED * effects.max(initial=0)
        factor = axes[resolved].T / effects[resolved] / lengths * sigma * math.sqrt(share)
        loose = 1 - np.square(axes[resolved]).sum(axis=0) > UNDETERMINED
        errors = np.where(loose, math.inf, np.hypot.reduce(factor, axis=1, initial=0.0)).tolist()
        constants = [
            Constant(f"c{index}", value, error)
            for index, (value, error) in enumerate(zip(values, errors, strict=True))
        ]
        kind = _kind(noise, y)
        return cls(kind, noise, sigma, (*constants,), (*places,), (*map(tuple, factor.tolist()),))

    def from_bars(
        self, expression: Expression, X: Floats, y: Floats, scales: Floats
    ) -> "Uncertainty":
        """`scales` are the error bars' inverses. The scatter of the rows then plays no part."""
        chi_squared = float(np.square((y - evaluate(expression, X)) * scales).sum())
        places, step = [*self.places], len(y) * len(self.places) // BAR_CELLS + 1
        slopes = jacobian(expression, places, X[::step]) * scales[::step]
        system = np.ones(1), slopes, 0  # for a sigma of 1
        own = self.of_system([0.0] * len(places), places, Noise(), y, system, 1 / step)
        pairs = zip(self.constants, own.constants, strict=True)
        constants = tuple(constant._replace(error=new.error) for constant, new in pairs)
        freedom = int(np.count_nonzero(scales)) - min(map(len, own.factor), default=0)
        return replace(
            own, kind="bars", sigma=0.0, constants=constants, chi_squared=(chi_squared, freedom)
        )

    def rounded(self, expression: Expression) -> tuple[Expression, "Uncertainty"]:
        """Cuts each constant to the digits that its error allows. The loosest goes first, and the
        others make up for it."""
        values = np.array([constant.value for constant in self.constants])
        factor, left = np.array(self.factor), set(range(len(values)))
        while left:
            errors = np.hypot.reduce(factor, axis=1, initial=0.0)
            left.remove(k := max(left, key=lambda k: errors[k] / abs(values[k])))
            if errors[k] > 0:
                step = min(errors[k] / STEPS_IN_AN_ERROR, abs(values[k]) / 10)
                short = round(float(values[k]), -math.floor(math.log10(step)))
                along = factor[k] / errors[k]
                follow = np.einsum("kj,j->k", factor, along) * np.isin(range(len(values)), [*left])
                values += follow * (short - values[k]) / errors[k]
                values[k], factor = short, factor - np.outer(follow, along)
        pairs = zip(self.constants, values.tolist(), strict=True)
        constants = tuple(constant._replace(value=value) for constant, value in pairs)
        short_form = with_values(expression, dict(zip(self.places, values.tolist(), strict=True)))
        return short_form, replace(self, constants=constants)

    def as_printed(self, taken: Collection[str]) -> "Uncertainty":
        """A formula shows a number's sign apart from it. No constant is named as a column is."""
        stem = "c"
        while any(f"{stem}{index}" in taken for index in range(len(self.constants))):
            stem += "_"
        constants = (
            each._replace(name=f"{stem}{index}", value=abs(each.value))
            for index, each in enumerate(self.constants)
        )
        return replace(self, constants=(*constants,))

    def of_curve(self, expression: Expression, X: Floats) -> Floats:
        """The standard error of the formula's value at each row, from its constants' errors."""
        errors, factor = np.zeros(len(X)), np.array(self.factor)
        for start in range(0, len(X) if factor.size else 0, BLOCK):
            slopes = jacobian(expression, [*self.places], X[start : start + BLOCK])
            errors[start : start + BLOCK] = np.hypot.reduce(factor.T @ slopes, axis=0, initial=0.0)
        return errors

    def of_measurement(self, predicted: Floats) -> Floats:
        """The standard deviation of the noise, where the formula has those values."""
        return self.sigma * ("series" not in self.kind) / self.noise.slope(predicted)

    def __str__(self) -> str:
        if self.chi_squared:
            return f"that of the error bars, with {_judged(*self.chi_squared)}"
        knee, sigma = self.noise.knee, self.sigma
        return {
            "exact": "none, as the formula is exact to the table's digits",
            "rounding": "rounding of the table's last digit",
            "equal": f"equal on every row, about {sigma:.2g}",
            "series": f"equal on every row of the series, about {sigma:.2g}",
            "relative series": f"relative on every row of the series, about {100 * sigma:.2g}%",
            "classes": "that of drawing each row's class by its probabilities",
            "counts": f"that of counts, about {2 * sigma * math.sqrt(knee):.2g} × the value's root",
            "relative": f"relative, about {100 * sigma:.2g}%",
            "mixed": f"relative, about {100 * sigma:.2g}%, over a floor of {sigma * knee:.2g}",
        }[self.kind]


def _judged(chi_squared: float, freedom: int) -> str:
    from scipy.special import chdtrc

    text = f"χ² = {chi_squared:.4g} on {freedom:,} degrees of freedom"
    if freedom > 0 and chdtrc(freedom, chi_squared) < UNLIKELY:
        text += "; that is too high, so the formula or the bars are wrong, and so are the errors"
    return text


def _kind(noise: Noise, y: Floats) -> Kind:
    if noise.link == Link.ASINH:
        return "relative" if noise.knee <= np.abs(y[y != 0]).min() else "mixed"
    return "counts" if noise.link == Link.ROOT else "equal"
