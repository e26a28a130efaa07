"""A helper process, from both ends of its pipe. It answers numbered tasks."""

import itertools
import os
import pickle
import socket
import struct
import subprocess
import sys
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from cocgp.workers import Task

PATIENCE_SECONDS = 0.25
IDLE_SECONDS = 300  # a helper takes a second to start, so it waits this long for another job


@dataclass
class Ticket:
    task: Task
    shared: tuple[object, ...] = ()
    done: bool = False
    result: Any = None


class Helper:
    def __init__(self, warm_up: Task) -> None:
        near, far = socket.socketpair()
        near.setblocking(True)
        far.setblocking(True)
        timeout = struct.pack("ll", 0, int(PATIENCE_SECONDS * 1e6))
        near.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, timeout)
        # Multiprocessing would run the user's script again, or import from the current folder.
        start = f"from {__name__} import serve; serve({far.fileno()})"
        with far:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", start],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[far.fileno()],
                process_group=0,  # out of reach of Ctrl-C; it ends when its pipe closes
            )
        self.pipe = Connection(near.detach())
        self.queued: dict[int, Ticket] = {}
        self.responsive = False
        self._numbers = itertools.count()
        self._shared: tuple[object, ...] = ()
        self.send([Ticket(warm_up)])

    def send(self, batch: list[Ticket]) -> None:
        message = []
        for ticket in batch:
            is_new = list(map(id, ticket.shared)) != list(map(id, self._shared))
            self.queued[number := next(self._numbers)], self._shared = ticket, ticket.shared
            message.append((number, ticket.task, ticket.shared if is_new else None))
        _send(self.pipe, message)

    def recall(self) -> Ticket:
        """Takes back the newest task. If it has begun, its answer will be ignored."""
        number, ticket = self.queued.popitem()
        _send(self.pipe, number)
        return ticket

    def collect(self) -> None:
        while (self.queued or not self.responsive) and self.pipe.poll():
            for number, result in self.pipe.recv():
                if ticket := self.queued.pop(number, None):
                    ticket.result, ticket.done = result, True
            self.responsive = True

    def end(self) -> None:
        self.pipe.close()
        self.process.kill()
        self.process.wait()


def _send(pipe: Connection, message: object) -> None:
    pipe.send_bytes(pickle.dumps(message, protocol=5))  # the first that spares arrays a copy


def serve(descriptor: int) -> None:
    pipe = Connection(descriptor)
    batches: SimpleQueue[list[Any]] = SimpleQueue()
    recalled: deque[int] = deque(maxlen=64)

    def listen() -> None:
        """Reads while the answers are written, or two full pipes would block each other."""
        with suppress(Exception):
            while True:
                message = pipe.recv()
                (recalled.append if isinstance(message, int) else batches.put)(message)
        os._exit(0)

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
