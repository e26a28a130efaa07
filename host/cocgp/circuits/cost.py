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
from cocgp.formula.expression import Expression
from cocgp.model import Model
from cocgp.selection.pareto import undominated

POINTS = 64  # that ranges are taken from
AS_GOOD = (
    1.02  # with no specification, a formula within this of the chosen one's error may replace it
)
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

    def priced(request: Request) -> int:
        if request.missed():
            request = Request(replace(model, specification=None), request.index, None)
        return areas.area(request.formula, request.strays()[0])

    formulas = [replace(f, area=priced(r)) for f, r in zip(model.front, requests, strict=True)]
    good = [f for f, r in zip(formulas, requests, strict=True) if r.specified and not r.missed()]
    good = good or [f for f in formulas if f.error <= AS_GOOD * model.formula.error]
    chosen = min(good, key=lambda formula: (formula.area, formula.error))
    others = [f for f in formulas if (f.area or 0) > (chosen.area or 0) or f.error > chosen.error]
    front = undominated([chosen, *others], lambda formula: (formula.area or 0, formula.error))
    return replace(model, front=tuple(front), chosen=front.index(chosen))
