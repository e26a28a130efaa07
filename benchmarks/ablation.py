"""What each part of `auto` earns: test R² on a folder of tables, and laws recovered, with one part
taken away at a time. Every variant gets the same CPU time, except that the two on the core's
model get the same number of epochs."""

from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import searching

# isort: split
import laws
import numpy as np
import regression

from cocgp.devices import Report
from cocgp.devices.software import Model, Software
from cocgp.fitting import least_squares, snapping
from cocgp.search.auto import archive, breeder, workshop
from cocgp.search.loop import Loop


def random_programs(device):
    """In place of an epoch: each lane reports the random parent that it was given."""
    return device.parents.pop(0)


def remember_parents(device, epoch):
    reports = [Report(lane.parent, 0.0, 1, 0, 0) for lane in device._lanes]
    device.parents = [*getattr(device, "parents", []), reports]


def without_evolution(device_class):
    return [
        patch.object(device_class, "start_epoch", remember_parents),
        patch.object(device_class, "finish_epoch", random_programs),
    ]


def for_epochs(count):
    def finished(loop):
        return loop._method.solved or loop._epochs >= count

    return patch.object(Loop, "_finished", finished)


def one_step(tape, sample, rows, steps, goal):
    return least_squares.fit(tape, sample, rows, min(steps, 1), goal)


def variants(epochs):
    on_model = ["device=model", "lanes=4", "time=600"]
    return {
        "auto": ([], []),
        "random subsets": (["subset=random"], []),
        "all rows": (["subset=all"], []),
        "random programs": ([], without_evolution(Software)),
        "no lineages": ([], [patch.object(archive.Archive, "_main_share", lambda _: 1.0)]),
        "one fitting step": ([], [patch.object(m, "fit", one_step) for m in (breeder, snapping)]),
        "no snapping": ([], [patch.object(snapping, "MAX_REFITS", 0)]),
        "no bends": ([], [patch.object(workshop, "BEND", 0)]),
        "model": (on_model, [for_epochs(epochs)]),
        "model, random programs": (on_model, [for_epochs(epochs), *without_evolution(Model)]),
    }


if __name__ == "__main__":
    options = searching.parser(__doc__, seconds=1.0, seeds=1)
    options.add_argument("folder", type=Path)
    options.add_argument("file", type=Path, help="laws, as for laws.py")
    options.add_argument("--epochs", type=int, default=30)
    args = options.parse_args()
    for name, (settings, patches) in variants(args.epochs).items():
        args.set = settings
        with ExitStack() as stack:
            for change in patches:
                stack.enter_context(change)
            r2, size = np.mean([row for _, row, _ in regression.scores(regression.cocgp, args)], 0)
            errors = [error for _, error, _ in laws.errors(laws.cocgp, args)]
        recovered = f"{np.sum(np.array(errors) < laws.RECOVERED)} of {len(errors)} recovered"
        digits = np.mean(-np.log10(np.clip(np.nan_to_num(errors, nan=1), 1e-9, 1)))
        print(f"{name:24} R² {r2:.4f}, size {size:.0f}; {recovered}, {digits:.1f} digits")
