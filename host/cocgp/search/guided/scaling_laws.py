"""Tries every plain law of the commonest kind that units allow: a *scale*, which is a product of
columns with the target's unit, times one or two familiar curves of dimensionless groups.

A search over one choice of groups is slow to reach a law that is plain only in another.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from cocgp.arrays import Floats
from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression, call, column, number, substituted
from cocgp.knowledge.units import Basis

BINOMIAL = call("add", number(1), column(0))
CURVES = {  # of a coefficient times a group, and the powers that each may have
    BINOMIAL: (1, -1, 0.5, -0.5, 2, -2, -1.5),
    call("exp", column(0)): (1,),
    call("add", call("exp", column(0)), number(-1)): (1, -1),
    call("add", number(1), call("mul", number(-1), call("exp", column(0)))): (1, -1),
    call("log", BINOMIAL): (1, -1),
    call("tanh", column(0)): (1, 0.5),
}
MOST_GROUPS, MOST_ROWS = 4, 256
SCALES, GROUPS = 40, 24  # the plainest of each are tried
EXPONENTS = np.arange(-3, 3.5, 0.5)  # that a column may have in one
SIZES = 2.0 ** np.arange(-4, 4)  # of a curve's argument at the middle row; a fit goes on from there
CONSTANT_NATS, EXPONENT_NATS = 3.0, 0.4  # rough prices, as they only choose what is fitted
FITTED = 8  # laws with one curve, and as many with two
NEAR_ONE = 0.1  # a law's own factor is tried at 1 too, if its logarithm is within this


class Factor(NamedTuple):
    curve: Expression
    group: Floats  # the columns' exponents
    coefficient: float
    power: float
    nats: float
    logs: Floats  # of its value at each row

    @property
    def form(self) -> tuple[object, ...]:
        return self.curve, *self.group, self.power, abs(self.coefficient) == 1


class Law(NamedTuple):
    score: float  # the mean square, times a price
    scale: Floats
    factors: list[Factor]


def product_of(powers: Floats) -> Expression:
    factors = (call("pow", column(k), number(power)) for k, power in enumerate(powers) if power)
    return call("mul", number(1), number(1), *factors)


def scaling_laws(basis: Basis, X: Floats, y: Floats, weights: Floats) -> Iterator[Expression]:
    """The likeliest. They are compared on logarithms, which the `weights` are for."""
    X, y, weights = X[:MOST_ROWS], y[:MOST_ROWS], weights[:MOST_ROWS] / weights[:MOST_ROWS].sum()
    if not 0 < len(basis.groups) <= MOST_GROUPS:
        return
    lattice = (np.array([*product(EXPONENTS, repeat=len(basis.groups))]) @ basis.groups).round(6)
    groups = lattice[(lattice % 1 == 0).all(axis=1) & lattice.any(axis=1)]
    scales = _plainest((basis.scale + lattice).round(6), SCALES)
    scales = scales[[_has_one_sign(y / _values(X, scale)) for scale in scales]]
    factors = [each for group in _plainest(groups, GROUPS) for each in _factors(X, group)]
    if not (len(scales) and factors):
        return
    wanted = np.log(np.abs([y / _values(X, scale) for scale in scales]))
    for laws in _compared(scales, wanted, factors, weights):
        by_form: dict[object, Law] = {}
        for law in sorted(laws, key=lambda law: law.score):
            by_form.setdefault((*law.scale, *(each.form for each in law.factors)), law)
        for written in map(_written, [*by_form.values()][:FITTED]):
            ratios = y / evaluate(written, X)
            if _has_one_sign(ratios):
                level = np.log(np.abs(ratios)) @ weights
                for size in [np.exp(level), *[1.0] * int(abs(level) < NEAR_ONE)]:
                    yield call("mul", number(np.sign(ratios[0]) * size), written)


def _compared(
    scales: Floats, wanted: Floats, factors: list[Factor], weights: Floats
) -> tuple[list[Law], list[Law]]:
    """For each scale, the best single factors, and the best pair of plain binomials. `wanted` has
    the logarithms that they must add up to, but for a constant."""
    wanted, given = (
        (logs - (logs @ weights)[:, None]) * np.sqrt(weights)
        for logs in (wanted, np.array([each.logs for each in factors]))
    )
    prices = np.exp(2 / len(weights) * np.array([each.nats for each in factors]))
    paired = np.flatnonzero([each.curve == BINOMIAL and abs(each.power) == 1 for each in factors])
    crossed, both_prices = 2 * given[paired] @ given[paired].T, np.outer(*[prices[paired]] * 2)
    singles, pairs, lengths = [], [], np.square(given).sum(axis=1)
    for scale, own in zip(scales, wanted, strict=True):
        price = np.exp(2 / len(weights) * EXPONENT_NATS * _oddness(scale))
        changes = lengths - 2 * given @ own  # in the mean square
        scores = (own @ own + changes) * prices * price
        singles += [Law(scores[k], scale, [factors[k]]) for k in scores.argsort()[:FITTED]]
        if len(paired):
            scores = (crossed + changes[paired] + (own @ own + changes[paired, None])) * both_prices
            best = np.unravel_index(scores.argmin(), scores.shape)
            pairs.append(Law(scores[best] * price, scale, [factors[paired[k]] for k in best]))
    return singles, pairs


def _factors(X: Floats, group: Floats) -> Iterator[Factor]:
    values, oddness = _values(X, group), float(_oddness(group))
    sizes = np.r_[1, SIZES / np.median(np.abs(values))]
    coefficients = np.r_[sizes, -sizes]
    arguments = np.outer(coefficients, values)
    for curve, powers in CURVES.items():
        curved = evaluate(curve, arguments.reshape(-1, 1)).reshape(arguments.shape)
        for coefficient, own in zip(coefficients.tolist(), curved, strict=True):
            if 0 < own.min() <= own.max() < np.inf:
                logs, nats = np.log(own), CONSTANT_NATS * (abs(coefficient) != 1)
                for power in powers:
                    price = nats + EXPONENT_NATS * (oddness + abs(power) + bool(power % 1))
                    yield Factor(curve, group, coefficient, power, price, power * logs)


def _written(law: Law) -> Expression:
    """With no fraction inside a binomial, as in a/(a + b)."""
    scale, written = law.scale, []
    for curve, group, coefficient, power, *_ in law.factors:
        below = np.maximum(-group, 0) * (curve == BINOMIAL)
        argument = call("mul", number(coefficient), product_of(group + below))
        inner = substituted(curve, {0: argument})
        inner = call("add", product_of(below), argument) if below.any() else inner
        written.append(call("pow", inner, number(power)))
        scale = scale - power * below
    return call("mul", product_of(scale), *written)


def _values(X: Floats, powers: Floats) -> Floats:
    return np.asarray(np.prod(X**powers, axis=1))


def _has_one_sign(values: Floats) -> bool:
    low, high = values.min(), values.max()
    return bool(0 < low <= high < np.inf or -np.inf < low <= high < 0)


def _plainest(products: Floats, most: int) -> Floats:
    return products[_oddness(products).argsort(kind="stable")[:most]]


def _oddness(powers: Floats) -> Floats:
    return np.asarray((np.abs(powers) + (powers != 0) + (powers % 1 != 0)).sum(axis=-1))
