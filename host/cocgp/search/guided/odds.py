"""A template for classes: it is the log of each class's odds against the first.

That is a regression, on a block of rows for each other class. With several blocks, each has a
column that is 1 in it alone, and a copy of the template with constants and parts of its own.
"""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from cocgp.formula.constants import Places
from cocgp.formula.expression import Expression, call, column, number, substituted
from cocgp.knowledge.known import Known
from cocgp.knowledge.matching import Filling
from cocgp.knowledge.reader import FIRST_PART, Part, Template, constant
from cocgp.model import Formula
from cocgp.numerics.clock import Clock
from cocgp.objectives import LOSSES
from cocgp.search.auto.sample import Space
from cocgp.search.auto.score import Judge
from cocgp.search.data import Data
from cocgp.search.guided.classes import scored
from cocgp.search.guided.finish import Finisher
from cocgp.search.guided.fits import Fit
from cocgp.search.guided.referee import Referee
from cocgp.search.guided.regression import Regression

MOST_ROWS = 16_384  # in all blocks
LIKELY = 2.0  # the log odds that first guesses are fitted to, by least squares
THIRD_CLASS = 0.01  # the weight, in those, of a row that is of neither class


def odds(data: Data, judge: Judge, clock: Clock, rng: np.random.Generator) -> Regression:
    blocks = _blocks(data, rng)
    judge = Judge(Space(blocks, judge.space.tuning, None))
    return Regression(blocks, judge, clock, rng, partial(_Finisher, data))


def _blocks(data: Data, rng: np.random.Generator) -> Data:
    known, count = data.known, len(data.known.classes) - 1
    data = data.take(rng.permutation(len(data.y))[: MOST_ROWS // count])
    width = data.X.shape[1] - len(known.groups.labels if known.groups else ())
    X, classes = np.tile(data.X, (count, 1)), np.tile(data.y, count)
    own = np.arange(1, count + 1).repeat(len(data.y))
    weights = np.where((classes == own) | (classes == 0), 1, THIRD_CLASS)
    weights = weights * (1 if data.weights is None else np.tile(data.weights, count))
    if count > 1:
        X = np.c_[X[:, :width], own[:, None] == np.arange(1, count + 1), X[:, width:]]
        known = _for_each_class(known, width)
    y = np.where(classes == own, LIKELY, -LIKELY)
    return replace(data, X=X, y=y, weights=weights, loss=LOSSES["squared"], known=known)


def _for_each_class(known: Known, width: int) -> Known:
    assert known.template
    (expression, names, parts), others = known.template, known.classes[1:]
    terms, constants, searched = [], [], []  # type: ignore[var-annotated]
    for k, label in enumerate(others):
        moved = {-1 - c: constant(len(constants) + c) for c in range(len(names))}
        moved |= {FIRST_PART + p: column(FIRST_PART + len(searched) + p) for p in range(len(parts))}
        terms.append(call("mul", column(width + k), substituted(expression, moved)))
        constants += [re.sub(r"\W+", "_", f"{name}_{label}") for name in names]
        searched += [Part(p.name, tuple(substituted(a, moved) for a in p.args)) for p in parts]
    filling = known.filling and Filling(*(own * len(others) for own in known.filling))  # type: ignore[arg-type]
    return replace(
        known,
        template=Template(call("add", *terms), (*constants,), (*searched,)),
        filling=filling,
        units=known.units and known.units.with_plain(len(others)),
    )


class _Finisher(Finisher):
    """Writes the blocks' formula as the classes' scores, for the user's own table."""

    def __init__(self, table: Data, data: Data, judge: Judge, referee: Referee, clock: Clock):
        super().__init__(data, judge, referee, clock)
        self._table = table

    def _written(self, fit: Fit) -> tuple[Expression, list[Places]]:
        scores, width = [fit.expression], self._width
        if len(self._table.known.classes) > 2:
            scores = [term.args[1] for term in fit.expression.args]
            width -= len(scores)
        return replace(fit, expression=call("argmax", number(0), *scores)).written(width)

    def _formula(self, fit: Fit) -> Formula | None:
        return scored(self._table, self._written(fit)[0])
