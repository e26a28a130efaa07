"""Projects a board's speed from its simulated core. Nothing here runs on a board.

rate:    generations a second under `paper` with absolute error, simulated with the board's link.
solve:   the time to solve F4 and F5 that way, beside the CPU's on one core.
laws:    the time that `auto` takes over each law in a file, on `cpu`, `model` and the board.
netlist: checks the netlist in a build's folder against the golden model.
"""

import argparse
import math
import statistics
import time
from dataclasses import replace
from pathlib import Path

import searching  # first, because it limits NumPy to one thread

# isort: split
import forms
import numpy as np
from projection import ROUND_TRIP, Projected

import cocgp
from cocgp import Settings
from cocgp.devices import selftest
from cocgp.devices.core import Core
from cocgp.devices.software import Model
from cocgp.numerics.clock import Clock
from cocgp.problems import PROBLEMS
from cocgp.search.method import EPOCHS_IN_A_ROUND
from cocgp_boards import BOARDS, DEFAULT_BOARD
from cocgp_sim import SimulatedCore
from cocgp_sim.netlist import simulate_netlist

PAPER = Settings("paper", loss="absolute", generations=10**12)


def watch(device, epochs, now):
    """Notes the generations so far and `now()` after each epoch, and stops after that many."""
    marks, finish_in_time = [(0, *now())], device.finish_in_time

    def finish_and_mark(expired):
        if len(marks) > epochs:
            raise KeyboardInterrupt
        reports = finish_in_time(expired)
        marks.append((marks[-1][0] + sum(report.generations for report in reports), *now()))
        return reports

    device.finish_in_time = finish_and_mark
    return marks


def per_round(marks):
    """Totals for a round of epochs, only the first of which has to wait for its commands."""
    start, first, *_, last = marks
    later = (EPOCHS_IN_A_ROUND - 1) / (len(marks) - 2)
    return [b - a + later * (c - b) for a, b, c in zip(start, first, last, strict=True)]


def simulated_round(board, settings, warm, epochs):
    """A round's generations, and the seconds of the core and of the host's CPU that it takes."""
    clock_hz = board.clock_mhz * 1e6
    pipe = SimulatedCore(board.config, board.clocks_per_byte, ROUND_TRIP, clock_hz)
    listen, simulating = (core := Core(pipe)).link._read, [0.0]

    def untimed_read(*arguments):
        before, heard = time.process_time(), listen(*arguments)
        simulating[0] += time.process_time() - before
        return heard

    core.link._read = untimed_read
    marks = watch(
        core, epochs, lambda: (core.cycles / clock_hz, time.process_time() - simulating[0])
    )
    cocgp.fit(*PROBLEMS["F4"][:2], settings, device=core, resume=warm)
    return per_round(marks)


def rate(board, args):
    X, y, _ = PROBLEMS["F4"]
    print(f"{board.name}: {board.config.lanes} lanes at {board.clock_mhz} MHz")
    rounds = []
    for seed in searching.seeds(args):
        # The model takes the search past its first round far sooner than the simulator would.
        settings = replace(PAPER, seed=seed)
        watch(model := Model(board.config), EPOCHS_IN_A_ROUND, tuple)
        warm = cocgp.fit(X, y, settings, device=model).checkpoint
        generations, seconds, host = simulated_round(board, settings, warm, args.epochs)

        projected = Projected(board)
        marks = watch(projected, args.epochs, lambda device=projected: (device.now(),))
        cocgp.fit(X, y, settings, device=projected, resume=warm)
        rounds.append((generations, seconds, host, per_round(marks)[1]))
        print(f"seed {seed}: {generations / seconds:.3g} generations a second", flush=True)
    generations, seconds, host, estimate = np.sum(rounds, axis=0)
    clocks = seconds * board.clock_mhz * 1e6 * board.config.lanes / generations
    print(f"projected: {generations / seconds:.3g}, at {clocks:.0f} clocks for a lane's generation")
    print(f"the host needs {host / seconds:.0%} of a core")
    print(f"projection.py, which `solve` uses, gives {generations / estimate:.3g}")


