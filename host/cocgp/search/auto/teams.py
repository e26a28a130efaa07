"""A team is the lanes that share a task. It turns the task into what their device can run."""

from typing import NamedTuple

import numpy as np

from cocgp.cgp.genome import Grid, Program
from cocgp.devices import Device, Loss, Rules, Target
from cocgp.fitting import views
from cocgp.fitting.sweep import Floats
from cocgp.fitting.tape import COLUMN, OP, VALUE, Row
from cocgp.search.auto import grafts
from cocgp.search.auto.space import Space
from cocgp.search.auto.tasks import TASK_ROWS, Task
from cocgp.search.predictors import Indices
from cocgp.tune import T

COLUMNS, OFFSPRING, MUTATIONS = T("cols", 16), T("lam", 12), T("mut", 8)
MAX_INPUTS = T("inputs", 10)
MAX_ACTIVE = T("maxactive", 10)


class Assignment(NamedTuple):
    task: Task
    grid: Grid
    inputs: list[list[Row]]  # how to write each of the grid's inputs on a tape
    rows: int


class Team:
    def __init__(self, space: Space, device: Device, lanes: list[int], functions: tuple[str, ...]):
        self.lanes, self._space, self._device, self._functions = lanes, space, device, functions
        self.pool = int(min(space.size, TASK_ROWS, device.limits.pool_rows))
        # Without the projected loss, a device is taken to sit behind a slow link.
        self.projects = Loss.PROJECTED in device.limits.losses
        columns = space.sample.columns[:, : self.pool]
        self._means, self._spreads = columns.mean(axis=1), columns.std(axis=1)
        self._grids: dict[int, Grid] = {}
        self._inputs: list[list[Row]] = []

    def forget_inputs(self) -> None:
        self._inputs = []

    def assign(self, task: Task, subset: Indices, rng: np.random.Generator) -> Assignment:
        settings, device = self._space.data.settings, self._device
        columns = None
        # On average, new inputs cost a slow link half a column for each task.
        if self.projects or rng.random() * len(self._inputs) < 0.5:
            self._inputs, columns = self._choose_inputs(task, rng)
        grid = self._grid(len(self._inputs))
        offspring, mutations = settings.offspring or OFFSPRING, settings.mutations or MUTATIONS
        if self.projects:
            cost = T("nodecost", 0.5) * 2 ** round(
                np.log2(max(task.front.gain, 2e-3) / 30 * rng.uniform(0.2, 2))
            )
            rules = Rules(grid, offspring, mutations, Loss.PROJECTED, 0, cost, MAX_ACTIVE)
            target = Target(task.basis[-1], task.weight, task.basis[:-1])
        else:
            cost = len(subset) * T("chipcost", 0.002)
            rules = Rules(grid, offspring, mutations, Loss.ABSOLUTE, 0, cost, MAX_ACTIVE)
            target = Target(self._plain_target(task, rng))
        device.set_rules(rules, self.lanes)
        if columns is not None:
            device.load_inputs(columns, self.lanes)
        device.load_target(target, self.lanes)
        device.push_subset(subset, self.lanes)
        constants = self._constants(grid, rng)
        for lane in self.lanes:
            device.set_parent(Program(self.random_genes(grid, rng), constants), [lane])
        return Assignment(task, grid, self._inputs, len(subset))

    def random_genes(self, grid: Grid, rng: np.random.Generator) -> np.ndarray:
        """A parent with an early output, which is then small enough for its offspring to count."""
        genes = grid.random_genes(rng)
        genes[-1] = grid.terminals + min(grid.nodes, MAX_ACTIVE) - 1
        return genes

    def idle_parts(self, grid: Grid, program: Program) -> list[Program]:
        """The genome's first nodes, each as a program. Active or not, they are small, and a device
        that can't scale them may have passed over a good one."""
        outputs = range(grid.terminals, grid.terminals + min(grid.nodes, T("idle", 10)))
        return [program._replace(genes=np.append(program.genes[:-1], node)) for node in outputs]

    def _grid(self, inputs: int) -> Grid:
        if inputs not in self._grids:
            settings = self._space.data.settings
            constants = (
                T("consts", 2)
                if self.projects
                else min(self._device.limits.constants, T("chipconsts", 3))
            )
            shape = settings.columns or COLUMNS, settings.rows, settings.levels_back
            self._grids[inputs] = Grid(inputs, constants, *shape, self._functions)
        return self._grids[inputs]

    def _constants(self, grid: Grid, rng: np.random.Generator) -> tuple[float, ...]:
        low, high = (-1.0, 2.0) if self.projects else (-3.0, 1.0)
        sizes = np.exp(rng.uniform(low, high, grid.constants - 1))
        return (1.0, *sizes.tolist())

    def _choose_inputs(
        self, task: Task, rng: np.random.Generator
    ) -> tuple[list[list[Row]], Floats]:
        """Scaled columns, favouring those that the base reads, and a few of its own subformulas."""
        space, tape = self._space, task.base.tape
        chosen, most = space.varying, min(MAX_INPUTS, self._device.limits.inputs)
        if len(chosen) > most:
            order = rng.random(len(space.atoms))
            order[tape[tape[:, OP] == COLUMN, VALUE].astype(int)] *= most / len(chosen)
            chosen = chosen[np.argsort(order[chosen])[:most]]
        if rng.random() < (T("centred", 0.2) if self.projects else T("chipcentred", 0.3)):
            shifts, units = self._means[chosen], self._spreads[chosen] + 1e-300
        else:
            shifts, units = np.zeros(len(chosen)), np.array([space.scales[c].unit for c in chosen])
        inputs = list(map(grafts.affine, chosen.tolist(), shifts.tolist(), units.tolist()))
        columns = (space.sample.columns[chosen, : self.pool] - shifts[:, None]) / units[:, None]
        if self.projects and len(tape) > 4:
            starts, _ = views.outline(tape)
            roots = rng.integers(2, len(tape), T("derived", 2))
            values = views.values(tape, space.sample.columns, self.pool + -self.pool % 64, roots)[
                :, : self.pool
            ]
            sizes = np.abs(values).max(axis=1)
            for root, value, size in zip(roots.tolist(), values, sizes.tolist(), strict=True):
                if root - starts[root] > 1 and 0 < size < np.inf:
                    unit = 1.0 if 1 <= size <= 10 else size / 3
                    inputs.append(grafts.divided(tape[starts[root] : root + 1].tolist(), unit))
                    columns = np.vstack([columns, value / unit])
        columns.flags.writeable = False
        return inputs, columns

    def _plain_target(self, task: Task, rng: np.random.Generator) -> Floats:
        """What the part itself should be, for a device that can neither weigh nor scale it. A law's
        parts tend to have their natural size, and a correction's could have any."""
        weight, residual = task.weight[: self.pool], task.basis[-1, : self.pool]
        natural, format = task.natural[: self.pool], self._device.limits.format
        assert format
        if (
            rng.random() < T("natural", 0.5)
            and 0.1 < np.abs(natural).max() < format.highest / format.one
        ):
            return natural
        wanted = np.nan_to_num(residual * weight / (weight**2 + 0.1 * np.mean(weight**2)))
        wanted -= np.median(wanted)
        return (
            np.clip(wanted / (wanted.std() or 1), -7, 7) * rng.choice([-1, 1]) * rng.uniform(0.4, 2)
        )
