"""The `paper` and `standard` presets: Šikulová and Sekanina's CGP, with and without predictors."""

import math
from collections import deque
from typing import Any

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.cgp.genome import Grid, Program
from cocgp.devices import Device, Epoch, Loss, Report, Rules, Target
from cocgp.devices.island import Evaluator, Island
from cocgp.errors import InputError
from cocgp.formula.expression import Expression, number
from cocgp.formula.symbolic import size as printed_size
from cocgp.model import Formula, Scale
from cocgp.numerics.clock import Clock
from cocgp.operators import CORE_FUNCTIONS, checked_functions
from cocgp.search.data import Data
from cocgp.search.method import Method, draw_seed
from cocgp.search.spelling import spell
from cocgp.selection.niches import crowds
from cocgp.selection.pareto import undominated
from cocgp.selection.predictors import PAPER_ROWS, Predictors, Trainers

# Table 1 of the paper
COLUMNS, OFFSPRING, MUTATIONS, EPOCH = 32, 12, 8, 100

# On a core, reports cross the link in the time of about 80 generations a lane, and a reply to
# them in 3 ms or so, or 800 generations.
CORE_EPOCH_PER_LANE, LEAST_CORE_EPOCH, CORE_LAG = 100, 500, 2
# A lane's generations take equally long until its offspring evaluate more nodes than this each.
# Past that it ends an epoch early, so that the other lanes needn't wait for it.
CORE_NODES_PER_OFFSPRING = 8
EPOCH_WORK = 20_000_000  # keeps an epoch on a long table short enough to interrupt
SECONDS_PER_FORMULA, SECONDS_PER_NODE_ROW = 2e-3, 1e-8  # to write and score the front
FLOAT_RANGE = 2.0**15  # columns are scaled as they would be for the default core
WORST_ERROR = 1e12  # stands for an overflow among a trainer's results


