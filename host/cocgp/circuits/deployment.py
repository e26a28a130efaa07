"""Makes the circuit for a request, proves its error, and refuses it if that is too large."""

import logging
import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.circuits.inputs import Port, Span, sample
from cocgp.circuits.netlist import Unbuildable
from cocgp.circuits.parts import CLASS
from cocgp.circuits.proof import Proof, glance, predict, prove
from cocgp.circuits.request import ALLOWED_SHARE, Request, accept, refusal
from cocgp.circuits.smallest import SAFETY, smallest
from cocgp.circuits.synthesis import Circuit, synthesise_table
from cocgp.errors import InputError, as_host_errors
from cocgp.model import Model, Scale
from cocgp.operators import OWN, plain_name
from cocgp_hdl.number import Format

if TYPE_CHECKING:
    from cocgp.circuits.named import NamedCircuit

log = logging.getLogger(__name__)

AUTO = "auto"
# The formats to suggest, the cheapest first.
_ALTERNATIVES = [
    Format(width - fraction, fraction)
    for width in (16, 24, 32, 36)
    for fraction in (16, 12, 20, 8, 24, 4)
    if 4 <= width - fraction <= 24
]


@dataclass(frozen=True)
class Deployment:
    """A circuit for a model's formula, with the proof of its error."""

    request: Request
    circuit: "Circuit | NamedCircuit"
    proof: Proof

    @property
    def model(self) -> Model:
        return self.request.model

    @property
    def format(self) -> Format | str:
        return AUTO if isinstance(self.circuit, Circuit) else self.circuit.program.format

    def encode(self, X: Floats) -> dict[int, Indices]:
        """The words at each column's port, for rows in the table's units."""
        return {column: port.encode(X[:, column]) for column, port in self.circuit.inputs.items()}

    def decode(self, words: Any) -> Floats:
        """Result words in the target's units."""
        return self.circuit.output.decode(np.asarray(words))

    def predict(self, X: Floats) -> Floats:
        """What the circuit gives for rows in the table's units."""
        return predict(self.circuit, dict(enumerate(X.T))) + np.zeros(len(X))

    @cached_property
    def sample(self) -> Floats:
        return np.column_stack(list(self.request.rows.values()))

    @cached_property
    def saturated(self) -> bool:
        """Whether a kept training row saturates a node."""
        circuit = self.circuit
        return not isinstance(circuit, Circuit) and circuit.saturates(self.encode(self.sample))

    @cached_property
    def table_error(self) -> float:
        """The most that it can be off on a row of the table, if there is a specification."""
        if self.request.envelope is None:
            return self.request.fit_error + self.proof.worst_error
        _, lows, highs = self.request.envelope
        ((column, span),) = self.request.spans.items()
        results = predict(self.circuit, {column: np.arange(span.low, span.high + 1)})
        return float(np.maximum(results - lows, highs - results).max())

    def facts(self) -> dict[str, Any]:
        def described(name: str, scale: Scale, port: Port) -> dict[str, Any]:
            unit = port.step if self.format == AUTO else scale.unit
            words = {"bits": port.bits, "signed": port.signed, "step": port.step}
            return {
                "column": name,
                **scale._replace(shift=port.shift, unit=unit)._asdict(),
                **words,
            }

        model, specified = self.model, self.request.specified
        return {
            "format": str(self.format),
            "area": self.circuit.area,
            "proof": self.proof.kind,
            "worst_error": self.proof.worst_error,
            "rows_checked": self.proof.tried,
            "gives_class": self.request.formula.op == CLASS,
            "max_error": specified,
            "table_error": None if specified is None else self.table_error,
            "saturated": self.saturated,
            "inputs": [
                described(model.features[column], model.input_scales[column], port)
                for column, port in self.circuit.inputs.items()
            ],
            "output": described(model.target, model.target_scale, self.circuit.output),
        }


def deploy(
    model: Model, index: int, format: Format | str | None = None, max_error: float | None = None
) -> Deployment:
    if own := [node.op for node in model.front[index].expression.walk() if node.op in OWN]:
        raise InputError(f"the Python function {plain_name(own[0])} has no fixed-point form")
    if format is None:
        format = model.format or AUTO
    if not isinstance(format, Format) and str(format).strip().lower() != AUTO:
        with as_host_errors():
            format = Format.parse(str(format))
    request = Request(model, index, max_error)
    if not model.sample:
        raise InputError("the model keeps no training rows to check a fixed-point export on")
    with np.errstate(all="ignore"):
        return _named(request, format) if isinstance(format, Format) else _automatic(request)


