"""Model files: versioned JSON that loads with no device and runs nothing."""

import hashlib
import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from cocgp.errors import InputError
from cocgp.files import read_bounded, write_atomically
from cocgp.formula.expression import Expression
from cocgp.model import Model
from cocgp.operators import OPERATORS, OWN, plain_name
from cocgp.uncertainty import Uncertainty

KIND = "cocgp model"
VERSION = 2
MAX_BYTES = 100_000_000
MAX_DEPTH = 100
MAX_NODES = 100_000

_ARITIES = {"input": 0, "number": 0, "unless_zero": 2, "clip": 1} | {
    name: function.arity for name, function in OPERATORS.items()
}


class _Needs(Exception):
    """A function that was written in Python."""


@dataclass(frozen=True)
class Run:
    """What an interrupted search needs in order to go on."""

    settings: dict[str, Any]
    data: str  # the fingerprint of the rows searched
    generations: int
    checkpoint: str  # the search's own JSON
    split_by_line: bool = False  # whether repeats of a row may lie on both sides of a holdout


@dataclass(frozen=True)
class Saved:
    model: Model
    missing: tuple[str, ...] = ()  # the training table's marks, which hold for new rows too
    run: Run | None = None


def save(path: str | Path, saved: Saved | Model) -> None:
    whole = Saved(saved) if isinstance(saved, Model) else saved
    content = json.loads(to_json(whole, inf_nan_mode="strings", fallback=lambda v: v.tolist()))
    document = {"kind": KIND, "version": VERSION, "checksum": _checksum(content), **content}
    write_atomically(Path(path), json.dumps(document) + "\n")


def load(path: str | Path) -> Saved:
    content = _read(Path(path))
    version, checksum = content.pop("version", None), content.pop("checksum", None)
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} has format version {version}, from a newer cocgp; "
            f"this one reads up to version {VERSION}, so upgrade it"
        )
    try:
        if version not in (1, VERSION) or checksum != _checksum(content):
            raise ValueError("its content has changed since it was saved")
        saved = TypeAdapter(Saved).validate_python(content)
        _check_model(saved.model)
    except _Needs as name:
        raise InputError(
            f"{path} needs the Python function {str(name)!r}, which no file holds; "
            "in Python, pass the same function to cocgp.Operator.of before loading it"
        ) from None
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][:4]))
        raise InputError(f"{path} is damaged: {place}: {first['msg']}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    return _from_version_1(saved) if version == 1 else saved


def _from_version_1(saved: Saved) -> Saved:
    """Its searches go on as they began: `auto` had least squares as its default."""
    if not (run := saved.run):
        return saved
    settings = run.settings
    if settings.get("preset") == "auto" and settings.get("loss") is None:
        settings = settings | {"loss": "squared"}
    return replace(saved, run=replace(run, settings=settings, split_by_line=True))


def load_model(path: str | Path) -> Model:
    return load(path).model


def _read(path: Path) -> dict[str, Any]:
    text = read_bounded(path, MAX_BYTES)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(f"{path} is damaged or not a cocgp model: it is not JSON") from None
    if not isinstance(document, dict) or document.pop("kind", None) != KIND:
        raise InputError(f"{path} is not a cocgp model; 'cocgp fit --out' writes one")
    return document


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _check_model(model: Model) -> None:
    width = len(model.features)
    if not 0 < len(set(model.features)) == width == len(model.input_scales):
        raise ValueError("each feature needs its own name and scale")
    if not 0 <= model.chosen < len(model.front):
        raise ValueError("the chosen formula is not on the front")
    if any(len(row) != width for row in model.sample):
        raise ValueError("a sample row doesn't match the features")
    scales = (*model.input_scales, model.target_scale)
    if not all(math.isfinite(value) for row in (*scales, *model.sample) for value in row):
        raise ValueError("a scale or a sample is not finite")
    if any(scale.unit == 0 for scale in scales):
        raise ValueError("a scale has no unit")
    if model.groups and model.features[-len(model.groups.labels) :] != model.groups.features:
        raise ValueError("the labels don't match the features")
    if model.rate and not all(0 <= place < width for place in model.rate):
        raise ValueError("the rate is not of one feature against another")
    for formula in model.front:
        op, scores, _ = formula.expression
        if (len(scores) if op == "argmax" else 0) != len(model.classes) or (
            op == "argmax" and not scores
        ):
            raise ValueError("each class needs a score")
        _check_expression(formula.expression, width)
        _check_expression(formula.searched, width)
        if found := formula.uncertainty:
            _check_uncertainty(found, formula.expression)


def _check_uncertainty(found: Uncertainty, expression: Expression) -> None:
    numbers = {place for place, node in enumerate(expression.walk()) if node.op == "number"}
    fits = len(found.constants) == len(found.places) == len(found.factor)
    if not (fits and all(own and numbers.issuperset(own) for own in found.places)):
        raise ValueError("a formula's constants don't match its numbers")
    if len(set(map(len, found.factor))) > 1:
        raise ValueError("the constants' covariance is ragged")


def _check_expression(root: Expression, width: int) -> None:
    level, nodes = [root], 0
    for _ in range(MAX_DEPTH):
        for op, args, value in level:
            if op == "argmax" and not nodes:
                continue
            if "#" in op and op not in OWN:
                raise _Needs(plain_name(op)[:40])
            if op not in _ARITIES and op not in OWN:
                raise ValueError(f"unknown operation {op[:40]!r}")
            if len(args) != _ARITIES.get(op, 1) and not (op in ("add", "mul") and len(args) > 2):
                raise ValueError(f"{op} has {len(args)} operands")
            if not math.isfinite(value) or (op == "input" and value not in range(width)):
                raise ValueError(f"{op} has the value {value}")
        nodes += len(level)
        level = [arg for node in level for arg in node.args]
    if level or nodes > MAX_NODES:
        raise ValueError(
            f"a formula is past the limit of {MAX_DEPTH} levels or {MAX_NODES:,} nodes"
        )
