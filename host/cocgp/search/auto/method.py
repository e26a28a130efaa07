"""`auto`'s epochs: hand out tasks, graft what comes back, and see whether to stop."""

import math
from collections import deque
from typing import Any

import numpy as np

from cocgp.cgp.genome import Program
from cocgp.devices import Device, Epoch, Loss, Report
from cocgp.fitting import views
from cocgp.fitting.tape import COLUMN, FIXED, Tape
from cocgp.functions import checked_functions
from cocgp.model import Formula
from cocgp.search.auto import grafts
from cocgp.search.auto.archive import Archive
from cocgp.search.auto.breeder import Breeder
from cocgp.search.auto.finishing import Finisher
from cocgp.search.auto.front import Entry
from cocgp.search.auto.space import Space
from cocgp.search.auto.subsets import Subsets
from cocgp.search.auto.tasks import Parts, Task
from cocgp.search.auto.teams import Assignment, CoreTeam, ProjectingTeam, Team
from cocgp.search.clock import Clock
from cocgp.search.data import Data
from cocgp.search.method import Method

BARE_COLUMNS = 16
RANDOM_TRAINER_EPOCHS = 4
# How often a task starts from a varied base, tries another front's parts, and ends by tinkering
VARY, CROSS, TINKER = 0.4, 0.3, 0.2


class Auto(Method):
    def __init__(self, data: Data, device: Device, clock: Clock) -> None:
        super().__init__(data, device, clock)
        settings, limits = self.settings, device.limits
        searched = checked_functions(settings.functions or limits.functions)
        written = searched if settings.functions else (*searched, "pow")
        self._space = space = Space(data, written, limits.format)
        self._archive, self._breeder = Archive(space), Breeder(space)
        self._finisher = Finisher(space, clock)
        kind: type[Team] = ProjectingTeam if Loss.PROJECTED in limits.losses else CoreTeam
        count = min(device.lanes, kind.MOST)
        self._teams = [
            kind(space, device, list(range(first, device.lanes, count)), searched)
            for first in range(count)
        ]
        self.scales, self.offspring = space.scales, self._teams[0].offspring
        self.lag = kind.LAG if settings.lag is None else settings.lag
        self._in_flight: deque[list[Assignment]] = deque()
        self._epochs = 0
        self._reviewed: Entry | None = None
        self._solution: Entry | None = None
        self.exhausted = space.distinct < 2
        if not self.exhausted and data.spread:
            for tape in self._breeder.seeds(self.rng):
                self._breeder.develop(tape, space.constant, 1.0, [self._archive.main], self.rng)
        self._review()

    def begin_round(self, number: int) -> None:
        super().begin_round(number)
        self._subsets = Subsets(self.settings, self._teams[0])
        for team in self._teams:
            team.forget_inputs()

    def plan(self) -> tuple[Epoch, list[int]]:
        self._epochs += 1
        assignments = [self._assign(team) for team in self._teams]
        self._in_flight.append(assignments)
        rows = [assignments[lane % len(assignments)].rows for lane in range(self.device.lanes)]
        generations, work = self._teams[0].effort(self._epochs)
        return Epoch(self.draw_seed(), self.settings.epoch or generations, work), rows

    def absorb(self, reports: list[Report]) -> float:
        for team, assignment in zip(self._teams, self._in_flight.popleft(), strict=True):
            if not (self.solved or self.clock.expired()):
                self._harvest(team, assignment, [reports[lane].program for lane in team.lanes])
                self._review()
        return math.nan

    def formulas(self, final: bool) -> tuple[list[Formula], int]:
        entries = self._archive.main.undominated() if final else []
        return self._finisher.front(entries, self._solution or self._archive.chosen())

    def state(self) -> dict[str, Any]:
        return {"epochs": self._epochs, **self._archive.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self._epochs = int(state["epochs"])
        self._archive.restore(state)
        self._review()

    def _assign(self, team: Team) -> Assignment:
        rng, archive = self.rng, self._archive
        front = archive.next_front(rng)
        base = archive.base(front, rng)
        if base.form.terms and rng.random() < VARY:
            base = self._breeder.varied(base, archive.with_main(front), rng)
        site = grafts.choose_site(base.tape, self._space.vocabulary.roots, rng)
        subset = self._subsets.next(front.gain, rng)
        self.predictor_rows = self._space.rows[subset]
        return team.assign(Task.of(self._space, front, base, site), subset, rng)

    def _harvest(self, team: Team, assignment: Assignment, programs: list[Program]) -> None:
        rng, archive, breeder, task = self.rng, self._archive, self._breeder, assignment.task
        front, fronts = task.front, archive.with_main(task.front)
        evolved, random = assignment.tapes(programs), []
        if self._epochs % RANDOM_TRAINER_EPOCHS == 0:
            genes = team.random_genes(assignment.grid, rng)
            random = assignment.tapes([programs[0]._replace(genes=genes)])
        others = [*team.spare_parts(assignment, programs[0]), *self._host_donors(task)]
        parts = Parts(self._space, task, [*evolved, *random, *others])
        if evolved:
            gain, results = parts.of_donor(0)
            front.note_gain(gain)
            self._subsets.train(results, random=False)
        if random:
            self._subsets.train(parts.of_donor(len(evolved))[1], random=True)

        before = archive.standing(front)
        breeder.graft(task, *parts.best(rng), fronts, rng)
        if rng.random() < TINKER:
            base = archive.base(front, rng)
            breeder.develop(breeder.tinkered(base.tape, rng), base, front.gain, fronts, rng)
        archive.note_headway(front, before)

    def _host_donors(self, task: Task) -> list[Tape]:
        columns = self.rng.permutation(self._space.varying)[:BARE_COLUMNS].tolist()
        donors = [np.array([(COLUMN, column, FIXED) for column in columns], float)]
        if self.rng.random() < CROSS:
            donors.append(self._archive.base(self._archive.other_than(task.front), self.rng).tape)
        return donors

    def _review(self) -> None:
        """When the best entry has changed, checks on every row whether the search may stop."""
        space, main = self._space, self._archive.main
        if (best := main.best(0.0)) is self._reviewed:
            return
        self._reviewed, chosen = best, self._archive.chosen()
        self.best_error = math.exp(chosen.cost / 2)
        self.clock.reserve = self._finisher.seconds(main.undominated(), chosen)
        if space.is_exact(best):
            best = self._breeder.simplest(best, [main], self.rng)
        elif self._has_the_hits(best):
            best = next(filter(self._has_the_hits, main.undominated()), best)
        else:
            return
        if formula := self._finisher.formula(best):
            self.exhausted = formula.error <= 2 * space.exact_error
            tolerance = self.settings.tolerance
            self.solved = self.data.accepts(formula.expression) if tolerance else self.exhausted
            self._solution = best if self.solved or self.exhausted else None

    def _has_the_hits(self, entry: Entry) -> bool:
        if not self.settings.tolerance:
            return False
        sample, root = self._space.sample, np.array([len(entry.tape) - 1])
        outputs = views.values(entry.tape, sample.columns, len(sample.y), root)[0]
        return self.data.within_tolerance((outputs - sample.y)[: sample.size])
