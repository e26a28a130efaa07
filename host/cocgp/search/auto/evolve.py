"""The evolve stage: a device's islands look for the part that best fills a gap."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.cgp.genome import Grid, Program
from cocgp.devices import Device, Epoch, Loss, Report, Rules, Target
from cocgp.errors import InputError
from cocgp.fitting import views
from cocgp.fitting.tape import ABS, ADD, CALLS, EXP, FIXED, LOG, NUMBER, POWER, Row, Tape
from cocgp.numerics.clock import Clock
from cocgp.search.auto import edits
from cocgp.search.auto.edits import MULTIPLY
from cocgp.search.auto.graft import Gap
from cocgp.search.auto.propose.pool import some_columns
from cocgp.search.auto.sample import Space
from cocgp.search.method import draw_seed

COLUMNS, OFFSPRING, MUTATIONS = 16, 12, 8
LOG_CONSTANTS = (-1.0, 2.0)  # the range of the one constant that a program has beside 1
SUBFORMULAS = 2  # of the base, offered as inputs
MAX_TAPE = 200
_POWERS = {"sqrt": 0.5, "square": 2.0}

_kept_grid = lru_cache(Grid)  # a grid works out its tables on first use


class Harvest(NamedTuple):
    gap: Gap
    reports: list[Report]
    parts: list[Tape]  # the islands' programs, the best first
    random: list[Tape]  # one program that was not evolved, to train predictors on


class Islands:
    def __init__(self, space: Space, device: Device) -> None:
        self._space, self._device, self._settings = space, device, space.settings
        self.offspring = self._settings.offspring or OFFSPRING
        self.pool = min(space.size, space.tuning.most_rows)
        # A core's run spans `stride` of the host's steps, in which its rows cross the link.
        tuning, is_core = space.tuning, device.limits.format is not None
        self.stride = tuning.core_stride if is_core else 1
        self._work = tuning.core_work if is_core else tuning.work
        held = min(device.limits.pool_rows, device.limits.subset_rows)
        self.most_rows = int(min(tuning.core_rows, held)) if is_core else self.pool
        self._functions = tuple(f for f in space.functions if f in device.limits.functions)
        if not self._functions:
            raise InputError(f"this device needs one of {', '.join(device.limits.functions)}")

    def start(
        self, gap: Gap, gain: float, subset: Indices, generations: int, rng: np.random.Generator
    ) -> None:
        """`gain` is what islands have lately gained, which sets the price of a node."""
        device, settings, tuning = self._device, self._settings, self._space.tuning
        written, columns = self._inputs(gap.tape, len(gap.weight), rng)
        shape = settings.columns or COLUMNS, settings.rows, settings.levels_back
        grid = _kept_grid(len(written), 2, *shape, self._functions)
        wanted = max(gain, 2e-3) * rng.uniform(0.003, 0.03)
        node_cost = 2.0 ** round(math.log2(wanted))  # few distinct rules, which devices cache
        mutations = settings.mutations or MUTATIONS
        device.set_rules(
            Rules(grid, self.offspring, mutations, Loss.PROJECTED, 0, node_cost, tuning.most_active)
        )
        # Inputs and target change with each gap, so only the subset's rows are worth sending.
        basis = gap.basis.take(subset, axis=1)
        device.load_inputs(columns.take(subset, axis=1))
        device.load_target(Target(basis[-1], gap.weight[subset], basis[:-1]))
        device.push_subset(np.arange(len(subset)))
        constants = 1.0, math.exp(rng.uniform(*LOG_CONSTANTS))
        device.set_parent(parent := Program(self._random_genes(grid, rng), constants))
        device.start_epoch(Epoch(draw_seed(rng), generations, self._work))
        self._running = gap, grid, written, parent

    def finish(self, clock: Clock | None) -> Harvest:
        gap, grid, written, parent = self._running
        device = self._device
        reports = device.finish_in_time(clock.expired) if clock else device.finish_epoch()
        reports = reports or [Report(parent, math.inf, 0, 0, 0)] * device.lanes

        def tapes(programs: list[Program]) -> list[Tape]:
            rows = (_rows(grid, program, written) for program in programs)
            return [np.array(each, float) for each in rows if len(each) <= MAX_TAPE]

        ranked = [report.program for report in sorted(reports, key=lambda report: report.score)]
        return Harvest(gap, reports, tapes(ranked), tapes([parent]))

    def _random_genes(self, grid: Grid, rng: np.random.Generator) -> np.ndarray:
        """A parent with an early output, which is then small enough for its offspring to count."""
        genes = grid.random_genes(rng)
        genes[-1] = grid.terminals + min(grid.nodes, self._space.tuning.most_active) - 1
        return genes

    def _inputs(
        self, tape: Tape, rows: int, rng: np.random.Generator
    ) -> tuple[list[list[Row]], Floats]:
        """Scaled columns and subformulas of the base: how to write each, and its values."""
        space, room = self._space, self._device.limits.inputs
        chosen = some_columns(space, tape, min(space.tuning.columns, room), rng)
        columns = space.sample.columns[chosen, : self.pool]
        shifts, units = np.zeros(len(chosen)), space.units[chosen]
        if rng.random() < space.chances.centred:
            shifts, spreads = columns.mean(axis=1), columns.std(axis=1)
            units = np.where(spreads > 0, spreads, units)
        written = list(map(edits.affine, chosen.tolist(), shifts.tolist(), units.tolist()))
        columns = (columns - shifts[:, None]) / units[:, None]
        starts, _ = views.outline(tape)
        roots = rng.integers(len(tape), size=min(SUBFORMULAS, room - len(chosen)))
        roots = roots[roots - starts[roots] > 1]
        values = views.values(tape, space.sample.columns, rows, roots)
        for root, value in zip(roots.tolist(), values[:, : self.pool], strict=True):
            if 0 < (size := float(np.abs(value).max())) < math.inf:
                unit = 1.0 if 1 <= size <= 10 else size / 3
                written.append(edits.divided(tape[starts[root] : root + 1].tolist(), unit))
                columns = np.vstack([columns, value / unit])
        return written, columns


def _rows(grid: Grid, program: Program, inputs: list[list[Row]]) -> list[Row]:
    """A program's active graph as tape rows, given those of each input."""
    constants: list[list[Row]] = [[(NUMBER, value, FIXED)] for value in program.constants]
    written = dict(enumerate([*inputs, *constants]))
    for source, (name, sources) in grid.active(program.genes).items():
        a, b = written[sources[0]], written[sources[-1]]
        if name in ("add", "sub"):
            rows = [*a, *b, (ADD, 1 if name == "add" else -1, FIXED)]
        elif name == "mul":
            rows = [*a, (POWER, 2, FIXED)] if a is b else [*a, *b, MULTIPLY]
        elif name == "div":
            rows = [*a, *b, (POWER, -1, FIXED), MULTIPLY]
        elif name == "pow":
            rows = [*a, (LOG, 0, FIXED), *b, MULTIPLY, (EXP, 0, FIXED)]
        elif name == "log":
            rows = [*a, (ABS, 0, FIXED), (LOG, 0, FIXED)]
        elif name in _POWERS:
            rows = [*a, (POWER, _POWERS[name], FIXED)]
        else:
            rows = [*a, (CALLS[name], 0, FIXED)]
        written[source] = rows
    return written[int(program.genes[-1])]
