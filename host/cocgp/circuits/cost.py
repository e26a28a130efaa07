"""Ranks formulas by the estimated area of their circuits, for `--cost area`."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cocgp.circuits.budget import Budget
from cocgp.circuits.estimate import estimated_area
from cocgp.circuits.inputs import Span, sample
from cocgp.circuits.netlist import Unbuildable
from cocgp.circuits.request import Request
from cocgp.circuits.rewrites import groupings
from cocgp.circuits.smallest import unproved
from cocgp.formula.expression import Expression
from cocgp.model import Model
from cocgp.selection.pareto import undominated

POINTS = 64  # that ranges are taken from
AS_GOOD = 1.02  # with no specification, a formula within this of the chosen one's error will do
# Estimates this close can't be told apart, so the best few are built, and the usual choice.
NEAR, FINALISTS = 1.6, 2
NO_CIRCUIT = 1_000_000  # the area of a formula that has none


class AreaModel:
    def __init__(self, spans: Mapping[int, Span]) -> None:
        self._spans, self._sample = spans, sample(spans, POINTS)

    def area(self, formula: Expression, error: float) -> int:
        """Of the smallest circuit that strays from the formula by no more than `error`."""
        least: float = NO_CIRCUIT
        with np.errstate(all="ignore"):
            for root in groupings(formula, self._sample):
                with suppress(Unbuildable):
                    budget = Budget(root, error, self._spans, self._sample)
                    least = min(least, estimated_area(budget))
        return round(least)


def ranked_by_area(model: Model) -> Model:
    """Its front holds the formulas that none beats in both area and error. The chosen one is the
    smallest that meets the specification, or else that fits as well as the one chosen before."""
    requests = [Request(model, index, None) for index in range(len(model.front))]
    areas = AreaModel({column: requests[0].span(column) for column in range(len(model.features))})

    def estimate(request: Request) -> int:
        if request.missed():
            request = Request(replace(model, specification=None), request.index, None)
        return areas.area(request.formula, request.strays()[0])

    found = {request.index: estimate(request) for request in requests}
    good = [request.index for request in requests if request.specified and not request.missed()]
    good = good or [
        k for k, f in enumerate(model.front) if f.error <= AS_GOOD * model.formula.error
    ]
    good.sort(key=lambda k: (found[k], model.front[k].error))
    near = [k for k in good if found[k] <= NEAR * found[good[0]]]
    finalists = dict.fromkeys([*near[:FINALISTS], *{model.chosen}.intersection(near)])
    if len(finalists) > 1:
        found |= {k: _built_area(requests[k]) for k in finalists}
    formulas = [replace(formula, area=found[k]) for k, formula in enumerate(model.front)]
    chosen = min((formulas[k] for k in finalists), key=lambda f: (f.area, f.error))
    others = [f for f in formulas if (f.area or 0) > (chosen.area or 0) or f.error > chosen.error]
    front = undominated([chosen, *others], lambda formula: (formula.area or 0, formula.error))
    return replace(model, front=tuple(front), chosen=front.index(chosen))


def _built_area(request: Request) -> int:
    with suppress(Unbuildable), np.errstate(all="ignore"):
        return unproved(request.formula, request.strays()[0], request.spans).area
    return NO_CIRCUIT
