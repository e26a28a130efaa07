"""`auto`'s epochs: hand out tasks, keep what comes back, and see whether to stop."""

import math
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from itertools import pairwise
from typing import Any

from cocgp.devices import Device, Epoch, Report
from cocgp.fitting.tape import OP, POWER, Tape
from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression
from cocgp.formula.familiar import with_widths
from cocgp.formula.printed import to_form
from cocgp.model import Formula
from cocgp.numerics.clock import Clock
from cocgp.parallel import Pool
from cocgp.search.auto.archive import Archive
from cocgp.search.auto.choose import Chooser
from cocgp.search.auto.evolve import Islands
from cocgp.search.auto.finish import Finisher
from cocgp.search.auto.front import Entry, Front
from cocgp.search.auto.graft import Proposal
from cocgp.search.auto.propose.factors import powers
from cocgp.search.auto.propose.ratios import rational
from cocgp.search.auto.propose.variations import linear
from cocgp.search.auto.refine import Refiner
from cocgp.search.auto.sample import UNUSABLE, Space
from cocgp.search.auto.score import Judge
from cocgp.search.auto.subsets import Subsets
from cocgp.search.auto.task import Findings, Shared, Task, carry_out
from cocgp.search.auto.tuning import Tuning
from cocgp.search.data import Data
from cocgp.search.method import Method, draw_seed

PLAINEST_CALL = 8  # nodes; past that, an identity may write a function more shortly
IDENTITY_STEPS = 12  # that the search then spends looking for one
SLIGHT_MISS = 0.05  # of the target's spread
NEAR_NODES = 6  # past the chosen formula, within which another judge may well prefer a longer one
ROWS_PER_EFFORT = 1500  # a step on this many more rows takes about as long again


