"""How far examples support a program that fits them all.

A long search can fit a few arbitrary outputs by luck. So the information that the outputs hold is
weighed against what a search of that length could fit.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from cocgp.grape.examples import Example, Value

LUCK = 1.0  # bits that a search can fit, for each doubling of the programs that it tries
MARGIN_BITS = 7.0  # odds of about a hundred to one
BITS_IN_AGREEING = 3.0  # for each example, if the simplest of rules gives every output


class Evidence(NamedTuple):
    examples: int
    bits: float  # that their outputs hold
    needed_bits: float  # to rule out luck

    @property
    def is_enough(self) -> bool:
        return self.bits >= self.needed_bits


def weigh(examples: Sequence[Example], evaluations: int) -> Evidence:
    """The evidence for a program that passes these examples, and was found after that search."""
    bits = min(filter(None, _descriptions(examples)), default=BITS_IN_AGREEING * len(examples))
    return Evidence(len(examples), bits, LUCK * math.log2(max(evaluations, 1)) + MARGIN_BITS)


def _descriptions(examples: Sequence[Example]) -> list[float]:
    """The bits that the outputs take, under each way of guessing them without a program."""
    outputs = [_items(example.output) for example in examples]
    found = [_bits([item for output in outputs for item in output])]
    offered = [{item for value in inputs for item in _items(value)} for inputs, _ in examples]
    if isinstance(examples[0].output, tuple):
        # To pick from the inputs' items takes at least a bit for each.
        if all(set(output) <= items for output, items in zip(outputs, offered, strict=True)):
            found.append(sum(map(len, offered)))
        return found
    for place, value in enumerate(examples[0].inputs):
        if isinstance(value, int):
            found.append(_bits([output - inputs[place] for inputs, output in examples]))  # type: ignore[operator]
    others = {
        output[0] for output, items in zip(outputs, offered, strict=True) if output[0] not in items
    }
    if len(others) < 2:
        found.append(sum(math.log2(len(items | others) or 1) for items in offered))
    return found


def _bits(numbers: list[int]) -> float:
    """To name the gaps between the distinct numbers, and then the order in which they come."""
    counts = Counter(numbers)
    orders = math.lgamma(len(numbers) + 1) - sum(math.lgamma(n + 1) for n in counts.values())
    return orders / math.log(2) + sum(math.log2(b - a) for a, b in pairwise(sorted(counts)))


def _items(value: Value) -> tuple[int, ...]:
    return value if isinstance(value, tuple) else (value,)
