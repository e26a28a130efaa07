"""Logistic regression of several classes, in which each coefficient belongs to one class."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.model import probabilities

NEWTON_STEPS, SETTLED = 25, 1e-6
OFFSET_RIDGE = 1e-3  # only the offsets' differences matter, and this pins their level
FARTHEST_STEP = 4.0  # that is asked of a score at one row
LEAST_VARIANCE = 1e-3  # so that a row whose class is sure still counts a little
BATCH_SHARE = 0.07  # of many terms are dropped between two fits


class Fitted(NamedTuple):
    kept: Indices  # of the terms
    coefficients: Floats  # of those, and then an offset for each class
    covariance: Floats
    loss: float  # minus the log of the posterior


class Logistic(NamedTuple):
    table: Floats  # a row of standardised values for each term
    owners: Indices  # each term's class
    ridge: Floats  # on each term's coefficient
    shares: Floats  # for each class, its share of every row
    weights: Floats

    def scores(self, kept: Indices, coefficients: Floats) -> Floats:
        belongs = self.owners[kept] == np.arange(len(self.shares))[:, None]
        own, offsets = np.split(coefficients, [len(kept)])
        return np.asarray((belongs * own) @ self.table[kept] + offsets[:, None])

    def fitted(self, kept: Indices, start: Floats | None = None) -> Fitted:
        count = len(self.shares)
        owners = np.r_[self.owners[kept], np.arange(count)]
        table = np.vstack([self.table[kept], np.ones_like(self.shares)])
        ridge = np.r_[self.ridge[kept], [OFFSET_RIDGE] * count]
        values, roots = np.zeros(len(table)) if start is None else start, np.sqrt(self.weights)

        def loss_at(values: Floats) -> tuple[float, Floats]:
            chances = probabilities(self.scores(kept, values).T).T
            surprises = -(self.shares * np.log(np.maximum(chances, 1e-300))).sum(axis=0)
            return float(ridge @ values**2 / 2 + self.weights @ surprises), chances

        loss, chances = loss_at(values)
        for _ in range(NEWTON_STEPS):
            weighted = table * (chances * roots)[owners]
            hessian = np.diag(ridge) - weighted @ weighted.T
            for own in (np.flatnonzero(owners == k) for k in range(count)):
                hessian[np.ix_(own, own)] += weighted[own] @ (table[own] * roots).T
            slope = (table * (self.shares - chances)[owners]) @ self.weights - ridge * values
            move = np.linalg.solve(hessian, slope)
            if move @ slope < SETTLED * len(kept) ** 2 + SETTLED:
                break
            while (trial := loss_at(values + move))[0] > loss + 1e-9:
                move /= 2
            values, (loss, chances) = values + move, trial
        return Fitted(kept, values, np.linalg.inv(hessian), loss)

    def shrinking(self, prices: Floats, signs: Floats) -> Iterator[Fitted]:
        """Fits with ever fewer terms, down to none. The term that earns least beside its price
        goes first, after any whose coefficient is against its sign, which may be 0 for either."""
        fit = self.fitted(np.arange(len(self.table)))
        while True:
            kept, values, covariance, _ = fit
            if not (values[: len(kept)] * signs[kept] < 0).any():
                yield fit
            if not len(kept):
                return
            for _ in range(max(int(BATCH_SHARE * len(kept)), 1)):
                own = values[: len(kept)]
                gains = own**2 / covariance.diagonal()[: len(kept)] / 2
                is_wrong = own * signs[kept] < 0
                weakest = (gains * is_wrong if is_wrong.any() else prices[kept] - gains).argmax()
                # The others make up for it, as Optimal Brain Surgeon has them do.
                follow = covariance[weakest] / covariance[weakest, weakest]
                rest = np.arange(len(values)) != weakest
                values = (values - follow * values[weakest])[rest]
                covariance = (covariance - np.outer(follow, covariance[weakest]))[rest][:, rest]
                kept = np.delete(kept, weakest)
            fit = self.fitted(kept, values)


def newtons_step(shares: Floats, chances: Floats) -> tuple[Floats, Floats]:
    """For a class's score at each row: how far it should move, and that row's weight."""
    weights = np.maximum(chances * (1 - chances), LEAST_VARIANCE)
    return np.clip((shares - chances) / weights, -FARTHEST_STEP, FARTHEST_STEP), weights
