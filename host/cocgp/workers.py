"""Spreads short, pure tasks over this machine's cores.

A task lasts a few milliseconds, so an executor's queues and threads would cost a tenth of it. Here
the caller works too, and feeds a pipe to each helper process between its own tasks. Whatever a
helper leaves unanswered, because it is starting, stalled or dead, the caller does itself.
"""

import itertools
import multiprocessing
import os
import pickle
import signal
import threading
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing.connection import Connection, wait
from queue import SimpleQueue
from typing import Any

BATCH = 2  # tasks in a message, which costs about a tenth of one task
MOST_QUEUED = 10  # at one helper: enough to outlast a long task of the caller's
PATIENCE_SECONDS = 0.25
IDLE_SECONDS = 300  # a helper takes a second to start, so it waits this long for another job

Task = Callable[..., Any]


@cache
def usable_cores() -> int:
    """Those that this process's affinity and container allow."""
    from loky import cpu_count

    return int(cpu_count())


def spare_cores(jobs: int) -> int:
    """How many cores, beside the caller's, that many jobs can use."""
    return min(jobs, usable_cores()) - 1 if jobs > 1 else 0


class Workers(ABC):
    @abstractmethod
    def submit(self, task: Task, *shared: object) -> Callable[[], Any]:
        """Gives what waits for `task(*shared)`. A worker is sent each shared object only once."""

    @abstractmethod
    def close(self) -> None: ...


@dataclass
class _Ticket:
    task: Task
    shared: tuple[object, ...] = ()
    done: bool = False
    result: Any = None


class _Helper:
    def __init__(self, warm_up: Task) -> None:
        from loky.backend import get_context  # unlike spawn, it doesn't run the user's script again

        context = get_context("loky")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end,), daemon=True)
        self.process.start()
        far_end.close()
        self.queued: dict[int, _Ticket] = {}
        self.warm = False
        self._numbers = itertools.count()
        self._shared: tuple[object, ...] = ()
        self.send([_Ticket(warm_up)])

    def send(self, batch: list[_Ticket]) -> None:
        message = []
        for ticket in batch:
            is_new = list(map(id, ticket.shared)) != list(map(id, self._shared))
            self.queued[number := next(self._numbers)], self._shared = ticket, ticket.shared
            message.append((number, ticket.task, ticket.shared if is_new else None))
        _send(self.pipe, message)

    def recall(self) -> _Ticket:
        """Takes back the newest task. If it has begun, its answer will be ignored."""
        number, ticket = self.queued.popitem()
        _send(self.pipe, number)
        return ticket

    def collect(self) -> None:
        while self.queued and self.pipe.poll():
            for number, result in self.pipe.recv():
                if ticket := self.queued.pop(number, None):
                    ticket.result, ticket.done, self.warm = result, True, True


_idle: defaultdict[int, deque[_Helper]] = defaultdict(deque)  # by owner, as a fork inherits this


class Cores(Workers):
    """The caller and up to `jobs` − 1 helpers, each of which runs `warm_up` before any task."""

    def __init__(self, jobs: int, warm_up: Task) -> None:
        self._waiting: deque[_Ticket] = deque()
        may_have_children = not multiprocessing.current_process().daemon
        self._helpers = [_hire(warm_up) for _ in range(spare_cores(jobs)) if may_have_children]

    def submit(self, task: Task, *shared: object) -> Callable[[], Any]:
        self._waiting.append(ticket := _Ticket(task, shared))
        return partial(self._result, ticket)

    def close(self) -> None:
        self._waiting.clear()
        self._with_each(lambda helper: helper.send([_Ticket(tuple)]))  # it forgets the table
        _idle[os.getpid()].extend(self._helpers)
        self._helpers = []

    def _result(self, ticket: _Ticket) -> Any:
        while not ticket.done:
            self._with_each(self._exchange)
            if ticket.done:
                break
            pipes = [helper.pipe for helper in self._helpers if helper.queued]
            if self._waiting or not (pipes and wait(pipes, PATIENCE_SECONDS)):
                own = self._waiting.popleft() if self._waiting else ticket
                own.result, own.done = own.task(*own.shared), True
        return ticket.result

    def _exchange(self, helper: _Helper) -> None:
        helper.collect()
        while helper.warm and len(helper.queued) + BATCH <= min(MOST_QUEUED, len(self._waiting)):
            helper.send([self._waiting.popleft() for _ in range(BATCH)])
        if not self._waiting and helper.warm and len(helper.queued) > BATCH:
            self._waiting.append(helper.recall())

    def _with_each(self, talk: Callable[[_Helper], None]) -> None:
        for helper in list(self._helpers):
            try:
                talk(helper)
            except BaseException as error:  # even Ctrl-C leaves half a message in the pipe
                self._helpers.remove(helper)
                helper.process.terminate()
                if not isinstance(error, OSError | EOFError):
                    raise


def _hire(warm_up: Task) -> _Helper:
    with suppress(IndexError):
        while True:
            if (helper := _idle[os.getpid()].pop()).process.is_alive():
                return helper
    return _Helper(warm_up)


def _send(pipe: Connection, message: object) -> None:
    pipe.send_bytes(pickle.dumps(message, protocol=5))  # the first that spares arrays a copy


def _serve(pipe: Connection) -> None:
    batches: SimpleQueue[list[Any]] = SimpleQueue()
    recalled: deque[int] = deque(maxlen=4 * MOST_QUEUED)

    def listen() -> None:
        """Reads while the answers are written, or two full pipes would block each other."""
        with suppress(Exception):
            while True:
                message = pipe.recv()
                (recalled.append if isinstance(message, int) else batches.put)(message)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=listen, daemon=True).start()
    shared: tuple[object, ...] = ()
    with suppress(Exception):  # the caller repeats a failed task, and so meets its error
        while True:
            answers = []
            for number, task, sent in batches.get(timeout=None if shared else IDLE_SECONDS):
                shared = shared if sent is None else sent
                if number not in recalled:
                    answers.append((number, task(*shared)))
            _send(pipe, answers)
    os._exit(0)
