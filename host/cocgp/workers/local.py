"""Spreads short, pure tasks over this machine's cores.

A task lasts a few milliseconds, so an executor's queues and threads would cost a tenth of it. Here
the caller works too, and feeds a pipe to each helper process between its own tasks. Whatever a
helper leaves unanswered, because it is starting, stalled or dead, the caller does itself.
"""

import os
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import wait
from typing import Any

from cocgp.parallel import spare_cores
from cocgp.workers import Task, Workers
from cocgp.workers.helper import PATIENCE_SECONDS, Helper, Ticket

BATCH = 2  # tasks in a message, which costs about a tenth of one task
MOST_QUEUED = 10  # at one helper: enough to outlast a long task of the caller's

_idle: defaultdict[int, deque[Helper]] = defaultdict(deque)  # by owner, as a fork inherits this


class Cores(Workers):
    """The caller and up to `jobs` − 1 helpers, each of which runs `warm_up` before any task."""

    def __init__(self, jobs: int, warm_up: Task) -> None:
        self._waiting: deque[Ticket] = deque()
        count = spare_cores(jobs) if os.name == "posix" else 0
        self._helpers = [_hire(warm_up) for _ in range(count)]

    def submit(self, task: Task, *shared: object) -> Callable[[], Any]:
        self._waiting.append(ticket := Ticket(task, shared))
        return partial(self._result, ticket)

    def close(self) -> None:
        self._waiting.clear()
        self._with_each(lambda helper: helper.send([Ticket(_forget_shared)]))
        _idle[os.getpid()].extend(self._helpers)
        self._helpers = []

    def _result(self, ticket: Ticket) -> Any:
        while not ticket.done:
            self._with_each(self._exchange)
            if ticket.done:
                break
            pipes = [helper.pipe for helper in self._helpers if helper.responsive and helper.queued]
            if pipes and not self._waiting:
                if wait(pipes, PATIENCE_SECONDS):
                    continue
                self._with_each(self._relieve)
            own = self._waiting.popleft() if self._waiting else ticket
            own.result, own.done = own.task(*own.shared), True
        return ticket.result

    def _exchange(self, helper: Helper) -> None:
        helper.collect()
        if not helper.responsive:
            return
        while len(helper.queued) + BATCH <= min(MOST_QUEUED, len(self._waiting)):
            helper.send([self._waiting.popleft() for _ in range(BATCH)])
        if not self._waiting and len(helper.queued) > BATCH:
            self._waiting.append(helper.recall())

    def _relieve(self, helper: Helper) -> None:
        """Takes back a silent helper's tasks, and gives it no more until it answers."""
        if helper.responsive and helper.queued:
            helper.responsive = False
            while helper.queued:
                self._waiting.appendleft(helper.recall())

    def _with_each(self, talk: Callable[[Helper], None]) -> None:
        for helper in list(self._helpers):
            try:
                talk(helper)
            except BaseException as error:  # even Ctrl-C leaves half a message in the pipe
                self._helpers.remove(helper)
                helper.end()
                if not isinstance(error, OSError | EOFError):
                    raise


def start_early(jobs: int, warm_up: Task) -> None:
    """Starts the helpers that `Cores` will find idle."""
    Cores(jobs, warm_up).close()


def _hire(warm_up: Task) -> Helper:
    with suppress(IndexError):
        while True:
            if (helper := _idle[os.getpid()].pop()).process.poll() is None:
                return helper
    return Helper(warm_up)


def _forget_shared() -> None:
    """A task that shares nothing, so an idle helper holds none of the user's rows."""
