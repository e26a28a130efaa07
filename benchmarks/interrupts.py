"""Sends Ctrl-C to `cocgp fit` at random moments, and counts how each run ended."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

ROWS = 3000
PYTHON_STARTS_SECONDS = 0.3  # before this, none of cocgp's code has run


def interrupt(table: Path, preset: str, delay: float) -> tuple[str, float]:
    """How the run ended, and how long after the signal."""
    command = ["cocgp", "fit", table, "--preset", preset, "--time", "600", "--json", "--quiet"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-m", *command], process_group=0, **pipes) as process:
        time.sleep(delay)
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        sent = time.perf_counter()
        out, err = process.communicate()
    formula = "a formula" if out and json.loads(out)["formula"] else "no formula"
    noise = "" if err == b"Stopped early: interrupted\n" else f", and {err.decode()[-300:]!r}"
    return f"exit {process.returncode} with {formula}{noise}", time.perf_counter() - sent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--latest", type=float, default=4, help="seconds after the start")
    args = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it

    rng = np.random.default_rng(0)
    X = rng.uniform(1, 3, (ROWS, 3))
    y = np.sin(X[:, 0] * X[:, 1]) / X[:, 2] + rng.normal(0, 0.1, ROWS)
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        np.savetxt(table, np.c_[X, y], delimiter=",", header="a,b,c,y", comments="")
        presets = rng.choice(["auto", "paper", "standard"], args.runs, p=[0.8, 0.1, 0.1])
        for preset in set(presets):  # compiles
            warm_up = ["cocgp", "fit", table, "--preset", preset, "--time", "2"]
            subprocess.run([sys.executable, "-m", *warm_up], capture_output=True, check=True)
        delays = rng.uniform(PYTHON_STARTS_SECONDS, args.latest, args.runs)
        runs = [interrupt(table, *run) for run in zip(presets, delays, strict=True)]
    for ending, count in Counter(ending for ending, _ in runs).most_common():
        print(f"{count:4} {ending}")
    waits = [seconds for _, seconds in runs]
    print(f"From the signal to the exit: median {np.median(waits):.2f} s, most {max(waits):.2f} s")


if __name__ == "__main__":
    main()
