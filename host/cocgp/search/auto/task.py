"""A task: some steps of the search on one front. It depends on nothing else, so any process may
carry it out. In a step, the islands look for one part while the host makes moves of its own."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.devices import Device, Report
from cocgp.devices.software import Cpu
from cocgp.fitting import views
from cocgp.fitting.sweep import BLOCK
from cocgp.fitting.tape import COLUMN, FIXED, Tape
from cocgp.numerics.clock import Clock
from cocgp.search.auto import edits, propose
from cocgp.search.auto.archive import draw_base
from cocgp.search.auto.evolve import Harvest, Islands
from cocgp.search.auto.front import Entry, Front
from cocgp.search.auto.graft import (
    Outlook,
    Parts,
    Proposal,
    choose_site,
    choose_view,
    gaps,
    grafted,
)
from cocgp.search.auto.propose import variations
from cocgp.search.auto.refine import Refiner
from cocgp.search.auto.sample import UNUSABLE
from cocgp.search.auto.score import Judge

BARE_COLUMNS = 128  # that compete with the islands' parts


class Task(NamedTuple):
    seed: int
    steps: int
    generations: int  # of the islands, in each step
    fronts: list[Front]  # the one to build on, and the main one if that is another
    subset: Indices
    donors: list[Tape]  # formulas that the search was given, whose parts it may graft


class Findings(NamedTuple):
    reports: list[list[Report]]  # of each step
    entries: list[Entry]
    gains: list[float]  # of the islands' programs
    trainers: list[tuple[Floats, bool]]  # a program's results by row, and whether it is random


class Shared:
    """What all of a fit's tasks need. A worker gets a CPU device of its own, and no clock."""

    def __init__(self, judge: Judge, device: Device | None, clock: Clock | None) -> None:
        self.judge, self.device, self.clock = judge, device, clock

    def __reduce__(self) -> tuple[Any, ...]:
        return Shared, (self.judge, None, None)


def carry_out(shared: Shared, task: Task) -> Findings:
    return _Steps(shared, task).run()


class _Steps:
    def __init__(self, shared: Shared, task: Task) -> None:
        self._task, self._clock, self._judge = task, shared.clock, shared.judge
        self._space, self._rng = shared.judge.space, np.random.default_rng(task.seed)
        self._fronts = [front.copy() for front in task.fronts]
        self._front = self._fronts[0]
        self._refiner = Refiner(self._judge, self._fronts, self._rng)
        self._islands = Islands(self._space, shared.device or Cpu())
        self._findings = Findings([], self._refiner.kept, [], [])
        moves = propose.moves(self._space)
        self._moves, self._odds = list(moves), np.cumsum(list(moves.values()), axis=0).T
        self._had_exact, self._checked = self._fronts[-1].best().exact, 0

    def run(self) -> Findings:
        for _ in range(self._task.steps // self._islands.stride):
            base = self._start_islands()
            for _ in range(self._space.tuning.moves * self._islands.stride):
                if not self._is_over():
                    self._move()
            self._graft(self._islands.finish(self._clock), base)
            if self._is_over():
                break
        if not self._had_exact:
            self._shorten()
        return self._findings

    def _shorten(self) -> None:
        """A fit that has just become exact may end the search, so it sheds its idle terms now."""
        size = self._space.max_size + 1
        while (
            best := self._fronts[-1].best()
        ).exact and self._space.tuning.evident_size < best.size < size:
            size = best.size
            self._refiner.develop(Proposal(best.tape.copy()), best)

    def _is_over(self) -> bool:
        """Whether the time is up, or the search may have found what it was after."""
        for entry in self._refiner.kept[self._checked :]:
            if (entry.exact and not self._had_exact) or self._judge.nears_the_goal(entry):
                return True
            self._checked += 1
        return bool(self._clock and self._clock.expired())

    def _base(self, outlook: Outlook, regrow: bool) -> Entry:
        rng, base = self._rng, draw_base(self._judge, self._front, outlook.lawful, self._rng)
        cuts = base.exact or rng.random() < self._space.chances.regrow[outlook.lawful]
        if regrow and cuts and not base.is_constant:
            return self._refiner.refitted(edits.pruned(base.tape, rng), base) or base
        return base

    def _outlook(self) -> Outlook:
        """Even a rough table may be a law that is not yet found, or one under much noise."""
        space, gain, best = self._space, self._front.gain, self._fronts[-1].best()
        odds = max(space.tuning.lawful / max(best.unexplained, 1e-300), gain)
        return Outlook(gain, space.rows_to_show(gain), bool(self._rng.random() < odds))

    def _move(self) -> None:
        rng, chances, outlook = self._rng, self._space.chances, self._outlook()
        odds = self._odds[int(outlook.lawful)]
        move = self._moves[np.searchsorted(odds, rng.random() * odds[-1])]
        if self._front.best().exact and rng.random() < chances.shorten:
            move = variations.rewritten if rng.random() < chances.rewrite else variations.pruned
            base = self._front.best(0.02)
        else:
            base = self._base(
                outlook, regrow=move in (propose.products.added, propose.shapes.added)
            )
        self._develop(move(self._space, base, outlook, rng), base)

    def _develop(self, proposals: Iterator[Proposal], base: Entry) -> None:
        with suppress(*UNUSABLE):
            for proposal in proposals:
                self._refiner.develop(proposal, base)

    def _start_islands(self) -> Entry:
        space, rng, task = self._space, self._rng, self._task
        base = self._base(self._outlook(), regrow=True)
        site, rows = choose_site(base.tape, space.vocabulary.roots, rng), self._islands.pool
        [gap] = gaps(base.tape, [site], choose_view(space, base, rng), -(-rows // BLOCK) * BLOCK)
        self._islands.start(gap, self._front.gain, task.subset, task.generations, rng)
        return base

    def _graft(self, harvest: Harvest, base: Entry) -> None:
        space, rng, findings = self._space, self._rng, self._findings
        findings.reports.append(harvest.reports)
        columns = edits.some(space.varying, BARE_COLUMNS, rng)
        others = [np.array([(COLUMN, column, FIXED) for column in columns], float)]
        others += self._task.donors
        if rng.random() < space.chances.cross:
            others.append(draw_base(self._judge, self._fronts[-1], True, rng).tape)
        random = harvest.random if not findings.trainers else []
        parts = Parts(space, harvest.gap, [*harvest.parts, *random, *others])
        if harvest.parts:
            gain, results = parts.of_donor(0)
            self._front.note_gain(gain)
            findings.gains.append(gain)
            findings.trainers[1:] = [(results, False)]
        if random:
            findings.trainers.insert(0, (parts.of_donor(len(harvest.parts))[1], True))
        part, gain = parts.best(rng)
        with suppress(*UNUSABLE):
            views.use_signs(part, space.sample, real_powers=True)
            part = space.normalised(part)
            part[0] = edits.ZERO
            self._refiner.develop(grafted(harvest.gap, [part], gain), base)
