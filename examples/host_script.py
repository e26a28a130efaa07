"""Drives the simulated core by hand: loads rows, pushes subsets and runs epochs.

    python examples/host_script.py [sim|model|cpu|PORT]

Each epoch evolves on a new random subset, and its best program is then scored on all the rows.
The law to find is x + x sin x. In the program that is printed, v0 is x.
"""

import sys

import numpy as np

from cocgp.cgp.genome import Grid, Program
from cocgp.devices import Epoch, Rules, Target, open_device

ROWS, SUBSET_ROWS = 128, 32
EPOCHS, GENERATIONS = 40, 100

rng = np.random.default_rng(0)
x = np.linspace(-3, 3, ROWS)
grid = Grid(inputs=1, columns=16)

with open_device(sys.argv[1] if len(sys.argv) > 1 else "sim") as device:
    device.set_rules(Rules(grid, node_cost=0.01))
    device.load_inputs(x[None])
    device.load_target(Target(x + x * np.sin(x)))
    device.set_parent(Program(grid.random_genes(rng)))

    for epoch in range(EPOCHS):
        device.push_subset(rng.choice(ROWS, SUBSET_ROWS, replace=False))
        reports = device.run_epoch(Epoch(seed=epoch, generations=GENERATIONS))
        best = min(reports, key=lambda report: report.score).program

        device.push_subset(np.arange(ROWS))
        score = device.score([best])[0] / ROWS
        print(f"epoch {epoch}: score {score:.4f} a row, on all rows")
        if score < 0.001:
            break

for node, (function, sources) in grid.active(best.genes).items():
    print(f"v{node} = {function}({', '.join(f'v{source}' for source in sources)})")
