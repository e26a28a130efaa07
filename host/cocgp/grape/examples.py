"""Examples of what a program should do, and the checks that a user's examples must pass."""

import json
import reprlib
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cocgp.errors import InputError
from cocgp.files import read_bounded

Value = int | tuple[int, ...]

LOWEST, HIGHEST = -(2**31), 2**31 - 1
MAX_BYTES = 20_000_000
MAX_EXAMPLES = 5000
MAX_INPUTS = 8
MAX_LIST_INPUTS = 4
MAX_LENGTH = 256

SHAPE = '{"inputs": [3, [2, 1]], "output": 6}'


class Example(NamedTuple):
    inputs: tuple[Value, ...]
    output: Value


class Problem(NamedTuple):
    """Examples to learn from, and any that are set aside to check a program on."""

    examples: tuple[Example, ...]
    checks: tuple[Example, ...] = ()


def read_examples(path: Path) -> tuple[Example, ...]:
    content = read_bounded(path, MAX_BYTES)
    try:
        entries = json.loads(content)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a list of examples") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    return checked_examples(entries)


def checked_examples(entries: object) -> tuple[Example, ...]:
    """The distinct examples among mappings like the file's, or (inputs, output) pairs."""
    if not isinstance(entries, list | tuple):
        raise InputError(f"the examples must be a list, each of them like {SHAPE}")
    if len(entries) > MAX_EXAMPLES:
        raise InputError(f"there are {len(entries)} examples; the most is {MAX_EXAMPLES}")

    examples: list[Example] = []
    first_with: dict[tuple[Value, ...], int] = {}
    for number, entry in enumerate(entries, 1):
        try:
            examples.append(example := _example(entry))
            if (kind := _signature(example)) != (expected := _signature(examples[0])):
                raise InputError(f"it is {kind}, but example 1 is {expected}")
            twin = first_with.setdefault(example.inputs, number)
            if examples[twin - 1] != example:
                raise InputError(f"it contradicts example {twin}, which has the same inputs")
        except InputError as error:
            raise InputError(f"example {number}: {error}") from None
    if len(first_with) < 2:
        raise InputError("at least 2 different examples are needed: one to learn, one to check")
    return tuple(dict.fromkeys(examples))


def _example(entry: object) -> Example:
    if isinstance(entry, tuple) and len(entry) == 2:
        entry = dict(zip(Example._fields, entry, strict=True))
    if not isinstance(entry, Mapping):
        raise InputError(f"it must look like {SHAPE}, not {reprlib.repr(entry)}")
    for key in Example._fields:
        if key not in entry:
            raise InputError(f'it has no "{key}"')
    given = entry["inputs"]
    if not isinstance(given, list | tuple) or not 1 <= len(given) <= MAX_INPUTS:
        raise InputError(f'"inputs" must list 1 to {MAX_INPUTS} values, as in {SHAPE}')
    inputs = tuple(_value(value, f"input {place}") for place, value in enumerate(given, 1))
    if sum(isinstance(value, tuple) for value in inputs) > MAX_LIST_INPUTS:
        raise InputError(f"at most {MAX_LIST_INPUTS} of the inputs may be lists")
    return Example(inputs, _value(entry["output"], "the output"))


def _value(value: object, name: str) -> Value:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, str | bytes) or not isinstance(value, Sequence):
        return _integer(value, name)
    if len(value) > MAX_LENGTH:
        raise InputError(f"{name} has {len(value)} items; the most is {MAX_LENGTH}")
    return tuple(_integer(item, f"item {place} of {name}") for place, item in enumerate(value, 1))


def _integer(value: object, name: str) -> int:
    if isinstance(value, bool):
        raise InputError(f"{name} is {json.dumps(value)}; write 1 for true and 0 for false")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, Integral):
        raise InputError(f"{name} is {reprlib.repr(value)}, which is not an integer")
    if not LOWEST <= int(value) <= HIGHEST:
        raise InputError(f"{name} is outside the 32-bit range, {LOWEST} to {HIGHEST}")
    return int(value)


def _signature(example: Example) -> str:
    *inputs, output = (
        "list" if isinstance(value, tuple) else "integer"
        for value in (*example.inputs, example.output)
    )
    return f"({', '.join(inputs)}) -> {output}"
