"""Puts a formula into fixed point, measures how far that strays, and refuses if it is too far."""

import logging
import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from cocgp.arrays import Floats
from cocgp.errors import InputError, as_host_errors
from cocgp.formula.circuit import Circuit, lower
from cocgp.model import Model
from cocgp.numerics.fixed import Words
from cocgp_hdl.number import Format

log = logging.getLogger(__name__)

ALLOWED_SHARE = 0.01  # of the target's range
MAX_NODES = 1000
# The formats to suggest, the cheapest first.
_ALTERNATIVES = [
    Format(width - fraction, fraction)
    for width in (16, 24, 32, 36)
    for fraction in (16, 12, 20, 8, 24, 4)
    if 4 <= width - fraction <= 24
]


@dataclass(frozen=True)
class Deployment:
    """A circuit, and what it gives on the training rows that its model keeps."""

    model: Model
    index: int
    circuit: Circuit

    @property
    def format(self) -> Format:
        return self.circuit.format

    def encode(self, X: Floats) -> Words:
        """The input words, of shape (features, rows), for rows in the table's units."""
        shifts, units = np.array([(s.shift, s.unit) for s in self.model.input_scales]).T
        return self.format.encode((X - shifts) / units).T

    def decode(self, words: Words) -> Floats:
        """Result words in the target's units."""
        scale = self.model.target_scale
        return scale.shift + scale.unit * self.format.decode(words)

    def predict(self, X: Floats) -> Floats:
        """What the circuit gives for rows in the table's units."""
        return self.decode(self.circuit.run_words(self.encode(X))[0])

    @cached_property
    def sample(self) -> Floats:
        return np.array(self.model.sample).reshape(-1, len(self.model.features))

    @cached_property
    def saturated(self) -> bool:
        return self.circuit.run_words(self.encode(self.sample))[1]

    @cached_property
    def worst_error(self) -> float:
        """The farthest from the printed formula, in the target's units, where that is defined."""
        errors = np.abs(self.predict(self.sample) - self.model.predict(self.sample, self.index))
        return float(errors[~np.isnan(errors)].max(initial=0))

    def facts(self) -> dict[str, Any]:
        features, scales = self.model.features, self.model.input_scales
        return {
            "format": str(self.format),
            "worst_error": self.worst_error,
            "rows_checked": len(self.sample),
            "saturated": self.saturated,
            "inputs": [
                {"column": features[c], **scales[c]._asdict()} for c in self.circuit.columns
            ],
            "output": {"column": self.model.target, **self.model.target_scale._asdict()},
        }


def deploy(
    model: Model, index: int, format: Format | str | None = None, max_error: float | None = None
) -> Deployment:
    if not isinstance(format, Format):
        with as_host_errors():
            format = (model.format or Format()) if format is None else Format.parse(str(format))
    if max_error is not None and not max_error >= 0:
        raise InputError(f"--max-error must be zero or more, not {max_error}")
    if not model.sample:
        raise InputError("the model keeps no training rows to check a fixed-point export on")
    scale, allowed = model.target_scale, max_error
    if allowed is None:
        allowed = ALLOWED_SHARE * (scale.high - scale.low or abs(scale.high) or 1)
    try:
        deployment = _lowered(model, index, format)
    except InputError as refusal:
        raise _refusal(str(refusal), _remedies(model, index, format, allowed)) from None
    if (error := deployment.worst_error) > allowed:
        cause = "overflows" if deployment.saturated else "is too coarse"
        problem = (
            f"{format} {cause} for this formula: it is off by up to {error:.3g} "
            f"on the training rows, past the {allowed:.3g} allowed"
        )
        # The search saw this very rounding, and chose the formula in spite of it.
        if format != model.format or deployment.saturated or max_error is not None:
            accept = [f"accept it with --max-error {error * 1.01:.3g}"] * math.isfinite(error)
            raise _refusal(problem, _remedies(model, index, format, allowed) + accept)
        log.warning("%s; it is exported because it was searched in %s", problem, format)
    return deployment


def _lowered(model: Model, index: int, format: Format) -> Deployment:
    deployment = Deployment(model, index, lower(model.front[index].searched, format))
    if len(deployment.circuit.nodes) > MAX_NODES:
        raise InputError(f"the circuit would have more than {MAX_NODES:,} nodes")
    _check_ranges(deployment)
    return deployment


def _check_ranges(deployment: Deployment) -> None:
    """The rows that a model keeps may leave out a column's extremes."""
    model, format = deployment.model, deployment.format
    for column in deployment.circuit.columns:
        low, high, shift, unit = model.input_scales[column]
        reach = max(abs(low - shift), abs(high - shift)) / abs(unit)
        if reach * format.one > -format.lowest:
            raise InputError(
                f"column {model.features[column]!r} reaches {reach:.3g} once scaled, which "
                f"overflows {format}"
            )


def _remedies(model: Model, index: int, format: Format, allowed: float) -> list[str]:
    def will_do(index: int, format: Format) -> bool:
        with suppress(InputError):
            return _lowered(model, index, format).worst_error <= allowed
        return False

    formats = (f"use --format {other}" for other in _ALTERNATIVES if will_do(index, other))
    simpler = (
        f"take --index {other}, whose fit has an error of {model.front[other].error:.3g} "
        f"in place of {model.front[index].error:.3g}"
        for other in range(index - 1, 0, -1)
        if will_do(other, format)
    )
    refit = [f"fit again with --device model --format {format}"] * (format != model.format)
    return [*islice(formats, 1), *islice(simpler, 1), *refit]


def _refusal(problem: str, remedies: list[str]) -> InputError:
    return InputError(f"{problem}; {', or '.join(remedies or ['pick another --index'])}")
