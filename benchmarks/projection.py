"""Projects how long a search would take on a board. Nothing here runs on one.

`model` makes the same epochs as a core, so it stands in for the lanes. Its own time is left out.
The real driver's time is counted, and so are the waits for the link and the lanes.
"""

import time
from collections import deque
from unittest.mock import patch

from cocgp.devices import Loss
from cocgp.devices.core import Core
from cocgp.devices.software import Model
from cocgp_boards.board import BITS_PER_BYTE
from cocgp_hdl.commands import pack_identity

ROUND_TRIP = 0.002  # seconds that USB adds, with the latency timer at 1 ms
FRAMING = 1.07  # bytes on the line for each one of a stream
LINK_SECONDS_PER_EPOCH = 2e-4  # of the host's CPU, for frames and system calls


def lane_clocks(rules, rows, report):
    """Roughly what a lane takes. `board.py rate` compares the second case with simulation; the
    first adds 30% to the clocks that the arithmetic is busy."""
    if rules.loss == Loss.PROJECTED:
        padded, nodes = -(-rows // 32) * 32, report.node_evaluations / rows
        computing = nodes * padded + report.evaluations * (4 * padded + 128)
        return 1.3 * computing + 100 * report.generations
    breeding = rules.offspring * (rules.grid.nodes + 1) * report.generations
    return 1.1 * max(breeding, 0.45 * report.node_evaluations)


class CountingLink:
    """Takes the link's place, and answers every read with zeros."""

    def __init__(self, config):
        self.sent, self.received, self._identity = 0, 0, pack_identity(config)

    def send(self, commands):
        self.sent += len(commands)

    def wait_for(self, count, expired):
        return True

    def receive(self, count):
        reply, self._identity = self._identity or bytes(count), None
        self.received += count
        return reply


class Projected(Model):
    """A device whose `now` is the time that a host with this board would have spent."""

    def __init__(self, board):
        super().__init__(board.config)
        self._board, self._link = board, CountingLink(board.config)
        with patch("cocgp.devices.core.Link", lambda pipe: self._link):
            self._driver = Core(None)
        self._offset = self._down = self._lanes_free = self._up = self.waited = 0.0
        self._started = deque()
        for name in ("set_rules", "load_inputs", "load_target", "push_subset", "set_parent"):
            setattr(self, name, self._on_both(name))

    def now(self):
        return time.process_time() + self._offset

    def start_epoch(self, epoch):
        sent = self._link.sent
        self._driver.start_epoch(epoch)
        self._down = max(self._down, self.now()) + self._crossing(self._link.sent - sent)
        self._started.append((self._down, self._last["set_rules"], len(self._last["push_subset"])))
        self._untimed(super().start_epoch, epoch)

    def finish_epoch(self):
        reports, received = self._untimed(super().finish_epoch), self._link.received
        loaded, rules, rows = self._started.popleft()
        self._offset += LINK_SECONDS_PER_EPOCH
        asked = self.now()
        self._driver.finish_epoch()
        clocks = max(lane_clocks(rules, rows, report) for report in reports)
        self._lanes_free = max(self._lanes_free, loaded) + clocks / self._board.clock_mhz / 1e6
        self._up = max(self._up, self._lanes_free) + self._crossing(self._link.received - received)
        wait = max(self._up + ROUND_TRIP - asked, 0)
        self._offset, self.waited = self._offset + wait, self.waited + wait
        return reports

    def _crossing(self, count):
        return count * FRAMING * BITS_PER_BYTE / self._board.baud

    def _on_both(self, name):
        self._last, on_model = {}, getattr(super(), name)

        def call(value, lanes=None):
            self._last[name] = value
            getattr(self._driver, name)(value, lanes)
            self._untimed(on_model, value, lanes)

        return call

    def _untimed(self, method, *arguments):
        before = time.process_time()
        result = method(*arguments)
        self._offset -= time.process_time() - before
        return result
