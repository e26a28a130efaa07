"""Tries the promising ways to build a formula, and returns the smallest that is proved."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from cocgp.circuits import rewrites
from cocgp.circuits.budget import Budget
from cocgp.circuits.estimate import estimated_area
from cocgp.circuits.inputs import Span, sample
from cocgp.circuits.netlist import Unbuildable
from cocgp.circuits.parts import CLASS, LOGARITHMS, Curve, Sum, regrouped, walk
from cocgp.circuits.proof import Columns, Proof, can_sweep, glance, prove
from cocgp.circuits.synthesis import Circuit, synthesise
from cocgp.formula.expression import Expression

RANGE_POINTS = 1 << 13
SEPARATION_SHARE = 0.3  # of the error may go to writing a surface with fewer or simpler curves
SEPARATION_MARGIN = 1.1  # for what its grid misses
ESTIMATE_SLACK = 1.1  # a way whose estimate is so many times the best area so far isn't built
# In all the ways tried, once one has worked and while none has. Each takes a third of a second.
MOST_TABLES, MOST_TABLES_IN_VAIN = 18, 50
MOST_PARTS = 300
UNPROVED_PENALTY = 2  # a circuit that can only be sampled must be so many times smaller
LOOSENED_AIM = 0.93  # of the error, on a sample that misses the very worst input
SAFETY = 1 - 1e-9  # for the rounding of float64 itself
# If the proof finds that a sample misled the design: the share of the error to aim at, and
# whether the budget is a careful one.
ATTEMPTS = (1.0, False), (1.0, True), (0.5, True)


class _Way(NamedTuple):
    root: Sum
    lost: float  # the error of writing the formula so


def smallest(
    formula: Expression, error: float, spans: Mapping[int, Span], rows: Columns
) -> tuple[Circuit, Proof]:
    search, failure = _Search(formula, spans), None
    for share, careful in ATTEMPTS:
        try:
            circuits = search.circuits(error * share * SAFETY, careful)
        except Unbuildable as reason:
            raise failure or reason from None
        for circuit in circuits:
            if (proof := prove(circuit, formula, spans, rows)).worst_error <= error:
                return circuit, proof
        failure = Unbuildable(f"the closest circuit found is off by {proof.worst_error:.3g}")
    raise Unbuildable(failure)


def unproved(formula: Expression, error: float, spans: Mapping[int, Span]) -> Circuit:
    """The circuit that `smallest` would try to prove first."""
    return _Search(formula, spans).circuits(error * SAFETY, False)[0]


class _Search:
    def __init__(self, formula: Expression, spans: Mapping[int, Span]) -> None:
        self._formula, self._spans = formula, spans
        self._sample = sample(spans, RANGE_POINTS)
        self._sweepable = all(span.whole for span in spans.values()) and can_sweep(spans, {})

    def circuits(self, error: float, careful: bool) -> list[Circuit]:
        """The one or two that are worth a proof, the smaller first."""
        budgets, failures = {}, []
        for way in dict.fromkeys(self._ways(error)):
            try:
                budgets[way] = self._budget(way, error, careful)
            except Unbuildable as failure:
                failures.append(failure)
        estimates = {way: estimated_area(budget) for way, budget in budgets.items()}
        built: dict[_Way, Circuit] = {}
        tables = 0
        for way in sorted(budgets, key=estimates.__getitem__):
            tables += sum(isinstance(part, Curve) for part in budgets[way].parts)
            best = min(map(self._price, built.values()), default=math.inf)
            most = MOST_TABLES if built else MOST_TABLES_IN_VAIN if failures else math.inf
            if tables > most or estimates[way] > ESTIMATE_SLACK * best + 50:
                break
            try:
                built[way] = synthesise(budgets[way], not (way.lost or self._sweepable))
            except Unbuildable as failure:
                failures.append(failure)
        if not built:
            raise failures[0]
        way = min(built, key=lambda way: self._price(built[way]))
        return [*self._loosened(way, built[way], error, careful), built[way]]

    def _budget(self, way: _Way, error: float, careful: bool) -> Budget:
        if len(walk(way.root)) > MOST_PARTS:
            raise Unbuildable(f"it has more than {MOST_PARTS} parts")
        return Budget(way.root, error - way.lost, self._spans, self._sample, careful)

    def _price(self, circuit: Circuit) -> float:
        proved = circuit.bound < math.inf or can_sweep(self._spans, circuit.inputs)
        return circuit.area * (1 if proved else UNPROVED_PENALTY)

    def _loosened(
        self, way: _Way, circuit: Circuit, error: float, careful: bool
    ) -> Iterator[Circuit]:
        """The parts' worst errors seldom meet at one input, so a sweep may pass a looser budget."""
        if not self._sweepable or len(self._spans) < 2:
            return
        seen = glance(circuit, self._formula, self._spans)
        gain = min(LOOSENED_AIM * error / max(seen, error / 4), 4)
        with suppress(Unbuildable):
            for _ in range(2):
                if gain < 1.1:
                    return
                looser = synthesise(self._budget(way, gain * error, careful), False)
                if glance(looser, self._formula, self._spans) <= LOOSENED_AIM * error:
                    if looser.area < circuit.area:
                        yield looser
                    return
                gain **= 0.5

    def _ways(self, error: float) -> Iterator[_Way]:
        for root in rewrites.groupings(self._formula, self._sample):
            yield _Way(root, 0.0)
        if self._formula.op == CLASS:
            return
        allowed = SEPARATION_SHARE * error

        def lossy(root: Sum, seen: float) -> _Way:
            # Even with no error at the points tried, nothing bounds it between them.
            return _Way(root, max(seen * SEPARATION_MARGIN, error * 1e-9))

        if found := rewrites.over_one_product(self._formula, self._sample, allowed):
            yield from (lossy(regrouped(found[0], kept), found[1]) for kept in ((), LOGARITHMS))
        if len(self._spans) == 2:
            ranges = {column: span[:2] for column, span in self._spans.items()}
            if found := rewrites.separated(self._formula, ranges, allowed):
                yield lossy(regrouped(found[0]), found[1])