def timed_fit(X, y, settings, board):
    """In CPU time, or with a `board` in the time that a host with that board would take."""
    device = board and Projected(board)
    Clock.now = staticmethod(device.now if board else time.process_time)
    return cocgp.fit(X, y, settings, device=device)


def solve(board, args):
    def seconds(name, seed, islands, limit):
        X, y, tolerance = PROBLEMS[name]
        settings = replace(PAPER, tolerance=tolerance, seed=seed, time=limit, lanes=islands or None)
        result = timed_fit(X, y, settings, None if islands else board)
        return result.search_seconds if result.solved else math.inf

    middle = args.seeds // 2  # the place of the slowest run that the median depends on
    for islands in args.islands:
        seconds("F1", 0, islands, args.seconds)  # loads the kernels
        where = f"cpu with {islands} island(s)" if islands else f"{board.name}, projected"
        for name in args.only or ("F4", "F5"):
            times = []
            for seed in searching.seeds(args):
                limit = min([args.seconds, *sorted(times)[middle:]])
                times.append(seconds(name, seed, islands, limit))
                print(f"{times[-1]:.2f}", end=" ", flush=True)
                if times.count(math.inf) > middle:
                    break
            median = statistics.median(times + [math.inf] * (args.seeds - len(times)))
            shown = f"{median:.2f}" if median < math.inf else f"over {args.seconds:g}"
            print(f"\n{name}, {where}: median {shown} s", flush=True)


def laws(board, args):
    """A law that isn't recovered counts as taking the whole limit."""
    # Loading the model's kernels would be taken off a projected time twice.
    cocgp.fit(*PROBLEMS["F4"][:2], Settings(generations=1, device="model"))
    taken = {name: [] for name in args.devices}
    for place, law in enumerate(forms.read(args.path)):
        for seed in searching.seeds(args) if not args.only or law.name in args.only else ():
            X, y = law.draw(args.rows, rng := np.random.default_rng([seed, place]))
            for name, times in taken.items():
                settings = Settings(
                    time=args.seconds, seed=seed, device=name.replace("board", "model")
                )
                result = timed_fit(X, y, settings, board if name == "board" else None)
                found = law.is_met_by(forms.parsed(text := result.model.text(), X.shape[1]), rng)
                times.append(result.search_seconds if found else math.inf)
                print(name, law.name, seed, f"{times[-1]:.2f}", text * args.verbose, flush=True)
    for name, times in taken.items():
        mean = statistics.geometric_mean(np.minimum(times, args.seconds))
        print(f"{name}: {np.isfinite(times).sum()} of {len(times)}; geometric mean {mean:.2f} s")


def netlist(board, args):
    with Core(simulate_netlist(board, args.path)) as core:
        agreed = selftest.check(core, Model(core.config), args.epochs, args.first_seed)
    print(f"{core.lanes} lanes agree with the model over {agreed:,} node evaluations")


def main():
    def listed(kind):
        return lambda text: [kind(item) for item in text.split(",")]

    measures = {measure.__name__: measure for measure in (rate, solve, laws, netlist)}
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("measure", choices=measures)
    add("path", type=Path, nargs="?", help="laws: their file; netlist: where `cocgp build` wrote")
    add("--board", choices=BOARDS, default=DEFAULT_BOARD.name)
    add("--lanes", type=int)
    add("--first-seed", type=int, default=0)
    add("--seeds", type=int, default=1)
    add("--epochs", type=int, default=4, help="rate, netlist: to simulate; a rate needs 2 or more")
    add("--seconds", type=float, default=10.0, help="solve, laws: the limit of each search")
    add("--only", type=listed(str), help="solve, laws: names to run")
    add("--islands", type=listed(int), default=[0, 1, 4, 16], help="solve: on cpu; 0 is the board")
    add("--devices", type=listed(str), default=["cpu", "model", "board"], help="laws")
    add("--rows", type=int, default=200, help="laws: in each table")
    add("--verbose", action="store_true", help="laws: print each formula")
    args = parser.parse_args()
    board = BOARDS[args.board]
    board = replace(board, config=replace(board.config, lanes=args.lanes or board.config.lanes))
    measures[args.measure](board, args)


if __name__ == "__main__":
    main()
