"""A finished program: its active nodes and its data set."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cocgp.grape.examples import Example
from cocgp.grape.interpreter.dataset import DataSet
from cocgp.grape.interpreter.fitness import Cases, first_wrong
from cocgp.grape.interpreter.nodes import FUNCTIONS, NO, OP, START, YES, Graph, Op, gene

CHECK_STEPS = 2_000_000  # for each example; enough for a cubic sort of 50 items


class Program(NamedTuple):
    words: tuple[int, ...]
    data: DataSet

    @classmethod
    def of(cls, graph: Graph, data: DataSet) -> "Program":
        return cls(tuple(graph.tolist()), data)

    @property
    def start(self) -> int:
        return gene(self.words[START], YES)

    def op(self, node: int) -> Op:
        return Op(gene(self.words[node], OP))

    def exits(self, node: int) -> list[int]:
        word = self.words[node]
        return [gene(word, YES), gene(word, NO)][: FUNCTIONS[self.op(node)].exits]

    def reachable(self, node: int) -> list[int]:
        """That node and all that can follow it, nearest first."""
        found = [node]
        for each in found:
            found += [after for after in dict.fromkeys(self.exits(each)) if after not in found]
        return found

    @property
    def size(self) -> int:
        return len(self.reachable(self.start))

    def passes(self, examples: Sequence[Example]) -> bool:
        cases = Cases.of(examples, self.data, [CHECK_STEPS] * len(examples))
        return first_wrong(np.array(self.words), cases) is None
