"""CGP genomes, and the grid that says which values each gene may take."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cocgp.errors import InputError
from cocgp.operators import CORE_FUNCTIONS, OPERATORS


class Program(NamedTuple):
    """A genome and the constants that it may read.

    With n nodes, `genes` holds n functions (indices into `Grid.functions`), n first sources, n
    second sources and the output's source. Sources count the inputs, then the constants, then the
    nodes, column by column.
    """

    genes: NDArray[np.int16]
    constants: tuple[float, ...] = ()


@dataclass(frozen=True)
class Grid:
    """The shape of a program. `levels_back=None` lets a node read any earlier column."""

    inputs: int
    constants: int = 0
    columns: int = 32
    rows: int = 1
    levels_back: int | None = None
    functions: tuple[str, ...] = CORE_FUNCTIONS

    @property
    def nodes(self) -> int:
        return self.columns * self.rows

    @property
    def terminals(self) -> int:
        return self.inputs + self.constants

    @cached_property
    def opcodes(self) -> NDArray[np.int16]:
        return np.array([OPERATORS[name].opcode for name in self.functions], np.int16)

    @cached_property
    def arities(self) -> NDArray[np.int16]:
        return np.array([OPERATORS[name].arity for name in self.functions], np.int16)

    @cached_property
    def skips(self) -> NDArray[np.int16]:
        """For each gene, how many nodes lie too far back for it to read."""
        column = np.arange(self.nodes) // self.rows
        too_far = np.maximum(column - (self.levels_back or self.columns), 0) * self.rows
        return np.r_[np.zeros(self.nodes), too_far, too_far, 0].astype(np.int16)

    @cached_property
    def choices(self) -> NDArray[np.int16]:
        """For each gene, how many values it may take. A draw r below that gives the value r, plus
        the gene's skip if r is past the terminals."""
        before = self.terminals + np.arange(self.nodes) // self.rows * self.rows
        functions = np.full(self.nodes, len(self.functions))
        limits = np.r_[functions, before, before, self.terminals + self.nodes]
        return (limits - self.skips).astype(np.int16)

    def random_genes(self, rng: np.random.Generator) -> NDArray[np.int16]:
        draws = (rng.random(len(self.choices)) * self.choices).astype(np.int16)
        return draws + self.skips * (draws >= self.terminals)

    def check(self, program: Program) -> None:
        """Refuses a program that doesn't belong on this grid; kernels index with its genes."""
        genes = program.genes
        if (
            genes.shape != self.choices.shape
            or len(program.constants) != self.constants
            or ((genes < 0) | (genes >= self.choices + self.skips)).any()
        ):
            raise InputError("the program's genes or constants don't fit the lane's grid")

    def active(self, genes: NDArray[np.int16]) -> dict[int, tuple[str, list[int]]]:
        """The function and sources of each active node, by its own source number, in order."""
        values, nodes, terminals = genes.tolist(), self.nodes, self.terminals
        found: dict[int, tuple[str, list[int]]] = {}
        needed = [values[-1]]
        for source in needed:
            if source >= terminals and source not in found:
                name, *operands = values[source - terminals : -1 : nodes]
                function = OPERATORS[self.functions[name]]
                found[source] = function.name, operands[: function.arity]
                needed += operands[: function.arity]
        return dict(sorted(found.items()))
