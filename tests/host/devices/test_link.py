"""Whatever the line does, the result is the same, or the error says what is wrong."""

import itertools
import random

import numpy as np
import pytest
from scenarios import transcript

from cocgp import Settings, fit
from cocgp.cgp.genome import Grid, Program
from cocgp.devices import Epoch, Rules, Target
from cocgp.devices.core import Core
from cocgp.devices.link import Link
from cocgp.devices.software import Model
from cocgp.errors import DeviceError
from cocgp.problems import PROBLEMS
from cocgp_hdl import commands, frames
from cocgp_hdl.config import CoreConfig
from cocgp_sim import SimulatedCore

CONFIG = CoreConfig()
DAMAGE = {
    "drop": lambda byte, rng: [],
    "flip": lambda byte, rng: [byte ^ 1 << rng.randrange(8)],
    "repeat": lambda byte, rng: [byte, byte],
}


class Line:
    """A simulated core behind a line that damages a share of the bytes, in each direction."""

    cycles, baud = None, 3_000_000

    def __init__(self, down=0.0, up=0.0, damage="flip", latency=0.0, lanes=1):
        # A slow clock keeps timeouts, which count in simulated time, cheap.
        self.core = SimulatedCore(
            CoreConfig(lanes), clocks_per_byte=4, latency=latency, clock_hz=4e5
        )
        self.down, self.up, self.damage = down, up, DAMAGE[damage]
        self.rng, self.arrived, self.waited = random.Random(0), b"", 0.0

    def carry(self, data, share):
        rng = self.rng
        pieces = (self.damage(byte, rng) if rng.random() < share else [byte] for byte in data)
        return bytes(byte for piece in pieces for byte in piece)

    def write(self, data):
        self.core.write(self.carry(data, self.down))

    def read(self, count, timeout):
        while (lacking := count - len(self.arrived)) > 0:
            raw = self.core.read(lacking, timeout)
            self.arrived += self.carry(raw, self.up)
            if len(raw) < lacking:
                self.waited += timeout
                break
        data, self.arrived = self.arrived[:count], self.arrived[count:]
        return data

    def close(self):
        self.core.close()


class Stranger:
    """Some other device, which answers each write as `answer` says."""

    cycles = None

    def __init__(self, answer):
        self.answer, self.arrived, self.waited = answer, b"", 0.0

    def write(self, data):
        self.arrived += self.answer(data)

    def read(self, count, timeout):
        data, self.arrived = self.arrived[:count], self.arrived[count:]
        self.waited += timeout * (len(data) < count)
        return data


def agrees(core, seed=3, **work):
    work = {"work": 3000, "epochs": 12, "rows": 100} | work
    return transcript(core, seed, **work) == transcript(Model(CONFIG), seed, **work)


def start_endless_epoch(core):
    grid = Grid(inputs=1)
    core.set_rules(Rules(grid))
    core.load_inputs(np.ones((1, 256)))
    core.load_target(Target(np.zeros(256)))
    core.push_subset(np.arange(256))
    core.set_parent(Program(grid.random_genes(np.random.default_rng(0))))
    core.start_epoch(Epoch(0, 2**16 - 1))


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(("down", "up"), [(0.002, 0), (0, 0.005), (0.002, 0.005)])
def test_damaged_bytes_change_nothing(damage, down, up):
    core = Core(Line(down, up, damage))
    assert agrees(core)
    assert core.link.recoveries > 0


@pytest.mark.parametrize("lanes", [1, 2])
@pytest.mark.parametrize(
    ("preset", "loss"),
    [("auto", None), *itertools.product(["paper", "standard"], ["hits", "absolute"])],
)
def test_a_search_through_a_faulty_line_equals_the_models(preset, loss, lanes):
    X, y, tolerance = PROBLEMS["F4"]
    settings = Settings(preset, generations=120, epoch=40, loss=loss, tolerance=tolerance)
    core = Core(Line(0.004, 0.004, lanes=lanes))
    simulated, model = (fit(X, y, settings, device=d) for d in (core, Model(core.config)))
    assert simulated.warm_state == model.warm_state and simulated.model.front == model.model.front
    assert core.link.recoveries > 0 and not simulated.stopped


