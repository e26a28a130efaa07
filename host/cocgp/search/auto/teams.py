"""A team is the lanes that share a task. It turns the task into what their device can run."""

import math
from abc import ABC, abstractmethod
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.cgp.genome import Grid, Program
from cocgp.devices import Device, Loss, Rules, Target
from cocgp.fitting import views
from cocgp.fitting.tape import COLUMN, OP, VALUE, Row, Tape
from cocgp.search.auto import grafts
from cocgp.search.auto.space import Space
from cocgp.search.auto.tasks import TASK_ROWS, Task

COLUMNS, MUTATIONS = 16, 8
MAX_INPUTS = 10
MAX_ACTIVE = 10
MAX_TAPE = 200
CENTRED = 0.25  # how often inputs are standardised, which suits tables more than laws

Inputs = tuple[list[list[Row]], Floats]  # how to write each on a tape, and its values

_kept_grid = lru_cache(Grid)  # a grid works out its tables on first use


class Assignment(NamedTuple):
    task: Task
    grid: Grid
    inputs: list[list[Row]]

    def tapes(self, programs: list[Program]) -> list[Tape]:
        written = (grafts.program_rows(self.grid, program, self.inputs) for program in programs)
        return [np.array(rows, float) for rows in written if len(rows) <= MAX_TAPE]


class Team(ABC):
    MOST: ClassVar[int]  # teams on one device
    LAG: ClassVar[int]
    OFFSPRING: ClassVar[int]
    LEAST_ROWS: ClassVar[int]
    ROW_STEP: ClassVar[int]  # subsets of a multiple of this leave no clock idle
    CONSTANTS: ClassVar[int]  # beside 1
    LOG_CONSTANTS: ClassVar[tuple[float, float]]

    def __init__(self, space: Space, device: Device, lanes: list[int]) -> None:
        self.lanes, self._space, self._device = lanes, space, device
        self._settings = space.settings
        self.offspring = self._settings.offspring or self.OFFSPRING
        self.pool = int(min(space.size, TASK_ROWS, device.limits.pool_rows))
        self._inputs: list[list[Row]] = []

    @abstractmethod
    def effort(self, epoch: int) -> tuple[int, int]:
        """An epoch's generations and work. Early ones are short, to answer easy tables quickly."""

    @abstractmethod
    def _new_inputs(self, task: Task, rng: np.random.Generator) -> Inputs | None: ...

    @abstractmethod
    def _goal(self, task: Task, rows: int, rng: np.random.Generator) -> tuple[Loss, float, Target]:
        """The loss, the cost of a node, and the target."""

    def spare_parts(self, assignment: Assignment, program: Program) -> list[Tape]:
        return []

    def forget_inputs(self) -> None:
        self._inputs = []

    def assign(self, task: Task, subset: Indices, rng: np.random.Generator) -> Assignment:
        device, inputs = self._device, self._new_inputs(task, rng)
        self._inputs = inputs[0] if inputs else self._inputs
        grid = self._grid(len(self._inputs))
        loss, node_cost, target = self._goal(task, len(subset), rng)
        mutations = self._settings.mutations or MUTATIONS
        rules = Rules(grid, self.offspring, mutations, loss, 0, node_cost, MAX_ACTIVE)
        device.set_rules(rules, self.lanes)
        if inputs:
            device.load_inputs(inputs[1], self.lanes)
        device.load_target(target, self.lanes)
        device.push_subset(subset, self.lanes)
        constants = (1.0, *np.exp(rng.uniform(*self.LOG_CONSTANTS, self.CONSTANTS)).tolist())
        for lane in self.lanes:
            device.set_parent(Program(self.random_genes(grid, rng), constants), [lane])
        return Assignment(task, grid, self._inputs)

    def random_genes(self, grid: Grid, rng: np.random.Generator) -> np.ndarray:
        """A parent with an early output, which is then small enough for its offspring to count."""
        genes = grid.random_genes(rng)
        genes[-1] = grid.terminals + min(grid.nodes, MAX_ACTIVE) - 1
        return genes

    def _grid(self, inputs: int) -> Grid:
        settings = self._settings
        shape = settings.columns or COLUMNS, settings.rows, settings.levels_back
        return _kept_grid(inputs, 1 + self.CONSTANTS, *shape, self._space.functions)

    def _columns(self, task: Task, rng: np.random.Generator) -> Inputs:
        """Scaled columns; if too many, a sample that favours those that the base reads."""
        space, tape = self._space, task.base.tape
        chosen, most = space.varying, min(MAX_INPUTS, self._device.limits.inputs)
        if len(chosen) > most:
            order = rng.random(len(space.atoms))
            order[tape[tape[:, OP] == COLUMN, VALUE].astype(int)] *= most / len(chosen)
            chosen = chosen[np.argsort(order[chosen])[:most]]
        columns = space.sample.columns[chosen, : self.pool]
        shifts, units = np.zeros(len(chosen)), space.units[chosen]
        if rng.random() < CENTRED:
            shifts, spreads = columns.mean(axis=1), columns.std(axis=1)
            units = np.where(spreads > 0, spreads, units)
        written = list(map(grafts.affine, chosen.tolist(), shifts.tolist(), units.tolist()))
        return written, (columns - shifts[:, None]) / units[:, None]


