"""The `auto` search: islands until one finds a solution, then more to shorten it.

Islands are numbered, and their outcomes taken in that order, so workers can't change the result.
"""

import itertools
from collections import deque
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from cocgp import interruption, parallel
from cocgp.grape.evidence import weigh
from cocgp.grape.examples import Problem
from cocgp.grape.genotype.lines import Lines
from cocgp.grape.interpreter.program import Program
from cocgp.grape.problems import factorial
from cocgp.grape.result import Progress, Result, Watcher
from cocgp.grape.search.island import Island, Outcome
from cocgp.grape.search.polish import polish
from cocgp.grape.search.shared import Shared
from cocgp.grape.settings import AUTO_SECONDS, UNLIMITED, GrapeSettings
from cocgp.numerics.clock import Clock
from cocgp.parallel import Pool
from cocgp.selection.predictors import Predictors, Trainers

# In units of work, each about a microsecond
SHORTEST_RUN = 40_000
LONGEST_RUN = 16 * SHORTEST_RUN
SHRINKING = 50_000  # times the size squared: the least to spend on failing to find a shorter one

FEW_EXAMPLES = 40  # with fewer, a long program may fit by chance, so shrinking gets more work
ISLANDS_AHEAD = 12  # for each worker, since their lengths differ sixteenfold


def luby(number: int) -> int:
    """1, 1, 2, 1, 1, 2, 4, …: restart lengths within a log factor of the best for any problem."""
    half = 1 << number.bit_length() - 1
    return half if number == 2 * half - 1 else luby(number - half + 1)


class _Started(NamedTuple):
    future: Future[Outcome]
    number: int
    evaluations: int  # that it may spend


class _Search:
    def __init__(
        self, problem: Problem, settings: GrapeSettings, watch: Watcher, pool: Pool
    ) -> None:
        self.shared, self.watch, self.pool = Shared(problem, settings), watch, pool
        self.ahead = 1 + ISLANDS_AHEAD * parallel.spare_cores(settings.jobs)
        self.left = settings.evaluations or UNLIMITED
        self.evaluations = self.work = 0
        self.solved_at: int | None = None
        # An island that doesn't breed compiles the strategy, and gives a program to fall back on.
        with Clock(None).running():
            warm_up()
            self.best = Island(self.shared, (0,)).run(0, 0)._replace(checked=0)
        self.clock = Clock(settings.time or (None if settings.evaluations else AUTO_SECONDS))
        self.shared.expired = self.clock.expired
        pool.share(self.shared)

    def improve(self, work: int) -> bool:
        """Runs islands until one solves the problem with a shorter program than any before."""
        rival = self.best.lines if self.best.checked else None
        size, last_work = _solution_size(self.best), self.work + work

        def start(number: int) -> _Started:
            future = self.pool.submit(_explore, self.shared, (size, number), rival, self.left)
            return _Started(future, number, self.left)

        numbers, queue = itertools.count(1), deque[_Started]()
        while _solution_size(self.best) == size and self.work < last_work and self.left > 0:
            if self.clock.expired():
                break
            queue.extend(start(next(numbers)) for _ in range(self.ahead - len(queue)))
            future, number, allowed = queue.popleft()
            if self.left < min(allowed, future.result().evaluations):
                queue.appendleft(start(number))  # it began before the budget was known
            else:
                self._take(future.result())
            self.watch(Progress(self.evaluations, 1 - self.best.error))
        for future, _, _ in queue:
            if not future.cancel() and self.clock.expired():
                self._take(future.result())
        return _solution_size(self.best) < size

    def _take(self, outcome: Outcome) -> None:
        self.evaluations += outcome.evaluations
        self.left -= outcome.evaluations
        self.work += outcome.work
        self.best = min(self.best, outcome, key=lambda it: (_solution_size(it), it.error, it.size))
        if outcome.checked:
            self.solved_at = self.solved_at or self.evaluations


def _explore(shared: Shared, key: tuple[int, int], rival: Lines | None, budget: int) -> Outcome:
    return Island(shared, key, rival).run(min(luby(key[1]) * SHORTEST_RUN, LONGEST_RUN), budget)


def warm_up() -> None:
    """Loads or compiles the kernels before the search needs them."""
    Island(Shared(factorial(), GrapeSettings()), (0,)).run(0, 0)
    Predictors(np.zeros((2, 1), np.int64), 0).evolve(Trainers(1, 1), 0)


def _solution_size(outcome: Outcome) -> int:
    return outcome.size if outcome.checked else UNLIMITED


def search_islands(problem: Problem, settings: GrapeSettings, watch: Watcher) -> Result:
    examples = problem.examples + problem.checks
    scarcity = max(FEW_EXAMPLES / len(examples), 1)
    pool = parallel.executor(settings.jobs, warm_up=warm_up)
    search = _Search(problem, settings, watch, pool)
    with pool, interruption.deferred():
        work = UNLIMITED
        while search.improve(work) and search.best.size > 1:
            work = max(int(SHRINKING * search.best.size**2 * scarcity), search.solved_at or 0)
        best, shared = search.best, search.shared
        graph, shared.expired = best.graph, interruption.requested.is_set
        if best.checked:
            graph = polish(best.lines, shared.roles, shared.passes)
    return Result(
        Program.of(graph, shared.roles.data),
        solved_at=search.solved_at,
        fitness=1 - best.error,
        checked=best.checked,
        passed_checks=best.checked > 0,
        evaluations=search.evaluations,
        search_seconds=search.clock.seconds,
        interrupted=interruption.requested.is_set(),
        evidence=weigh(examples, search.solved_at) if search.solved_at else None,
    )
