"""One island in software: what it holds, and its epochs and scores in either arithmetic."""

from collections.abc import Sequence
from functools import lru_cache
from operator import is_not
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cocgp.arrays import Floats, Indices
from cocgp.cgp.correlation import unit_words
from cocgp.cgp.evolve import Plan, Scratch, evolve, lane_seed, run, unbounded
from cocgp.cgp.genome import Program
from cocgp.cgp.rows import TILE, Rows, aligned_zeros, orthonormalise, padded
from cocgp.devices.base import Epoch, Loss, Report, Rules, Target
from cocgp.numerics.fixed import arithmetic
from cocgp_hdl.number import Format


class Island(NamedTuple):
    format: Format | None
    rules: Rules
    columns: Floats
    target: Target
    subset: Indices


class Evaluator:
    """An island's subset laid out for the loop. It serves one thread at a time."""

    def __init__(self, island: Island) -> None:
        self.island, self._format = island, island.format
        self._one = island.format.one if island.format else 1
        self._zero = island.rules.zero(island.format)
        self._plan = _plan(island.rules, island.format)
        self._unbounded = unbounded.py_func(self._plan)
        self._scratch = Scratch.of(self._plan.nodes)
        self._rows = self._lay_out(island)
        self._constants: tuple[float, ...] = ()

    def follow(self, island: Island) -> "Evaluator":
        """An evaluator for this island: the same one, if at most the choice of rows has changed."""
        old, subset = self.island, island.subset
        if any(map(is_not, island[:-1], old[:-1])):
            return Evaluator(island)
        if subset is not old.subset:
            rows, self.island = self._rows, island
            if len(subset) != rows.size or rows.loss == Loss.PROJECTED:
                return Evaluator(island)
            inputs = rows.memory[: rows.inputs * rows.stride].reshape(rows.inputs, -1)
            inputs[:, : rows.size] = _words(island.columns.take(subset, axis=1), self._format)
            rows.target[: rows.size] = _words(island.target.values[subset], self._format)
        return self

    def evolve(self, parent: Program, epoch: Epoch, lane: int) -> Report:
        genes, state = self._load(parent), lane_seed(epoch.seed, lane)
        score, *counts = evolve(
            self._rows, self._plan, genes, self._scratch, state, epoch.generations, epoch.work
        )
        program = Program(genes.view(np.int16), parent.constants)
        return Report(program, score / self._one - self._zero, *counts)

    def score(self, programs: Sequence[Program]) -> list[float]:
        runs = (run(self._rows, self._unbounded, self._load(p), self._scratch) for p in programs)
        return [score / self._one - self._zero for score, _ in runs]

    def outputs(self, program: Program) -> Floats:
        """What a program computes at each row of the subset, under an additive loss."""
        run(self._rows, self._unbounded, self._load(program), self._scratch)
        rows = self._rows
        return rows.memory[rows.inputs * rows.stride :][: rows.size].astype(float) / self._one

    def _load(self, program: Program) -> NDArray[np.uint16]:
        if program.constants != self._constants:
            rows, self._constants = self._rows, program.constants
            tiles = rows.memory[(rows.inputs + 1) * rows.stride :].reshape(-1, TILE)
            tiles[: len(program.constants)] = _words(program.constants, self._format)[:, None]
        return program.genes.astype(np.uint16)

    def _lay_out(self, island: Island) -> Rows:
        format, rules, columns, target, subset = island
        grid, size = rules.grid, len(subset)
        stride, dtype = padded(size, rules.loss), np.int64 if format else np.float32
        basis = target.basis if rules.loss == Loss.PROJECTED and not format else None
        leading = 2 + (0 if basis is None else len(basis))
        tiles = grid.constants + grid.nodes
        block = aligned_zeros((leading + grid.inputs + 1) * stride + tiles * TILE, dtype)
        table = block[: (leading + grid.inputs) * stride].reshape(-1, stride)
        table[leading:, :size] = _words(columns.take(subset, axis=1), format)
        if rules.loss != Loss.PROJECTED:
            table[0, :size], table[1, :size] = _words(target.values[subset], format), self._one
        elif format:
            table[:2, :size] = np.array(unit_words(format, *target[:2], subset))[:, subset]
        else:
            vectors = np.empty((leading - 1, size))
            vectors[:-1] = 0 if basis is None else basis.take(subset, axis=1)
            vectors[-1] = target.values[subset]
            orthonormalise(vectors)
            table[2:leading, :size], table[0, :size] = vectors[:-1], vectors[-1]
            table[1, :size] = 1 if target.weight is None else target.weight[subset]
        return Rows(
            block[leading * stride :],
            grid.inputs,
            size,
            stride,
            table[0],
            table[1],
            block[2 * stride : leading * stride],
            int(rules.loss),
            float(_words(rules.tolerance, format)),
            arithmetic(format) if format else None,
        )


def _words(values: ArrayLike, format: Format | None) -> NDArray[Any]:
    return format.encode(values) if format else np.asarray(values)


@lru_cache(maxsize=256)
def _plan(rules: Rules, format: Format | None) -> Plan:
    grid = rules.grid
    tables = (grid.choices, grid.skips, grid.opcodes, grid.arities)
    choices, skips, opcodes, arities = (table.astype(np.uint16) for table in tables)
    return Plan(
        choices,
        skips,
        opcodes,
        arities,
        grid.terminals,
        grid.nodes,
        rules.offspring,
        rules.mutations,
        grid.nodes if rules.max_active is None else rules.max_active,
        float(_words(rules.node_cost, format)),
        rules.raw_goal(format),
    )
