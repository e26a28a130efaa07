"""A task's examples, laid out for the `auto` search."""

from threading import Event

import numpy as np
from numpy.typing import NDArray

from cocgp.grape.examples import Example, Task
from cocgp.grape.fitness import Cases, first_wrong
from cocgp.grape.nodes import Graph
from cocgp.grape.program import CHECK_STEPS
from cocgp.grape.settings import GrapeSettings
from cocgp.grape.vocabulary import assign_roles

Rows = NDArray[np.int64]

MAX_STEPS = 100_000  # for one example, during the search
SAMPLE = 100  # examples that rank programs which aren't solutions
CHECK_BATCH = 16


class Workshop:
    """What a task's islands share: its examples as cases, smallest first."""

    def __init__(self, task: Task, settings: GrapeSettings) -> None:
        examples = task.examples + task.checks
        lengths, counts = np.array([_extent(example) for example in examples]).T
        order = np.argsort(lengths + np.log1p(counts), kind="stable")
        self.settings, self.lengths, self.counts = settings, lengths[order], counts[order]
        self.roles = assign_roles(task.examples)
        self.set_aside = order >= len(task.examples)
        limits = [CHECK_STEPS] * len(examples)
        self.cases = Cases.of(examples, self.roles.data, limits).take(order)
        spread = np.unique(np.linspace(0, len(order) - 1, SAMPLE).astype(np.int64))
        self.sample = self.limited(spread, MAX_STEPS, nested=True)

    def limited(self, rows: Rows, largest_count: int | Rows, nested: bool) -> Cases:
        """Cases with step limits that suit one loop over each example, or a loop within a loop."""
        lengths, counts = self.lengths[rows], np.minimum(self.counts[rows], largest_count)
        limits = 250 + 8 * (lengths + counts) + nested * 6 * (lengths + np.minimum(counts, 30)) ** 2
        return self.cases.take(rows)._replace(limits=np.minimum(limits, MAX_STEPS))

    def passes(self, graph: Graph, stop: Event) -> bool:
        return self.first_wrong(graph, np.arange(len(self.lengths)), stop) is None

    def first_wrong(self, graph: Graph, rows: Rows, stop: Event) -> int | None:
        """The first of these examples that a program fails, or that `stop` leaves untried."""
        for start in range(0, len(rows), CHECK_BATCH):
            batch = rows[start : start + CHECK_BATCH]
            if (wrong := first_wrong(graph, self.cases.take(batch))) is not None:
                return int(batch[wrong])
            if stop.is_set() and start + CHECK_BATCH < len(rows):
                return int(rows[start + CHECK_BATCH])
        return None


def _extent(example: Example) -> tuple[int, int]:
    """How long its lists are, and how large its integer inputs."""
    given = sum(len(value) for value in example.inputs if isinstance(value, tuple))
    count = max(abs(value) if isinstance(value, int) else 0 for value in example.inputs)
    return max(given, np.size(example.output) - 1), count
