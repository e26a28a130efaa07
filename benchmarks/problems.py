"""Seeds solved, and median CPU seconds of the whole `fit` call, to 97% hits on F1 to F5.

Operon's time is that of its search alone, and the better median of 1 and of 5 optimiser steps.
"""

import time

import searching

# isort: split
import numpy as np

from cocgp.problems import PROBLEMS


def cocgp(problem, args):
    X, y, tolerance = problem
    searching.fit(X, y, searching.settings(args, tolerance=tolerance, time=0.1))
    runs = []
    for seed in searching.seeds(args):
        settings = searching.settings(args, tolerance=tolerance, time=args.seconds, seed=seed)
        start = time.process_time()
        result = searching.fit(X, y, settings)
        runs.append((time.process_time() - start, result.solved, result.model.formula.size))
    seconds, solved, sizes = np.transpose(runs)
    return np.median(seconds), f"{solved.sum():.0f} solved, median size {np.median(sizes):.0f}"


def operon(problem, args):
    peer = searching.peer("operon")
    times = [
        [
            peer.seconds_to_solve(problem, args.seconds, seed, steps)
            for seed in searching.seeds(args)
        ]
        for steps in (1, 5)
    ]
    best = min(times, key=np.median)
    return np.median(best), f"{np.sum(np.array(best) < args.seconds)} solved"


if __name__ == "__main__":
    args = searching.parser(__doc__, seeds=5).parse_args()
    for tool in args.tools:
        medians = []
        for name in args.only or PROBLEMS:
            seconds, note = {"cocgp": cocgp, "operon": operon}[tool](PROBLEMS[name], args)
            medians.append(seconds)
            print(f"{tool} {name} {seconds:.3f} s, {note} of {args.seeds} seeds", flush=True)
        print(f"{tool} geometric mean {np.exp(np.log(medians).mean()):.3f} s")
