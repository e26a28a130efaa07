"""`auto`'s epochs: hand out tasks, graft what comes back, and keep the fronts."""

import math
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np

from cocgp.cgp.genome import Program
from cocgp.devices import Device, Epoch, Report
from cocgp.fitting import views
from cocgp.fitting.tape import COLUMN, FIXED
from cocgp.formula import terms
from cocgp.formula.terms import Sum
from cocgp.functions import checked_functions
from cocgp.model import Formula
from cocgp.search.auto import grafts
from cocgp.search.auto.breeder import Breeder
from cocgp.search.auto.finishing import Finisher
from cocgp.search.auto.front import Entry, Front
from cocgp.search.auto.space import UNUSABLE, Space
from cocgp.search.auto.subsets import Subsets
from cocgp.search.auto.tasks import Parts, Task, program_tapes
from cocgp.search.auto.teams import OFFSPRING, Assignment, Team
from cocgp.search.clock import Clock
from cocgp.search.data import Data
from cocgp.search.method import Method
from cocgp.tune import T

LINEAGES = T("lineages", 2)
PATIENCE = T("patience", 12)  # tasks without headway after which a lineage starts again
HEADWAY = 0.2
LINK_TEAMS = 4  # new targets that a board's link can carry in an epoch
LINK_WORK = 4_000_000
BARE_COLUMNS = 16
CLOSE = 2e-6  # of the target's spread: an approximation is not made longer to do better


