"""Seeded work for any device. Two devices agree if their transcripts of it are equal."""

import numpy as np

from cocgp.cgp.genome import Grid, Program
from cocgp.devices import Epoch, Loss, Rules, Target
from cocgp.operators import CORE_FUNCTIONS


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def random_grid(rng, limits):
    rows = pick(rng, 1, 1, 2, 3)
    most = limits.nodes // rows
    functions = rng.permutation(CORE_FUNCTIONS)[: pick(rng, 1, 3, 8, 8)]
    return Grid(
        inputs=pick(rng, 1, 2, limits.inputs),
        constants=pick(rng, 0, 1, limits.constants),
        columns=pick(rng, most, most, int(rng.integers(1, most + 1))),
        rows=rows,
        levels_back=pick(rng, None, None, 1, 3),
        functions=tuple(functions.tolist()),
    )


def random_rules(rng, limits):
    grid = random_grid(rng, limits)
    return Rules(
        grid,
        offspring=pick(rng, 1, 4, 12, 25),
        mutations=pick(rng, 1, 2, 8, 40),
        loss=pick(rng, *Loss),
        tolerance=pick(rng, 0.0, 0.5, 1.0, 2.0),
        node_cost=pick(rng, 0.0, 0.0, 0.01, 1.0),
        max_active=pick(rng, None, None, 0, 3, grid.nodes // 2),
        goal=pick(rng, None, None, None, -1.0, 0.0, 10.0, 40.0),
    )


def random_values(rng, format, shape):
    """Mostly small, often whole so that scores tie, and now and then at the format's very ends."""
    values = rng.uniform(-3, 3, shape)
    values = np.where(rng.random(shape) < pick(rng, 0.2, 1.0), np.rint(values), values)
    ends = format.decode(rng.choice([format.lowest, format.highest, -1, 1], shape))
    return np.where(rng.random(shape) < pick(rng, 0.0, 0.1), ends, values)


def random_program(rng, grid, format):
    """Half are chains, where each node reads the column before it: the pipeline's worst case."""
    genes = grid.random_genes(rng)
    if rng.random() < 0.5:
        nearest = grid.choices + grid.skips - 1
        links = np.arange(grid.nodes) + grid.nodes * rng.choice([1, 1, 2], grid.nodes)
        genes[links], genes[-1] = nearest[links], nearest[-1]
    return Program(genes, tuple(random_values(rng, format, grid.constants).tolist()))


def random_subset(rng, rows, most):
    size = pick(rng, 1, 2, 8, 9, 12, 12, 16, 17, 31, 32, 33, 64, 65, most - 1, most)
    return rng.integers(rows, size=min(size, most))


def plain(report):
    return report.program.genes.tolist(), report.program.constants, *report[1:]


def transcript(device, seed, epochs=6, work=20_000, rows=None):
    """Runs epochs, some in flight together, and changes what some lanes hold between them."""
    rng = np.random.default_rng(seed)
    limits, format = device.limits, device.limits.format
    rows = rows or pick(rng, 1, 40, limits.pool_rows)
    grids, results, in_flight = {}, [], 0
    for epoch in range(epochs):
        order = rng.permutation(device.lanes).tolist()
        split = rng.integers(device.lanes)
        for lanes in filter(None, (order[:split], order[split:])):
            if epoch == 0 or rng.random() < 0.3:
                rules = random_rules(rng, limits)
                grids |= dict.fromkeys(lanes, rules.grid)
                device.set_rules(rules, lanes)
                device.load_inputs(random_values(rng, format, (rules.grid.inputs, rows)), lanes)
                device.set_parent(random_program(rng, rules.grid, format), lanes)
            if epoch == 0 or rng.random() < 0.5:
                values, weight = random_values(rng, format, (2, rows))
                device.load_target(Target(values, pick(rng, None, weight)), lanes)
            if epoch == 0 or rng.random() < 0.5:
                device.push_subset(random_subset(rng, rows, limits.subset_rows), lanes)
        if rng.random() < 0.3:
            programs = [random_program(rng, grids[order[0]], format) for _ in range(3)]
            results.append(device.score(programs, order[0]))
        generations = pick(rng, 1, 2, work // 500)
        device.start_epoch(Epoch(int(rng.integers(2**32)), generations, pick(rng, 1, work, work)))
        in_flight += 1
        while in_flight > (0 if epoch == epochs - 1 else rng.integers(4)):
            results.append([plain(report) for report in device.finish_epoch()])
            in_flight -= 1
    return results