class ProjectingTeam(Team):
    """Lanes that score a part exactly as the host will, and take new rows at no cost."""

    MOST, LAG, CONSTANTS, LOG_CONSTANTS = 32, 1, 1, (-1.0, 2.0)
    OFFSPRING, LEAST_ROWS, ROW_STEP = 12, 64, 1
    GENERATIONS, WORK = 600, 2_000_000
    SUBFORMULAS = 2  # of the base, offered as inputs

    def effort(self, epoch: int) -> tuple[int, int]:
        return min(self.GENERATIONS, 100 + 40 * epoch), self.WORK

    def _new_inputs(self, task: Task, rng: np.random.Generator) -> Inputs:
        (written, columns), tape = self._columns(task, rng), task.base.tape
        starts, _ = views.outline(tape)
        roots = rng.integers(len(tape), size=self.SUBFORMULAS)
        roots = roots[roots - starts[roots] > 1]
        values = views.values(tape, self._space.sample.columns, len(task.weight), roots)
        for root, value in zip(roots.tolist(), values[:, : self.pool], strict=True):
            if 0 < (size := float(np.abs(value).max())) < math.inf:
                unit = 1.0 if 1 <= size <= 10 else size / 3
                written.append(grafts.divided(tape[starts[root] : root + 1].tolist(), unit))
                columns = np.vstack([columns, value / unit])
        return written, columns

    def _goal(self, task: Task, rows: int, rng: np.random.Generator) -> tuple[Loss, float, Target]:
        wanted = max(task.gain, 2e-3) * rng.uniform(0.003, 0.03)
        node_cost = 2.0 ** round(math.log2(wanted))  # few distinct rules, which devices cache
        return Loss.PROJECTED, node_cost, Target(task.basis[-1], task.weight, task.basis[:-1])


class CoreTeam(Team):
    """Lanes that know only absolute error, behind a link that carries a few columns an epoch."""

    MOST, LAG, CONSTANTS, LOG_CONSTANTS = 4, 2, 2, (-3.0, 1.0)
    OFFSPRING, LEAST_ROWS, ROW_STEP = 24, 128, 32
    WORK = 4_000_000
    # A lane on one-node programs spends its clocks between evaluations, and would hold up the rest.
    LEAST_GENERATION_WORK = 1300
    NODE_COST = 0.002  # for each row

    def effort(self, epoch: int) -> tuple[int, int]:
        work = min(self.WORK, 40_000 * epoch)
        return work // self.LEAST_GENERATION_WORK, work

    def spare_parts(self, assignment: Assignment, program: Program) -> list[Tape]:
        """The genome's first nodes, active or not: without scaling, a lane may miss a good one."""
        grid = assignment.grid
        outputs = range(grid.terminals, grid.terminals + min(grid.nodes, MAX_ACTIVE))
        genomes = (np.append(program.genes[:-1], output) for output in outputs)
        return assignment.tapes([program._replace(genes=genes) for genes in genomes])

    def _new_inputs(self, task: Task, rng: np.random.Generator) -> Inputs | None:
        # On average, this costs the link half a column for each task.
        return self._columns(task, rng) if rng.random() * len(self._inputs) < 0.5 else None

    def _goal(self, task: Task, rows: int, rng: np.random.Generator) -> tuple[Loss, float, Target]:
        """The target is the part itself. A law's parts tend to come at their natural size, while a
        correction may have any size and either sign."""
        wanted, format = task.natural[: self.pool], self._device.limits.format
        assert format
        if rng.random() < 0.5 or not 0.1 < np.abs(wanted).max() < format.highest / format.one:
            weight, residual = task.weight[: self.pool], task.basis[-1, : self.pool]
            wanted = np.nan_to_num(residual * weight / (weight**2 + 0.1 * np.mean(weight**2)))
            wanted -= np.median(wanted)
            size = rng.uniform(0.4, 2) * (-1) ** (rng.random() < 0.5)
            wanted = size * np.clip(wanted / (wanted.std() or 1), -7, 7)
        return Loss.ABSOLUTE, rows * self.NODE_COST, Target(wanted)
