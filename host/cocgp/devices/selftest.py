"""Checks a core against the golden model, and measures its rate."""

import math
import time
from typing import NamedTuple

import numpy as np

from cocgp.cgp.genome import Grid, Program
from cocgp.devices.base import MAX_GENERATIONS, Device, Epoch, Loss, Report, Rules, Target
from cocgp.errors import DeviceError

INPUTS = 3
CONSTANTS = 2
CHECKED_WORK = 50_000  # node evaluations in each lane and epoch
FIRST_TIMED_WORK = 50_000
LAST_TIMED_WORK = 3_000_000  # 25 ms or more on a board
IN_FLIGHT = 3


class Rate(NamedTuple):
    node_evaluations: int
    seconds: float
    cycles: int | None


def check(device: Device, model: Device, epochs: int, seed: int) -> int:
    """Runs the same random epochs on both, and gives the node evaluations that agreed."""
    agreed = 0
    for index in range(epochs):
        for each in (device, model):
            rng = np.random.default_rng([seed, index])
            if index == 0:
                _load_rows(each, rng)
            _set_random_task(each, rng)
            each.start_epoch(Epoch(int(rng.integers(2**32)), MAX_GENERATIONS, CHECKED_WORK))
        expected = model.finish_epoch()
        agreed += _compare(device.finish_epoch(), expected, f"in epoch {index}")
    return agreed


def sustain(device: Device, model: Device, seconds: float) -> Rate:
    """Keeps every lane's arithmetic busy for that long, and checks each report.

    A board is far faster than the model, so one epoch is run over and over. It grows until it
    outlasts the link, and the rate is that of the last length. The rows are those of `check`.
    """
    grid, rng = _grid(device), np.random.default_rng(0)
    parent = Program(grid.random_genes(rng), (0.5,) * CONSTANTS)
    for each in device, model:
        each.set_rules(Rules(grid, loss=Loss.PROJECTED))  # which leaves out no row and no node
        each.push_subset(np.arange(_rows(device)))
    work, repeats = FIRST_TIMED_WORK, IN_FLIGHT
    while True:
        epoch = Epoch(work, MAX_GENERATIONS, work)
        model.set_parent(parent)
        rate = _repeat(device, parent, epoch, model.run_epoch(epoch), repeats)
        if rate.seconds >= seconds:
            return rate
        if work < LAST_TIMED_WORK:
            work *= 2
        else:
            repeats = math.ceil(1.1 * repeats * seconds / rate.seconds)


def _repeat(
    device: Device, parent: Program, epoch: Epoch, expected: list[Report], repeats: int
) -> Rate:
    start, first_cycle, work = time.perf_counter(), device.cycles, 0
    for index in range(repeats + IN_FLIGHT - 1):
        if index < repeats:
            device.set_parent(parent)
            device.start_epoch(epoch)
        if index >= IN_FLIGHT - 1:
            work += _compare(device.finish_epoch(), expected, "under full load")
    cycles = device.cycles and device.cycles - (first_cycle or 0)
    return Rate(work, time.perf_counter() - start, cycles)


def _compare(reports: list[Report], expected: list[Report], when: str) -> int:
    for lane, pair in enumerate(zip(reports, expected, strict=True)):
        if fields := _differences(*pair):
            raise DeviceError(
                f"lane {lane} differs from the model {when}, in {', '.join(fields)}; "
                "on a board, check the power supply, or build again with a lower --max-clock"
            )
    return sum(report.node_evaluations for report in reports)


def _grid(device: Device) -> Grid:
    return Grid(INPUTS, CONSTANTS, device.limits.nodes)


def _rows(device: Device) -> int:
    return int(min(device.limits.pool_rows, device.limits.subset_rows))


def _load_rows(device: Device, rng: np.random.Generator) -> None:
    # Sizes from a thousandth to a thousand reach rounding and saturation.
    a, b, c = columns = rng.normal(size=(INPUTS, _rows(device)))
    columns[:, ::4] *= 10 ** rng.uniform(-3, 3, columns[:, ::4].shape)
    device.set_rules(Rules(_grid(device)))
    device.load_inputs(columns)
    device.load_target(Target(a * np.sin(b) + np.cos(c) / (1 + a * a)))


def _set_random_task(device: Device, rng: np.random.Generator) -> None:
    grid = _grid(device)
    loss = Loss(rng.choice(device.limits.losses))
    device.set_rules(Rules(grid, int(rng.integers(4, 16)), int(rng.integers(4, 16)), loss, 0.5))
    device.push_subset(rng.integers(_rows(device), size=round(2 ** rng.uniform(2, 7))))
    for lane in range(device.lanes):
        constants = tuple(rng.normal(size=CONSTANTS).tolist())
        device.set_parent(Program(grid.random_genes(rng), constants), [lane])


def _differences(got: Report, expected: Report) -> list[str]:
    fields = [name for name in Report._fields[1:] if getattr(got, name) != getattr(expected, name)]
    return fields + ["genes"] * (not np.array_equal(got.program.genes, expected.program.genes))
