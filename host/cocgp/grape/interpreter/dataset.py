"""GRAPE's data set: which registers and lists a program has, and what they start as."""

from typing import Literal, NamedTuple

from cocgp.grape.examples import Example, Value


class Source(NamedTuple):
    """A register's first value: a number, or something about the input that `value` counts to."""

    kind: Literal["number", "input", "length", "last index", "first item"]
    value: int

    def read(self, inputs: tuple[Value, ...]) -> int:
        if self.kind == "number":
            return self.value
        given = inputs[self.value]
        if not isinstance(given, tuple):
            return given
        if self.kind == "first item":
            return given[0] if given else 0
        return len(given) - (self.kind == "last index")


class DataSet(NamedTuple):
    """The lists are the inputs that are lists, in order, and then one that starts empty."""

    is_list: tuple[bool, ...]  # for each input
    registers: tuple[Source, ...]

    @property
    def list_inputs(self) -> list[int]:
        return [place for place, is_list in enumerate(self.is_list) if is_list]


def kinds(example: Example) -> tuple[bool, ...]:
    return tuple(isinstance(value, tuple) for value in example.inputs)


def input_sources(example: Example) -> list[Source]:
    """Each integer input, and each list's length."""
    return [Source("length" if kind else "input", at) for at, kind in enumerate(kinds(example))]