def test_repeated_frames_change_nothing():
    line = Line()
    line.write = lambda data: line.core.write(data + data)
    assert agrees(Core(line))


@pytest.mark.parametrize("latency", [0.016, 0.12])
def test_latency_changes_nothing(latency):
    core = Core(Line(latency=latency))
    assert agrees(core, epochs=6)
    assert core.link.recoveries == 0


@pytest.mark.parametrize("share", [0, 0.0005])
def test_streams_outgrow_the_buffers_and_wrap_their_positions(share):
    grid, rng = Grid(inputs=1), np.random.default_rng(0)
    parent, targets = Program(grid.random_genes(rng)), rng.normal(size=(650, 30))
    scores = []
    for device in Core(Line(share, share)), Model(CONFIG):
        device.set_rules(Rules(grid, offspring=1))
        device.load_inputs(targets[:1])
        device.push_subset(np.arange(30))
        device.set_parent(parent)
        for seed, target in enumerate(targets):
            device.load_target(Target(target))
            device.start_epoch(Epoch(seed, 1))
        scores.append([device.finish_epoch()[0].score for _ in targets])
    assert scores[0] == scores[1]
    assert len(targets) * min(targets[0].size * 4, 3 * grid.nodes + 15) > frames.POSITIONS


def test_a_frame_that_would_overflow_the_queue_is_refused_and_sent_again():
    core = Core(Line())
    core.link.queue_bytes += 300  # a host that overrates the room
    grid = Grid(inputs=8)
    parent = Program(grid.random_genes(np.random.default_rng(0)))
    scores = []
    for device in core, Model(CONFIG):
        device.set_rules(Rules(grid))
        device.load_target(Target(np.zeros(256)))
        device.push_subset(np.arange(256))
        device.set_parent(parent)
        for seed in range(4):
            device.load_inputs(np.random.default_rng(seed).normal(size=(8, 256)))
            device.start_epoch(Epoch(seed, 1000, work=1 if seed else 100_000))
        scores.append([device.finish_epoch()[0].score for _ in range(4)])
    assert scores[0] == scores[1]
    assert core.link.recoveries > 0


@pytest.mark.parametrize("last_bytes", [b"\xc0\x01\x02", b"\xc0\x01\xdb", b""])
def test_a_new_host_takes_over_from_one_that_died(last_bytes):
    line = Line()
    start_endless_epoch(Core(line))
    line.arrived = line.core.read(10_000, 0.05)  # left unread in the port
    line.write(last_bytes)
    assert line.arrived and agrees(Core(line), epochs=4)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda data: b"", "no cocgp core answers"),
        (lambda data: data, "another design"),
        (lambda data: b"login: ", "another design"),
        (lambda data: random.Random(0).randbytes(100_000), "another design"),
    ],
)
def test_a_stranger_is_named_within_a_second(answer, message):
    stranger = Stranger(answer)
    with pytest.raises(DeviceError, match=message):
        Core(stranger)
    assert stranger.waited < 1


def test_another_version_of_the_core_is_refused(monkeypatch):
    line = Line()
    monkeypatch.setattr(commands, "VERSION", commands.VERSION + 1)
    with pytest.raises(DeviceError, match="another version"):
        Core(line)


def test_a_core_that_falls_silent_is_reported_within_seconds():
    line = Line(damage="drop")
    core = Core(line)
    start_endless_epoch(core)
    line.up = 1
    with pytest.raises(DeviceError, match="stopped answering"):
        core.finish_epoch()
    assert line.waited < 3


def test_a_hopeless_line_is_reported():
    line = Line()
    core = Core(line)
    line.down = 0.05
    with pytest.raises(DeviceError, match="damages too many bytes"):
        agrees(core)


def test_a_second_host_on_the_line_is_noticed():
    line = Line()
    core = Core(line)
    assert agrees(core, epochs=1)
    start_endless_epoch(core)
    Link(line.core).stop()
    with pytest.raises(DeviceError, match="restarted"):
        core.finish_epoch()
