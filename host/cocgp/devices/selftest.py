"""Checks a core against the golden model, and measures its rate."""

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
LAST_TIMED_WORK = 10_000_000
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
        pairs = zip(device.finish_epoch(), model.finish_epoch(), strict=True)
        for lane, (got, expected) in enumerate(pairs):
            if fields := _differences(got, expected):
                raise DeviceError(
                    f"lane {lane} differs from the model in epoch {index}, in {', '.join(fields)}; "
                    "on a board, build again with a lower --max-clock"
                )
            agreed += got.node_evaluations
    return agreed


def measure(device: Device, seconds: float) -> Rate:
    """Evolves on all the rows that `check` loaded, with ever longer epochs in flight."""
    grid = _grid(device)
    rng = np.random.default_rng(0)
    device.set_rules(Rules(grid))
    device.push_subset(np.arange(_rows(device)))
    device.set_parent(Program(grid.random_genes(rng), (0.5,) * CONSTANTS))
    device.run_epoch(Epoch(0, 1))
    work = FIRST_TIMED_WORK
    while True:
        start, first_cycle = time.perf_counter(), device.cycles
        for _ in range(IN_FLIGHT):
            device.start_epoch(Epoch(int(rng.integers(2**32)), MAX_GENERATIONS, work))
        reports = [report for _ in range(IN_FLIGHT) for report in device.finish_epoch()]
        elapsed = time.perf_counter() - start
        if elapsed > seconds / 2 or 2 * work > LAST_TIMED_WORK:
            cycles = device.cycles and device.cycles - (first_cycle or 0)
            return Rate(sum(report.node_evaluations for report in reports), elapsed, cycles)
        work *= 2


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
    device.push_subset(rng.integers(_rows(device), size=rng.integers(8, 100)))
    for lane in range(device.lanes):
        constants = tuple(rng.normal(size=CONSTANTS).tolist())
        device.set_parent(Program(grid.random_genes(rng), constants), [lane])


def _differences(got: Report, expected: Report) -> list[str]:
    fields = [name for name in Report._fields[1:] if getattr(got, name) != getattr(expected, name)]
    return fields + ["genes"] * (not np.array_equal(got.program.genes, expected.program.genes))
