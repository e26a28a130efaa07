"""What the benchmarks of whole commands share. They time by the clock, so need idle cores."""

import json
import resource
import subprocess
import sys
import time

import numpy as np

COCGP = [sys.executable, "-m", "cocgp"]


def table(rows, columns, seed=0):
    """A noisy response to a few of the columns, in random units, that no short formula gives."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(0.5, 2.5, (rows, columns))
    a, b, c, d = X.T[rng.integers(columns, size=4)]
    y = np.arctan(a * b - 2) * np.hypot(c, 1.3) + np.floor(2 * d) / 4
    return X * 10 ** rng.uniform(-2, 3, columns), y + rng.normal(0, 0.03, rows)


def write_table(path, X, y):
    header = ",".join([*(f"c{index}" for index in range(X.shape[1])), "y"])
    np.savetxt(path, np.c_[X, y], "%.6g", ",", header=header, comments="")


def cpu_seconds():
    """Of this process and the children that have ended; for a machine that isn't idle."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(call, *arguments, repeats=1, clock=time.perf_counter, **options):
    """The least seconds that a call takes, and its result."""
    times = []
    for _ in range(repeats):
        start = clock()
        result = call(*arguments, **options)
        times.append(clock() - start)
    return min(times), result


def command(*words, **options):
    """The seconds that a cocgp process takes, and its stdout."""
    return timed(subprocess.check_output, [*COCGP, *map(str, words)], **options)


def facts(*words):
    return json.loads(command(*words, "--json", "--quiet")[1])