class Published(Method):
    def __init__(self, data: Data, device: Device, clock: Clock) -> None:
        super().__init__(data, device, clock)
        settings, limits = self.settings, device.limits
        if data.weights is not None:
            raise InputError("weights need the auto preset")
        self._subsets = settings.subset or ("coevolved" if settings.preset == "paper" else "all")
        self._bound = limits.format.highest / limits.format.one if limits.format else math.inf
        self.scales = [_scale(*ends, min(self._bound, FLOAT_RANGE)) for ends in data.ranges]
        self._units = [scale.unit for scale in self.scales]
        self._columns = np.ascontiguousarray((data.X / self._units[:-1]).T)
        self._values = data.y / self._units[-1]
        self._level = float(np.median(self._values))
        self._columns.flags.writeable = self._values.flags.writeable = False

        rows = len(data.y)
        self._all = np.arange(rows)
        self._size = rows if self._subsets == "all" else settings.predictor_rows or PAPER_ROWS
        self._rules = self._make_rules()
        self._grid, self.offspring = self._rules.grid, self._rules.offspring
        self._pooled = rows <= limits.pool_rows
        if self._size > min(limits.pool_rows, limits.subset_rows):
            raise InputError(
                f"this device scores at most {limits.subset_rows} rows at once, not {self._size}; "
                "the paper and auto presets take tables of any length"
            )
        island = Island(limits.format, self._rules, self._columns, Target(self._values), self._all)
        device.set_rules(self._rules)
        self._exact = Evaluator(island)
        if self._pooled:
            device.load_inputs(self._columns)
            device.load_target(Target(self._values))
        if self._subsets == "all":
            device.push_subset(self._all)

        self._parents = [self._random_program() for _ in range(device.lanes)]
        self._scores = [math.inf] * device.lanes
        self._trainers = Trainers(settings.trainers, rows if self._subsets == "coevolved" else 0)
        self._trainer_programs = [self._random_program() for _ in range(settings.trainers)]
        genes = self._size if self._subsets == "coevolved" else 0
        population = self.rng.integers(rows, size=(settings.predictors, genes))
        self._predictors = Predictors(population, settings.predictor_mutation)
        self._generations = 0
        self._best: dict[int, tuple[float, Program]] = {}  # by the count of active nodes
        self._solution: Program | None = None
        self._spelled: dict[bytes, Formula | None] = {}
        self._judged: deque[object] = deque(maxlen=4 * device.lanes)
        self._load_state()

    @property
    def lag(self) -> int:
        if self.settings.lag is not None:
            return self.settings.lag
        return CORE_LAG if self.device.limits.format else 0

    def plan(self) -> Epoch:
        if self._subsets != "all":
            self._push(self._next_subset())
        generations, work = self.settings.epoch or EPOCH, EPOCH_WORK
        if self.device.limits.format and not self.settings.epoch:
            generations = max(CORE_EPOCH_PER_LANE * self.device.lanes, LEAST_CORE_EPOCH)
            work = min(work, generations * self.offspring * CORE_NODES_PER_OFFSPRING * self._size)
        return Epoch(draw_seed(self.rng), generations, work)

    def start(self, epoch: Epoch) -> None:
        self.device.start_epoch(epoch)

    def finish(self) -> list[tuple[Report, int]]:
        if not (reports := self.device.finish_in_time(self.clock.expired)):
            unchanged = zip(self._parents, self._scores, strict=True)
            return [(Report(*lane, 0, 0, 0), self._size) for lane in unchanged]
        for lane, report in enumerate(reports):
            self._parents[lane] = report.program
            changed, self._scores[lane] = report.score != self._scores[lane], report.score
            trains = self._subsets == "coevolved" and changed
            residuals = self._add_trainer(report.program, random=False) if trains else None
            self._judge(report.program, residuals)
        self._generations += max(report.generations for report in reports)
        if self._subsets == "coevolved":
            random_trainers = self.settings.trainers - self.settings.trainers // 2
            due = self._generations * random_trainers // self.settings.trainer_period
            for _ in range(min(due - self._trainers.added[True], random_trainers)):
                self._add_trainer(self._random_program(), random=True)
        self.predicted_error = min(self._scores) / self._size * self._error_unit
        return [(report, self._size) for report in reports]

    def formulas(self, final: bool) -> tuple[list[Formula], int]:
        programs = [program for _, program in self._best.values()]
        self._spelled = {program.genes.tobytes(): self._formula(program) for program in programs}
        level = float(np.median(self.data.y))
        constant = self.data.formula(number(level), number(level / self._units[-1]))
        solution = self._solution and self._formula(self._solution)
        found = [formula for formula in (constant, *self._spelled.values()) if formula]
        if solution:
            found = [solution] + [formula for formula in found if formula.error > solution.error]
        front = undominated(
            (formula for formula in found if formula.size <= (self.settings.max_size or math.inf)),
            lambda formula: (printed_size(formula.expression), formula.error),
        )
        return front, len(front) - 1

    def state(self) -> dict[str, Any]:
        return {
            "parents": [program.genes.tolist() for program in self._parents],
            "scores": [repr(score) for score in self._scores],
            "trainers": [program.genes.tolist() for program in self._trainer_programs],
            "added": list(self._trainers.added),
            "predictors": self._predictors.population.tolist(),
            "generations": self._generations,
            "best": [program.genes.tolist() for _, program in self._best.values()],
        }

    def restore(self, state: dict[str, Any]) -> None:
        def programs(key: str, count: int) -> list[Program]:
            found = [Program(np.array(genes, np.int16)) for genes in state[key]]
            if len(found) != count:
                raise ValueError(f"it has {len(found)} {key}, not {count}")
            for program in found:
                self._grid.check(program)
            return found

        self._parents = programs("parents", self.device.lanes)
        self._scores = [float(state["scores"][lane]) for lane in range(self.device.lanes)]
        self._trainer_programs = programs("trainers", self.settings.trainers)
        self._trainers.added = [int(state["added"][half]) for half in range(2)]
        self._predictors.population[:] = np.array(state["predictors"], np.int64) % len(self._all)
        self._generations = int(state["generations"])
        self._best, self._solution, self.solved = {}, None, False
        self._judged.clear()
        self._load_state()
        for program in programs("best", len(state["best"])):
            self._judge(program)

    @property
    def _error_unit(self) -> float:
        return 1.0 if self.data.loss.name == "hits" else self._units[-1]

    def _make_rules(self) -> Rules:
        settings, hits = self.settings, self.data.loss.name == "hits"
        grid = Grid(
            len(self._columns),
            columns=settings.columns or COLUMNS,
            rows=settings.rows,
            levels_back=settings.levels_back,
            functions=checked_functions(settings.functions or CORE_FUNCTIONS),
        )
        return Rules(
            grid,
            settings.offspring or OFFSPRING,
            settings.mutations or MUTATIONS,
            Loss.HITS if hits else Loss.ABSOLUTE,
            (settings.tolerance or 0) / self._units[-1],
            max_active=settings.max_size and min(settings.max_size, grid.nodes),
            goal=math.floor(self._size * (1 - settings.hit_share) + 1e-9) if hits else None,
        )

    def _load_state(self) -> None:
        for lane, program in enumerate(self._parents):
            self.device.set_parent(program, [lane])
        if self._subsets == "coevolved":
            for slot, program in enumerate(self._trainer_programs):
                self._trainers.put(slot, self._results(self._residuals(program)))

    def _random_program(self) -> Program:
        return Program(self._grid.random_genes(self.rng))

    def _next_subset(self) -> Indices:
        if self._subsets == "random":
            return self.rng.integers(len(self._all), size=self._size)
        return self._predictors.evolve(self._trainers, draw_seed(self.rng))

    def _push(self, rows: Indices) -> None:
        self.predictor_rows = rows
        if self.device.limits.format:
            # A core drops an offspring once its errors pass the best score, and the rows that stand
            # out show that soonest. Its sums are exact, so their order changes no result.
            rows = rows[np.argsort(-np.abs(self._values[rows] - self._level))]
        if not self._pooled:
            self.device.load_inputs(self._columns[:, rows])
            self.device.load_target(Target(self._values[rows]))
        self.device.push_subset(rows if self._pooled else np.arange(len(rows)))

    def _residuals(self, program: Program) -> Floats:
        return self._exact.outputs(program) - self._values

    def _results(self, residuals: Floats) -> Floats:
        if self.data.loss.name == "hits":
            return np.where(np.abs(residuals) < self._rules.tolerance, 0.0, 1.0)
        return np.fmin(np.abs(residuals), WORST_ERROR)

    def _add_trainer(self, program: Program, random: bool) -> Floats:
        """Gives the program's residuals."""
        residuals = self._residuals(program)
        self._trainer_programs[self._trainers.add(self._results(residuals), random)] = program
        return residuals

    def _judge(self, program: Program, residuals: Floats | None = None) -> None:
        """Scores a parent on all rows, and checks it as a solution if it looks like one."""
        active = self._grid.active(program.genes)
        if (phenotype := (active, program.genes[-1])) in self._judged:
            return
        self._judged.append(phenotype)
        residuals = self._residuals(program) if residuals is None else residuals
        if not math.isfinite(residuals.sum()):
            return
        error, size = self._results(residuals).sum() / len(residuals), len(active)
        if size not in self._best or not crowds(size, self._best[size][0], size, error):
            self._best[size] = error, program
            self.best_error = min(self.best_error, error * self._error_unit)
            work = len(residuals) * sum(nodes + 2 for nodes in self._best)
            seconds = SECONDS_PER_FORMULA * len(self._best) + SECONDS_PER_NODE_ROW * work
            self.clock.reserve = min(seconds, self.clock.limit / 2)
        if not self.solved and self._solves(program, residuals):
            self._solution, self.solved = program, True

    def _solves(self, program: Program, residuals: Floats) -> bool:
        if not self.settings.tolerance:
            exact = np.abs(residuals).max() <= 1e-4 * np.ptp(self._values)
            formula = self._formula(program) if exact else None
            passed = formula is not None and formula.r2 > 1 - 1e-12
        elif self.data.within_tolerance(residuals * self._units[-1]):
            formula = self._formula(program)
            passed = formula is not None and self.data.accepts(formula.expression)
        else:
            return False
        limit = self.settings.max_size
        return passed and formula is not None and (not limit or formula.size <= limit)

    def _formula(self, program: Program) -> Formula | None:
        if (key := program.genes.tobytes()) in self._spelled:
            return self._spelled[key]
        spelled: tuple[Expression, Expression] | None
        spelled = spell(self._grid, program, self._columns, self._units, self._bound)
        return self.data.formula(*spelled) if spelled else None


def _scale(low: float, high: float, bound: float) -> Scale:
    """The paper doesn't scale, so only a column that the arithmetic can't hold well is."""
    largest = max(-low, high)
    if largest == 0 or 1 / math.sqrt(bound) <= largest < bound:
        return Scale(low, high)
    return Scale(low, high, unit=10.0 ** math.floor(math.log10(largest / min(1, bound / 10))))
