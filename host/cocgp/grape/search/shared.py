"""A problem's examples, laid out for the `auto` search."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cocgp.grape.examples import Example, Problem
from cocgp.grape.genotype.vocabulary import assign_roles
from cocgp.grape.interpreter.fitness import Cases, first_wrong
from cocgp.grape.interpreter.nodes import Graph
from cocgp.grape.interpreter.program import CHECK_STEPS
from cocgp.grape.settings import GrapeSettings

Rows = NDArray[np.int64]

MAX_STEPS = 100_000  # for one example, during the search
SAMPLE = 100  # examples that rank programs which aren't solutions
CHECK_BATCH = 16


class Shared:
    """What a problem's islands share: its examples as cases, smallest first."""

    def __init__(self, problem: Problem, settings: GrapeSettings) -> None:
        self.expired: Callable[[], bool] = bool  # whether to leave the rest of the work undone
        examples = problem.examples + problem.checks
        lengths, counts = np.array([_extent(example) for example in examples]).T
        order = np.argsort(lengths + np.log1p(counts), kind="stable")
        self.settings, self.lengths, self.counts = settings, lengths[order], counts[order]
        self.roles = assign_roles(problem.examples)
        self.set_aside = order >= len(problem.examples)
        limits = [CHECK_STEPS] * len(examples)
        self.cases = Cases.of(examples, self.roles.data, limits).take(order)
        spread = np.unique(np.linspace(0, len(order) - 1, SAMPLE).astype(np.int64))
        self.sample = self.limited(spread, MAX_STEPS, nested=True)

    def __getstate__(self) -> dict[str, Any]:
        """A worker's islands run to their ends, since the clock is the caller's."""
        return vars(self) | {"expired": bool}

    def limited(self, rows: Rows, largest_count: int | Rows, nested: bool) -> Cases:
        """Cases with step limits that suit one loop over each example, or a loop within a loop."""
        lengths, counts = self.lengths[rows], np.minimum(self.counts[rows], largest_count)
        limits = 250 + 8 * (lengths + counts) + nested * 6 * (lengths + np.minimum(counts, 30)) ** 2
        return self.cases.take(rows)._replace(limits=np.minimum(limits, MAX_STEPS))

    def passes(self, graph: Graph) -> bool:
        return self.first_wrong(graph, np.arange(len(self.lengths))) is None

    def first_wrong(self, graph: Graph, rows: Rows) -> int | None:
        """The first of these examples that a program fails, or that there is no time to try."""
        for start in range(0, len(rows), CHECK_BATCH):
            batch = rows[start : start + CHECK_BATCH]
            if (wrong := first_wrong(graph, self.cases.take(batch))) is not None:
                return int(batch[wrong])
            if self.expired() and start + CHECK_BATCH < len(rows):
                return int(rows[start + CHECK_BATCH])
        return None


def _extent(example: Example) -> tuple[int, int]:
    """How long its lists are, and how large its integer inputs."""
    given = sum(len(value) for value in example.inputs if isinstance(value, tuple))
    count = max(abs(value) if isinstance(value, int) else 0 for value in example.inputs)
    return max(given, np.size(example.output) - 1), count