class Auto(Method):
    def __init__(self, data: Data, device: Device, clock: Clock) -> None:
        super().__init__(data, device, clock)
        settings, limits = self.settings, device.limits
        searched = checked_functions(settings.functions or limits.functions)
        written = searched if settings.functions else (*searched, "pow")
        self.space = space = Space(data, written, limits.format)
        self.scales = space.scales
        self._breeder, self._finisher = Breeder(space), Finisher(space)
        count = min(device.lanes, LINK_TEAMS) if limits.format else device.lanes
        lanes = [list(range(first, device.lanes, count)) for first in range(count)]
        self._teams = [Team(space, device, group, searched) for group in lanes]
        self._behind_link = not self._teams[0].projects
        self.lag = settings.lag if settings.lag is not None else 2 if self._behind_link else 1
        self._in_flight: deque[list[Assignment]] = deque()
        self._tasks = 0
        self._checked: Entry | None = None
        self._constant = self._breeder.constant
        self._main = Front([self._constant])
        self._lineages = [Front([self._constant], 24) for _ in range(LINEAGES)]
        self._chosen = self._constant
        self._close = self._constant.cost + 2 * math.log(CLOSE)
        self.exhausted = not len(space.varying) or space.size < 3
        if not self.exhausted and data.spread:
            for tape in self._breeder.seeds(self.rng):
                self._breeder.develop(tape, self._constant, 1.0, [self._main], self.rng)
        self._review()

    @property
    def offspring(self) -> int:
        return self.settings.offspring or OFFSPRING

    def begin_round(self, number: int) -> None:
        super().begin_round(number)
        self._subsets = Subsets(self.settings, self._teams[0].pool, self.device.limits.subset_rows)
        for team in self._teams:
            team.forget_inputs()

    def plan(self) -> tuple[Epoch, list[int]]:
        assignments = [self._assign(team) for team in self._teams]
        self._in_flight.append(assignments)
        rows = [assignments[lane % len(assignments)].rows for lane in range(self.device.lanes)]
        if self._behind_link:  # short epochs first, for quick answers to easy tables
            generations, work = 8000, min(LINK_WORK, 40_000 * (1 + self._tasks // len(self._teams)))
        else:
            generations, work = min(T("gens", 600), 100 + 10 * self._tasks), T("work", 2_000_000)
        return Epoch(self.draw_seed(), self.settings.epoch or generations, work), rows

    def absorb(self, reports: list[Report]) -> float:
        for team, assignment in zip(self._teams, self._in_flight.popleft(), strict=True):
            if not (self.solved or self.clock.expired()):
                self._harvest(team, assignment, [reports[lane].program for lane in team.lanes])
                self._review()
        return math.nan

    def formulas(self, final: bool) -> tuple[list[Formula], int]:
        entries = self._main.undominated() if final else [self._constant]
        return self._finisher.front(entries, self._chosen)

    def state(self) -> dict[str, Any]:
        fronts = [self._main, *self._lineages]
        return {
            "tasks": self._tasks,
            "shifts": self.space.shifts.tolist(),
            "fronts": [
                {
                    "idle": f.idle,
                    "reach": f.reach,
                    "gain": f.gain,
                    "forms": [e.form for e in f.niches.values()],
                }
                for f in fronts
            ],
        }

    def restore(self, state: dict[str, Any]) -> None:
        space = self.space
        moved = space.shifts - np.array(state["shifts"], float).reshape(space.shifts.shape)
        fronts = []
        for saved in state["fronts"]:
            front = Front([self._constant], max(int(saved["reach"]), self._constant.size))
            front.idle, front.gain = int(saved["idle"]), float(saved["gain"])
            for plain in saved["forms"]:
                form = terms.from_plain(plain, space.atoms)
                with suppress(*UNUSABLE):
                    if moved.any():
                        form = terms.substitute(
                            form, lambda i: Sum(terms.of_atom(space.atoms[i]).terms, moved[i])
                        )
                    if entry := space.entry(form):
                        front.niches[entry.size] = entry
            fronts.append(front)
        self._main, self._lineages, self._tasks = fronts[0], fronts[1:], int(state["tasks"])
        self._review()

    def _fronts(self, front: Front) -> list[Front]:
        return [front] if front is self._main else [front, self._main]

    def _assign(self, team: Team) -> Assignment:
        rng, self._tasks = self.rng, self._tasks + 1
        # Once the table is fitted closely, what is left to find is a shorter formula.
        close = self._chosen.cost < self._close + 1
        share = T("mainclose", 0.15) if close else T("main", 0.5)
        front = self._main if rng.random() < share else self._lineage()
        base = self._base(front)
        if len(base.tape) > 1 and rng.random() < T("shrink", 0.4):
            base = self._breeder.varied(base, self._fronts(front), rng)
        site = grafts.choose_site(base.tape, self.space.vocabulary.roots, rng)
        subset = self._subsets.next(front.gain, rng)
        self.predictor_rows = self.space.rows[subset]
        return team.assign(Task.of(self.space, front, base, site), subset, rng)

    def _lineage(self) -> Front:
        rng = self.rng
        index = grafts.pick(range(len(self._lineages)), rng)
        if self._lineages[index].idle > PATIENCE:
            small = [e for e in self._main.niches.values() if e.size <= T("restartsize", 14)]
            start = small[grafts.pick(range(len(small)), rng)]
            entries = [self._constant, start][: 1 + (rng.random() < T("restartseed", 0.6))]
            self._lineages[index] = Front(entries, int(T("reach", 14) * 3 ** rng.random()))
        self._lineages[index].idle += 1
        return self._lineages[index]

    def _base(self, front: Front) -> Entry:
        rng, breeder = self.rng, self._breeder
        top = front.best(breeder.least_price / 2)
        if rng.random() < T("hull", 0.6):
            return front.best(breeder.price(rng, T("slopes", 3.0) * breeder.slope(top)))
        size = top.size * rng.random() ** T("sizepow", 1.0) + 2
        return min(front.niches.values(), key=lambda entry: abs(entry.size - size))

    def _harvest(self, team: Team, assignment: Assignment, programs: list[Program]) -> None:
        task, grid, inputs, _ = assignment
        rng, breeder, space, front = self.rng, self._breeder, self.space, task.front
        stranger = Program(team.random_genes(grid, rng), programs[0].constants)
        evolved = program_tapes(grid, programs, inputs)
        random = program_tapes(grid, [stranger] if self._tasks % 16 < 4 else [], inputs)
        columns = rng.permutation(space.varying)[:BARE_COLUMNS].tolist()
        donors = [*evolved, *random, np.array([(COLUMN, column, FIXED) for column in columns])]
        if not team.projects:
            donors += program_tapes(grid, team.idle_parts(grid, programs[0]), inputs)
        if rng.random() < T("cross", 0.3):
            donors.append(
                self._base(self._main if front is not self._main else self._lineages[0]).tape
            )
        parts = Parts(space, task, donors)
        if evolved:
            gain, results = parts.of_donor(len(evolved[0]))
            front.gain += 0.2 * (min(gain, 1.0) - front.gain)
            self._subsets.train(results, random=False)
        if random:
            self._subsets.train(parts.of_donor(sum(map(len, evolved + random)))[1], random=True)

        fronts, before = self._fronts(front), front.best(T("headprice", 0.05))
        price = breeder.price(rng, parts.gains.max() * T("partprice", 0.25))
        part, gain = parts.best(price)
        reach = task.base.merit - T("hope", 2.0) * gain - front.merit_at(task.base.size + 3)
        if gain > breeder.least_price and (reach < 0 or task.base.size < T("tiny", 16)):
            with suppress(*UNUSABLE):
                views.use_signs(part, space.sample.columns, len(task.weight), True)
                part = space.normalised(part)
                part[0, 1:] = 0, FIXED
                breeder.develop(
                    grafts.graft(task.base.tape, task.site, part), task.base, gain, fronts, rng
                )
        if rng.random() < T("tinker", 0.2):
            base = self._base(front)
            breeder.develop(breeder.tinkered(base.tape, rng), base, front.gain, fronts, rng)
        if front.best(T("headprice", 0.05)).merit < before.merit - HEADWAY:
            front.idle = 0

    def _review(self) -> None:
        """Chooses from the front, and checks on every row whether the search may stop."""
        space, main = self.space, self._main
        best = main.best(0.0)
        self._chosen = main.best(self._breeder.least_price, self._close)
        self.best_error = math.exp(self._chosen.cost / 2)
        if best is self._checked:
            return
        self._checked = best
        self.clock.reserve = self._finisher.seconds(main.undominated(), self._chosen)
        if space.is_exact(best) or self._hits(best):
            if space.is_exact(best):
                best = self._breeder.simplest(best, [main], self.rng)
            formula = self._finisher.formula(best)
            exact = formula and formula.error <= 2 * space.exact_error
            if formula and (exact or space.data.accepts(formula.expression)):
                self._chosen, self.solved = best, True

    def _hits(self, entry: Entry) -> bool:
        space = self.space
        if not (tolerance := self.settings.tolerance):
            return False
        root = np.array([len(entry.tape) - 1])
        outputs = views.values(entry.tape, space.sample.columns, len(space.sample.y), root)[0]
        return space.data.within_tolerance((outputs - space.sample.y)[: space.size])
