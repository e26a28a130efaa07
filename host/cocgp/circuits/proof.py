"""Finds the worst error of a circuit from its formula, over all of its inputs' ranges."""

import math
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import product
from typing import Any, NamedTuple, Protocol

import numpy as np

from cocgp.arrays import Floats
from cocgp.circuits.inputs import Port, Span, sample
from cocgp.circuits.parts import CLASS, values
from cocgp.formula.expression import Expression

MOST_SWEPT = 1 << 24
BLOCK = 1 << 15  # inputs at a time, so that every node's values stay in the cache
SAMPLED = 1 << 20
CLIMBS = 12  # rounds of looking ever closer around the worst inputs of a sample
CLIMBERS = 64

Columns = Mapping[int, Floats]


class Runnable(Protocol):
    @property
    def inputs(self) -> Mapping[int, Port]: ...
    @property
    def output(self) -> Port: ...
    @property
    def bound(self) -> float: ...
    def run(self, inputs: Mapping[int, Any]) -> Any: ...


class Proof(NamedTuple):
    kind: str  # exhaustive, bound or sampled
    worst_error: float
    tried: int  # how many inputs were run


def predict(circuit: Runnable, columns: Columns) -> Floats:
    """What the circuit gives for values in the table's units."""
    words = {column: port.encode(columns[column]) for column, port in circuit.inputs.items()}
    return circuit.output.decode(circuit.run(words))


def can_sweep(spans: Mapping[int, Span], ports: Mapping[int, Port]) -> bool:
    return math.prod(_count(span, ports.get(c)) for c, span in spans.items()) <= MOST_SWEPT


def prove(
    circuit: Runnable, formula: Expression, spans: Mapping[int, Span], rows: Columns
) -> Proof:
    """`rows` are inputs that a sample must include."""
    if can_sweep(spans, circuit.inputs):
        blocks = (errors(circuit, formula, spans, block) for block in _sweep(spans, circuit.inputs))
        worst, sizes = zip(*((block.max(), block.size) for block in blocks), strict=True)
        return Proof("exhaustive", float(max(worst)), sum(sizes))
    found, tried = _worst_sampled(circuit, formula, spans)
    found = max(found, float(errors(circuit, formula, spans, rows).max()))
    if found <= circuit.bound < math.inf:
        return Proof("bound", float(circuit.bound), tried)
    return Proof("sampled", found, tried)


def glance(circuit: Runnable, formula: Expression, spans: Mapping[int, Span]) -> float:
    """The worst error on a small sample: quick, and usually a little low."""
    return float(errors(circuit, formula, spans, sample(spans, 2 * BLOCK)).max())


def errors(
    circuit: Runnable, formula: Expression, spans: Mapping[int, Span], at: Columns
) -> Floats:
    """At the words nearest to `at`. A word of a real column stands for all values that round to
    it, so what the formula does over those is added. Where it is undefined, there is no error.

    A class is off by as much as its score is below the best.
    """
    real = {c: port for c, port in circuit.inputs.items() if not spans[c].whole}
    at = {**at, **{c: p.decode(p.encode(at[c])).clip(*spans[c][:2]) for c, p in real.items()}}
    scores = formula.args if formula.op == CLASS else (formula,)
    exact, results = [values(score, at) for score in scores], predict(circuit, at)
    with np.errstate(all="ignore"):
        if formula.op == CLASS:
            best = reduce(np.maximum, exact)
            found = best - np.select([results == place for place in range(len(exact))], exact)
        else:
            found = np.abs(results - (best := exact[0]))
        for column, port in real.items():
            change = 0.0
            for side, (score, value) in product((-0.5, 0.5), zip(scores, exact, strict=True)):
                moved = (at[column] + side * port.step).clip(*spans[column][:2])
                change = np.fmax(change, np.abs(values(score, {**at, column: moved}, at) - value))
            found = found + change * min(len(scores), 2)
    return np.where(np.isfinite(best), found, 0)


def _count(span: Span, port: Port | None) -> float:
    if span.whole:
        return int(span.high - span.low) + 1
    if port is None:
        return math.inf
    return abs(int(port.encode(span.high)) - int(port.encode(span.low))) + 1


def _sweep(spans: Mapping[int, Span], ports: Mapping[int, Port]) -> Iterator[Columns]:
    """Each column has an axis of its own, so what reads one column is computed once a value."""
    axes = {}
    for column, span in spans.items():
        if span.whole:
            axes[column] = np.arange(span.low, span.high + 1)
        else:
            first, last = sorted(ports[column].encode(np.array(span[:2])))
            axes[column] = ports[column].decode(np.arange(first, last + 1))
    side = max(round(BLOCK ** (1 / max(len(axes), 1))), 2)
    lengths, room = {}, BLOCK
    for place, column in enumerate(sorted(axes, key=lambda column: len(axes[column]))):
        lengths[column] = min(len(axes[column]), room if place == len(axes) - 1 else side)
        room = max(room // lengths[column], 1)
    for corner in np.ndindex(*(-(-len(axes[c]) // lengths[c]) for c in axes)):
        pieces = [
            axes[c][i * lengths[c] :][: lengths[c]] for c, i in zip(axes, corner, strict=True)
        ]
        yield dict(zip(axes, np.ix_(*pieces), strict=True))


def _worst_sampled(
    circuit: Runnable, formula: Expression, spans: Mapping[int, Span]
) -> tuple[float, int]:
    rng, rounds = np.random.default_rng(0), SAMPLED // BLOCK // max(len(spans) // 4, 1) or 1
    worst = {column: np.empty(0) for column in spans}
    for turn in range(rounds + CLIMBS):
        if turn < rounds:
            drawn = sample(spans, BLOCK, turn)
        else:
            drawn, reach = {}, 2.0 ** (rounds - turn - 3)
            for column, (low, high, whole) in spans.items():
                moves = rng.normal(0, reach * (high - low), BLOCK)
                drawn[column] = (
                    np.resize(worst[column], BLOCK) + (np.rint(moves) if whole else moves)
                ).clip(low, high)
        drawn = {column: np.append(worst[column], drawn[column]) for column in spans}
        found = errors(circuit, formula, spans, drawn)
        leaders = np.argpartition(found, -CLIMBERS)[-CLIMBERS:]
        worst = {column: drawn[column][leaders] for column in spans}
    return float(found.max()), (rounds + CLIMBS) * BLOCK
