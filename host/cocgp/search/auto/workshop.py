"""One task from start to end. It depends on its order alone, so any process may carry it out."""

from typing import NamedTuple

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.devices import Report
from cocgp.fitting.tape import COLUMN, FIXED, Tape
from cocgp.search.auto import grafts
from cocgp.search.auto.breeder import Breeder
from cocgp.search.auto.front import Entry, Sieve
from cocgp.search.auto.space import Space
from cocgp.search.auto.tasks import Parts, Task
from cocgp.search.auto.teams import Team

BARE_COLUMNS = 16
VARY, BEND = 0.4, 0.4  # how often a task starts from a varied base, and tries bending it


class Order(NamedTuple):
    seed: int
    base: Entry
    gain: float  # what islands have lately gained on the base's front
    merits: list[dict[int, float]]  # by size, on each front that findings would join
    subset: Indices
    donors: list[Tape]  # whose parts compete with the island's
    tinker: Entry | None  # to refit with more freedom, unless the graft gives a newer entry
    random_trainer: bool


class Findings(NamedTuple):
    reports: list[Report]
    entries: list[Entry]
    gain: float | None = None  # of the island's program
    trainer: Floats | None = None  # that program's results
    random_trainer: Floats | None = None


class Workshop:
    """Loads a team's lanes for an order. After their epoch, `finish` grafts what they found."""

    def __init__(self, space: Space, team: Team, order: Order) -> None:
        self._space, self._team, self._order = space, team, order
        self._breeder, self._sieve = Breeder(space), Sieve(order.merits)
        self._rng = rng = np.random.default_rng(order.seed)
        base = order.base
        if base.form.terms and rng.random() < VARY:
            base = self._breeder.varied(base, self._sieve, rng)
        site = grafts.choose_site(base.tape, space.vocabulary.roots, rng)
        self._assignment = team.assign(Task.of(space, base, site, order.gain), order.subset, rng)

    def finish(self, reports: list[Report]) -> Findings:
        order, team, assignment, rng = self._order, self._team, self._assignment, self._rng
        breeder, sieve, programs = self._breeder, self._sieve, [r.program for r in reports]
        evolved, random = assignment.tapes(programs), []
        if order.random_trainer:
            genes = team.random_genes(assignment.grid, rng)
            random = assignment.tapes([programs[0]._replace(genes=genes)])
        columns = rng.permutation(self._space.varying)[:BARE_COLUMNS].tolist()
        bare = np.array([(COLUMN, column, FIXED) for column in columns], float)
        others = [*team.spare_parts(assignment, programs[0]), bare, *order.donors]
        parts = Parts(self._space, assignment.task, [*evolved, *random, *others])
        gain, trainer = parts.of_donor(0) if evolved else (None, None)
        random_trainer = parts.of_donor(len(evolved))[1] if random else None

        breeder.graft(assignment.task, *parts.best(rng), sieve, rng)
        if rng.random() < BEND:
            breeder.bend(assignment.task.base, order.gain, sieve, rng)
        if order.tinker:
            base = sieve.kept[-1] if sieve.kept else order.tinker
            breeder.develop(breeder.tinkered(base.tape, rng), base, order.gain, sieve, rng)
        return Findings(reports, sieve.kept, gain, trainer, random_trainer)
