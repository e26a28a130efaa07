"""The paper's three problems, each with larger inputs to check a program on."""

import math
from collections.abc import Iterable

import numpy as np

from cocgp.grape.examples import HIGHEST, Example, Problem


def factorial(seed: int = 0) -> Problem:
    examples = tuple(Example((n,), math.factorial(n)) for n in range(13))
    return Problem(examples[:6], examples[6:])


def exponentiation(seed: int = 0) -> Problem:
    examples = tuple(Example((2 + b // 3, b), (2 + b // 3) ** b) for b in range(9))
    powers = (Example((a, b), a**b) for a in range(1, 21) for b in range(31) if a**b <= HIGHEST)
    return Problem(examples, tuple(power for power in powers if power not in examples))


def sorting(seed: int = 0) -> Problem:
    rng = np.random.default_rng(seed)

    def lists(lengths: Iterable[int]) -> tuple[Example, ...]:
        drawn = (rng.integers(256, size=length).tolist() for length in lengths)
        return tuple(Example((tuple(items),), tuple(sorted(items))) for items in drawn)

    return Problem(lists(rng.integers(10, 21, size=30)), lists(4 * list(range(2, 51))))


PROBLEMS = {problem.__name__: problem for problem in (factorial, exponentiation, sorting)}
