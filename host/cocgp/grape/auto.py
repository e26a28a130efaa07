"""The `auto` search: islands on threads until one finds a solution, then more to shorten it.

Islands are numbered, and their outcomes taken in that order, so threads can't change the result.
"""

import itertools
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from threading import Event
from typing import NamedTuple

from cocgp import interruption
from cocgp.grape.examples import Task
from cocgp.grape.island import Island, Outcome
from cocgp.grape.polish import polish
from cocgp.grape.program import Program
from cocgp.grape.result import Progress, Result, Watcher
from cocgp.grape.settings import AUTO_SECONDS, UNLIMITED, GrapeSettings
from cocgp.grape.workshop import Workshop
from cocgp.numerics.clock import Clock

# In units of work, each about a microsecond
SHORTEST_RUN = 40_000
LONGEST_RUN = 16 * SHORTEST_RUN
SHRINKING = 50_000  # times the size squared: the least to spend on failing to find a shorter one

FEW_EXAMPLES = 40  # with fewer, a long program may fit by chance, so shrinking gets more work
POLL_SECONDS = 0.05


def luby(number: int) -> int:
    """1, 1, 2, 1, 1, 2, 4, …: restart lengths within a log factor of the best for any problem."""
    half = 1 << number.bit_length() - 1
    return half if number == 2 * half - 1 else luby(number - half + 1)


class _Started(NamedTuple):
    future: Future[Outcome]
    number: int
    evaluations: int  # that it may spend


class _Search:
    def __init__(self, task: Task, settings: GrapeSettings, watch: Watcher) -> None:
        self.shop, self.jobs, self.watch = Workshop(task, settings), settings.jobs, watch
        self.left = settings.evaluations or UNLIMITED
        self.evaluations = self.work = 0
        self.solved_at: int | None = None
        # An island that doesn't breed compiles the kernels, and gives a program to fall back on.
        with Clock(None).running():
            self.best = Island(self.shop, (0,)).run(0, 0, Event())._replace(checked=0)
        self.clock = Clock(settings.time or (None if settings.evaluations else AUTO_SECONDS))

    def improve(self, work: int) -> bool:
        """Runs islands until one solves the task with a shorter program than any before."""
        rival = self.best.lines if self.best.checked else None
        size, last_work, stop = _solution_size(self.best), self.work + work, Event()

        def explore(number: int, evaluations: int) -> Outcome:
            length = min(luby(number) * SHORTEST_RUN, LONGEST_RUN)
            return Island(self.shop, (size, number), rival).run(length, evaluations, stop)

        def start(number: int) -> _Started:
            return _Started(threads.submit(explore, number, self.left), number, self.left)

        numbers, queue, threads = (
            itertools.count(1),
            deque[_Started](),
            ThreadPoolExecutor(self.jobs),
        )
        cut_short = False
        try:
            while _solution_size(self.best) == size and self.work < last_work and self.left > 0:
                if cut_short := self.clock.expired():
                    break
                while len(queue) <= 12 * (self.jobs - 1):
                    queue.append(start(next(numbers)))
                if wait([queue[0].future], POLL_SECONDS).done:
                    future, number, allowed = queue.popleft()
                    if self.left < min(allowed, future.result().evaluations):
                        queue.appendleft(start(number))  # it began before the budget was known
                    else:
                        self._take(future.result())
                self.watch(Progress(self.evaluations, 1 - self.best.error))
        finally:
            stop.set()
            threads.shutdown(cancel_futures=True)
        for started in queue:
            if cut_short and not started.future.cancelled():
                self._take(started.future.result())
        return _solution_size(self.best) < size

    def _take(self, outcome: Outcome) -> None:
        self.evaluations += outcome.evaluations
        self.left -= outcome.evaluations
        self.work += outcome.work
        self.best = min(self.best, outcome, key=lambda it: (_solution_size(it), it.error, it.size))
        if outcome.checked:
            self.solved_at = self.solved_at or self.evaluations


def _solution_size(outcome: Outcome) -> int:
    return outcome.size if outcome.checked else UNLIMITED


def search_islands(task: Task, settings: GrapeSettings, watch: Watcher) -> Result:
    search = _Search(task, settings, watch)
    scarcity = max(FEW_EXAMPLES / len(task.examples + task.checks), 1)
    interrupt = interruption.requested
    with interruption.deferred():
        work = UNLIMITED
        while search.improve(work) and search.best.size > 1:
            work = max(int(SHRINKING * search.best.size**2 * scarcity), search.solved_at or 0)
        best, shop = search.best, search.shop
        graph = best.graph
        if best.checked:
            graph = polish(best.lines, shop.roles, lambda graph: shop.passes(graph, interrupt))
    return Result(
        Program.of(graph, shop.roles.data),
        solved_at=search.solved_at,
        fitness=1 - best.error,
        checked=best.checked,
        passed_checks=best.checked > 0,
        evaluations=search.evaluations,
        search_seconds=search.clock.seconds,
        interrupted=interrupt.is_set(),
    )