def _automatic(request: Request) -> Deployment:
    found, failure = [], None
    with suppress(Unbuildable):
        found += _within_envelope(request)
    if not found and (missed := request.missed()):
        raise missed
    errors = request.strays()
    for error in errors:
        try:
            found.append(
                Deployment(request, *smallest(request.formula, error, request.spans, request.rows))
            )
            break
        except Unbuildable as reason:
            failure = reason
    if not found:
        remedies = ["allow more with --max-error", "pick another --index", "name a --format"]
        within = f"within {errors[-1]:.3g} of this formula"
        raise refusal(f"no circuit was found {within}: {failure}", remedies)
    return min(found, key=lambda deployment: deployment.circuit.area)


def _within_envelope(request: Request) -> list[Deployment]:
    """Where the table has a row for every input, each input's own room is known."""
    if request.envelope is None or request.specified is None:
        return []
    exact, lows, highs = request.envelope
    ((column, span),) = request.spans.items()
    error = min(request.specified, request.target_range) * SAFETY
    stray = error if request.max_error is None else min(error, request.max_error)
    floors, ceilings = (
        np.maximum(highs - error, exact - stray),
        np.minimum(lows + error, exact + stray),
    )
    if not (floors < ceilings).all():
        return []
    circuit = synthesise_table(column, int(span.low), floors, ceilings)
    return [
        Deployment(request, circuit, prove(circuit, request.formula, request.spans, request.rows))
    ]


def _named(request: Request, format: Format) -> Deployment:
    if missed := request.missed():
        raise missed
    try:
        circuit, spans = _lowered(request, format)
    except InputError as reason:
        raise refusal(str(reason), _remedies(request, format)) from None
    deployment = Deployment(request, circuit, prove(circuit, request.formula, spans, request.rows))
    error, specified = deployment.proof.worst_error, request.specified
    if specified is not None and deployment.table_error > specified:
        error = deployment.table_error
        excess = f"up to {error:.3g} from the table, past the {specified:.3g} specified"
    elif error > (allowed := _stray_allowed(request)):
        excess = f"up to {error:.3g} within its inputs' ranges, past the {allowed:.3g} allowed"
    elif deployment.proof.kind == "sampled":
        bound = circuit.drift(request.model.front[request.index].searched, spans)
        proof = deployment.proof._replace(kind="bound", worst_error=bound)
        is_enough = bound <= min(allowed, _room(request)) and bound < math.inf
        return replace(deployment, proof=proof) if error <= bound and is_enough else deployment
    else:
        return deployment
    drawn = sample(spans, 1 << 14)
    overflows = deployment.saturated or circuit.saturates(
        {c: p.encode(drawn[c]) for c, p in circuit.inputs.items()}
    )
    cause = "overflows" if overflows else "is too coarse"
    problem = f"{format} {cause} for this formula: it is off by {excess}"
    # The search saw this very rounding, and chose the formula in spite of it.
    chosen_so = format == request.model.format and specified is None and request.max_error is None
    if deployment.saturated or not chosen_so:
        raise refusal(problem, _remedies(request, format) + accept(error))
    log.warning("%s; it is exported because it was searched in %s", problem, format)
    return deployment


def _room(request: Request) -> float:
    return math.inf if request.specified is None else request.specified - request.fit_error


def _stray_allowed(request: Request) -> float:
    if request.max_error is not None:
        return request.max_error
    return ALLOWED_SHARE * request.target_range if request.specified is None else math.inf


def _lowered(request: Request, format: Format) -> tuple["NamedCircuit", dict[int, Span]]:
    from cocgp.circuits.named import NamedCircuit

    circuit = NamedCircuit.of(request.model, request.index, format)
    return circuit, request.spans | {column: request.span(column) for column in circuit.inputs}


def _remedies(request: Request, format: Format) -> list[str]:
    def will_do(request: Request, format: Format) -> bool:
        with suppress(InputError):
            circuit, spans = _lowered(request, format)
            return 2 * glance(circuit, request.formula, spans) <= min(
                _room(request), _stray_allowed(request)
            )
        return False

    front, index = request.model.front, request.index
    formats = (f"use --format {other}" for other in _ALTERNATIVES if will_do(request, other))
    simpler = (
        f"take --index {other}, whose fit has an error of {front[other].error:.3g} "
        f"in place of {front[index].error:.3g}"
        for other in range(index - 1, 0, -1)
        if will_do(replace(request, index=other), format)
    )
    return [*islice(formats, 1), *islice(simpler, 1), "let --format auto choose the widths"]