class Auto(Method):
    """An epoch is one task, in which each island has a turn or several."""

    def __init__(
        self, data: Data, device: Device, clock: Clock, pool: Pool, islands: int, tuning: Tuning
    ) -> None:
        """The `islands` take turns on the device's lanes, if those are fewer."""
        super().__init__(data, device, clock)
        self.format = self.format if self.settings.format else None
        self._tuning, self._pool = tuning, pool
        self._look_at(space := self._new_space())
        self._archive = Archive(judge := self._judge)
        self._runs = max(islands // device.lanes, 1)  # of the device, in a turn of every island
        self._shares = self._runs * self._islands.stride  # steps in such a turn
        self.scales, self.offspring, self.stops_midway = space.scales, self._islands.offspring, True
        self._in_flight: deque[tuple[Future[Findings], Front, Task]] = deque()
        self._steps = self._standing = 0  # in all, and when the best entry was last shortened
        self._tried: dict[int, Entry] = {}  # against the goal, by size
        self._donors: list[Tape] = []
        self._reviewed: Entry | None = None
        self._solution: Entry | None = None
        self.exhausted = space.distinct < 2 or not data.spread
        if not self.exhausted:
            refiner = Refiner(judge, [self._archive.main], self.rng)
            for start in (powers, linear, rational):
                with suppress(*UNUSABLE):
                    for proposal in start(space, self.rng):
                        refiner.develop(proposal, judge.constant)
        self._review()

    def _new_space(self) -> Space:
        return Space(self.data, self._tuning, self.format)

    def _look_at(self, space: Space) -> None:
        self._space, self._judge = space, Judge(space)
        self._chooser, self._islands = Chooser(self._judge), Islands(space, self.device)
        self._finisher = Finisher(self.data, self._judge, self.clock)
        self._shared = Shared(self._judge, self.device, self.clock)
        self._pool.share(self._shared)

    @property
    def lag(self) -> int:
        if self.settings.lag is not None:
            return self.settings.lag
        tuning = self._tuning
        lag = min(int(self._effort // tuning.steps_per_lag), tuning.lag)
        return lag if self._effort >= tuning.solo_steps else 0

    @property
    def _effort(self) -> float:
        """The steps so far, counted as those on a short table that would take as long."""
        return self._steps * (1 + self._space.size / ROWS_PER_EFFORT)

    def begin_round(self, number: int) -> None:
        super().begin_round(number)
        self._subsets = Subsets(self.settings, self._islands.pool, self._islands.most_rows)

    def plan(self) -> Epoch:
        tuning = self._tuning
        turns = min(
            1 + self._steps // tuning.steps_per_turn, tuning.most_turns * 4 // self._shares or 1
        )
        return Epoch(draw_seed(self.rng), self.settings.epoch or turns * tuning.generations)

    def start(self, epoch: Epoch) -> None:
        archive, turns = self._archive, max(epoch.generations // self._tuning.generations, 1)
        steps, busy = turns * self._shares, [front for _, front, _ in self._in_flight]
        front = archive.next_front(busy, steps, self.rng)
        subset = self._subsets.next(front.gain, self.rng)
        self.predictor_rows = self._space.rows[subset]
        fronts = [each.copy() for each in dict.fromkeys([front, archive.main])]
        task = Task(epoch.seed, steps, epoch.generations // turns, fronts, subset, self._donors)
        self._in_flight.append((self._pool.submit(carry_out, self._shared, task), front, task))
        self._steps += steps

    def finish(self) -> list[tuple[Report, int]]:
        future, front, task = self._in_flight.popleft()
        findings = future.result()
        for gain in findings.gains:
            front.note_gain(gain)
        for results, random in findings.trainers:
            self._subsets.train(results, random)
        self._archive.add(findings.entries, front)
        self._review()
        islands = [
            turns
            for run in range(self._runs)
            for turns in zip(*findings.reports[run :: self._runs], strict=True)
        ]
        return [(_summed(turns), len(task.subset)) for turns in islands]

    def formulas(self, final: bool) -> tuple[list[Formula], int]:
        main = self._archive.main
        entries = [*main.niches.values()] if final else []
        front, chosen = self._finisher.front(entries, self._chosen(final))
        if final and self.settings.cost == "area":
            from cocgp.search.auto.cheapest import cheapest

            front += filter(
                None, map(self._finisher.formula, cheapest(self._archive.fronts, self._space))
            )
        return front, chosen

    def _chosen(self, final: bool) -> Entry:
        return self._solution or self._chooser.chosen(self._archive.main)

    def suggest(self, expression: Expression) -> None:
        """Offers a formula to build on, as it is and refitted, and to take parts from."""
        judge, main = self._judge, self._archive.main
        with suppress(*UNUSABLE):
            form = to_form(expression, self._space.columns)
            if not self.exhausted and (entry := judge.entry(form)):
                self._archive.begin_from(entry)
                self._donors = [entry.tape]
                Refiner(judge, [main], self.rng).develop(Proposal(entry.tape.copy()), entry)
                self._review()

    def findings(self, most: int) -> list[tuple[Expression, float, list[float]]]:
        """The chosen formula, and then the others that gain most on their neighbours; each
        with the nats of its form, and the numbers in it that were not fitted."""
        space, chosen = self._space, self._chosen(final=False)
        near = [e for e in self._archive.main.undominated if e.size <= chosen.size + NEAR_NODES]
        steps = sorted(pairwise(near), key=lambda pair: pair[1].merit - pair[0].merit)
        found = []
        for entry in [chosen, *(entry for _, entry in steps if entry is not chosen)][:most]:
            with suppress(*UNUSABLE):
                form = space.form(entry.tape)
                nats = self._tuning.prior.nats(form, len(space.varying), roughness=0)
                printed = with_widths(space.known(form))
                found.append((printed, nats, space.given(printed)))
        return found

    def outliers(self, formula: Formula) -> tuple[int, ...]:
        data, rows = self.data, self._finisher.outliers(formula)
        if len(rows) and self._chooser.is_smooth(self._chosen(True)):
            # With no noise in sight, a slight miss is the formula's fault and not the row's.
            misses = abs(data.y[rows] - evaluate(formula.expression, data.X[rows]))
            rows = rows[misses > SLIGHT_MISS * data.spread]
        return tuple(data.rows_given(rows).tolist())

    def state(self) -> dict[str, Any]:
        return {"steps": self._steps, "standing": self._standing, **self._archive.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self._archive.restore(state)
        self._review()
        # Format version 1 counted epochs, each a step for every island.
        self._steps = int(state["steps"] if "steps" in state else state["epochs"] * self._shares)
        self._standing = int(state.get("standing", self._steps))
        self._review()

    def _review(self) -> None:
        """Checks on every row whether the search may stop."""
        main = self._archive.main
        best = main.best()
        if best is not self._reviewed:
            if not (self._reviewed and self._reviewed.exact and self._reviewed.size <= best.size):
                self._standing = self._steps
            self._reviewed, chosen = best, self._chooser.chosen(main)
            self.best_error = math.exp(chosen.cost / 2)
            self.clock.reserve = self._finisher.seconds([*main.niches.values()], chosen)
        if self.settings.goal[0]:
            self._check_goal()
        lasted = self._steps - self._standing >= self._patience(best)
        if not self.solved and best.exact and lasted and self._ends_it(best):
            self.exhausted, self._solution = True, best
            self.solved = not self.settings.goal[0]

    def _ends_it(self, exact: Entry) -> bool:
        return self._chooser.chosen(self._archive.main).exact and self._is_exact(exact)

    def _check_goal(self) -> None:
        niches = sorted(self._archive.main.niches.items())
        for entry in (entry for _, entry in niches if self._may_be_enough(entry)):
            formula = self._finisher.formula(entry)
            if formula and self.data.accepts(formula.expression):
                self.solved, self._solution = True, entry
                return

    def _patience(self, entry: Entry) -> float:
        """A long fit may be an approximation, or a law that is yet to be written shortly."""
        has_function = entry.size > PLAINEST_CALL and (entry.tape[:, OP] > POWER).any()
        excess = max(entry.size - self._tuning.evident_size, 0)
        return excess**2 / 2 + IDENTITY_STEPS * bool(has_function)

    def _is_exact(self, entry: Entry) -> bool:
        return self._finisher.is_exact(entry)

    def _may_be_enough(self, entry: Entry) -> bool:
        is_new, self._tried[entry.size] = self._tried.get(entry.size) is not entry, entry
        return is_new and self._judge.nears_the_goal(entry)


def _summed(turns: tuple[Report, ...]) -> Report:
    counts = (sum(column) for column in zip(*(report[2:] for report in turns), strict=True))
    return Report(*turns[-1][:2], *counts)
