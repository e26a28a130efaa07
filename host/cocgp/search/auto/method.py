"""`auto`'s epochs: hand out orders, keep what comes back, and see whether to stop."""

import math
from collections import deque
from typing import Any

import numpy as np

from cocgp.devices import Device, Epoch, Report
from cocgp.fitting import views
from cocgp.model import Formula
from cocgp.numerics.clock import Clock
from cocgp.search.auto.archive import Archive
from cocgp.search.auto.breeder import Breeder
from cocgp.search.auto.crews import Crew, Lockstep, Roving
from cocgp.search.auto.finishing import Finisher
from cocgp.search.auto.front import Entry, Front, Sieve
from cocgp.search.auto.space import Space
from cocgp.search.auto.subsets import Subsets
from cocgp.search.auto.workshop import Findings, Order
from cocgp.search.data import Data
from cocgp.search.method import Method, draw_seed
from cocgp.workers import Workers

RANDOM_TRAINER_EPOCHS = 4
CROSS, TINKER = 0.3, 0.3  # how often a task tries another front's parts, and ends by tinkering


class Auto(Method):
    def __init__(self, data: Data, device: Device, clock: Clock, workers: Workers | None) -> None:
        """With `workers`, each of them stands in for the device."""
        super().__init__(data, device, clock)
        self._space = space = Space(data, device.limits)
        self._archive, self._breeder = Archive(space), Breeder(space)
        self._finisher = Finisher(data, space, clock)
        self._crew: Crew = Roving(space, device, workers) if workers else Lockstep(space, device)
        self.scales, self.offspring = space.scales, self._crew.team.offspring
        self._in_flight: deque[list[tuple[Front, Order]]] = deque()
        self._epochs, self.stops_midway = 0, workers is not None
        self._reviewed: Entry | None = None
        self._solution: Entry | None = None
        self.exhausted = space.distinct < 2
        if not self.exhausted and data.spread:
            sieve = Sieve(self._archive.merits(self._archive.main))
            for tape in self._breeder.seeds(self.rng):
                self._breeder.develop(tape, space.constant, 1.0, sieve, self.rng)
            self._archive.add(sieve.kept, self._archive.main)
        self._review()

    @property
    def lag(self) -> int:
        return self._crew.lag(self._epochs) if self.settings.lag is None else self.settings.lag

    def begin_round(self, number: int) -> None:
        super().begin_round(number)
        self._subsets = Subsets(self.settings, self._crew.team)
        self._crew.begin_round()

    def plan(self) -> Epoch:
        self._epochs += 1
        generations, work = self._crew.team.effort(self._epochs)
        return Epoch(draw_seed(self.rng), self.settings.epoch or generations, work)

    def start(self, epoch: Epoch) -> None:
        lineages = self._crew.lineages(self.lag)
        fronts = [self._archive.next_front(lineages, self.rng) for _ in range(self._crew.size)]
        orders = [self._order(front) for front in fronts]
        self._crew.start(orders, epoch)
        self._in_flight.append(list(zip(fronts, orders, strict=True)))

    def finish(self) -> list[tuple[Report, int]]:
        reports, found = [], self._crew.finish(self._enough)
        for findings, (front, order) in zip(found, self._in_flight.popleft(), strict=False):
            reports += [(report, len(order.subset)) for report in findings.reports]
            self._absorb(findings, front)
        return reports

    def formulas(self, final: bool) -> tuple[list[Formula], int]:
        entries = self._archive.main.undominated if final else []
        return self._finisher.front(entries, self._solution or self._archive.chosen())

    def state(self) -> dict[str, Any]:
        return {"epochs": self._epochs, **self._archive.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self._epochs = int(state["epochs"])
        self._archive.restore(state)
        self._review()

    def _enough(self) -> bool:
        return self.solved or self.clock.expired()

    def _order(self, front: Front) -> Order:
        rng, archive = self.rng, self._archive
        subset = self._subsets.next(front.gain, rng)
        self.predictor_rows = self._space.rows[subset]
        crosses = rng.random() < CROSS
        return Order(
            seed=int(rng.integers(2**63)),
            base=archive.base(front, rng),
            gain=front.gain,
            merits=archive.merits(front),
            subset=subset,
            donors=[archive.base(archive.other_than(front), rng).tape] if crosses else [],
            tinker=archive.base(front, rng) if rng.random() < TINKER else None,
            random_trainer=self._epochs % RANDOM_TRAINER_EPOCHS == 0,
        )

    def _absorb(self, findings: Findings, front: Front) -> None:
        if findings.gain is not None:
            front.note_gain(findings.gain)
        for random, results in enumerate([findings.trainer, findings.random_trainer]):
            if results is not None:
                self._subsets.train(results, bool(random))
        if findings.entries:
            self._archive.add(findings.entries, front)
            self._review()

    def _review(self) -> None:
        """When the best entry has changed, checks on every row whether the search may stop."""
        space, main = self._space, self._archive.main
        if (best := main.best(0.0)) is self._reviewed:
            return
        self._reviewed, chosen = best, self._archive.chosen()
        self.best_error = math.exp(chosen.cost / 2)
        self.clock.reserve = self._finisher.seconds(main.undominated, chosen)
        if space.is_exact(best):
            sieve = Sieve(self._archive.merits(main))
            best = self._breeder.simplest(best, sieve, self.rng)
            self._archive.add(sieve.kept, main)
        elif self._has_the_hits(best):
            best = next(filter(self._has_the_hits, main.undominated), best)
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
