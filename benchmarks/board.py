"""Projects a board's speed from its simulated core. Nothing here runs on a board.

rate:    generations a second under `paper` with absolute error, simulated with the board's link.
solve:   the time to solve F4 and F5 that way, beside the CPU's on one core.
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
from projection import ROUND_TRIP, Projected

import cocgp
from cocgp import Settings
from cocgp.devices import selftest
from cocgp.devices.core import Core
from cocgp.devices.software import Cpu, Model
from cocgp.numerics.clock import Clock
from cocgp.problems import PROBLEMS
from cocgp.search.method import EPOCHS_IN_A_ROUND
from cocgp_boards import BOARDS, DEFAULT_BOARD
from cocgp_sim import SimulatedCore
from cocgp_sim.netlist import simulate_netlist

PAPER = Settings("paper", loss="absolute", generations=10**12)


def watch(device, epochs, now):
    """Notes the generations so far and `now()` after each epoch, and stops after that many."""
    marks, finish_epoch = [(0, *now())], device.finish_epoch

    def finish_and_mark():
        if len(marks) > epochs:
            raise KeyboardInterrupt
        reports = finish_epoch()
        marks.append((marks[-1][0] + sum(report.generations for report in reports), *now()))
        return reports

    device.finish_epoch = finish_and_mark
    return marks


def per_round(marks):
    """Totals for a round of epochs, only the first of which has to wait for its commands."""
    start, first, *_, last = marks
    later = (EPOCHS_IN_A_ROUND - 1) / (len(marks) - 2)
    return [b - a + later * (c - b) for a, b, c in zip(start, first, last, strict=True)]


def rate(board, args):
    X, y, _ = PROBLEMS[args.only[0]]
    settings, clock_hz = replace(PAPER, seed=args.first_seed), board.clock_mhz * 1e6

    # The model takes the search past its first round far sooner than the simulator would.
    watch(model := Model(board.config), EPOCHS_IN_A_ROUND, tuple)
    warm = cocgp.fit(X, y, settings, device=model).checkpoint

    pipe = SimulatedCore(board.config, board.clocks_per_byte, ROUND_TRIP, clock_hz)
    read, simulating = pipe.read, [0.0]

    def untimed_read(*arguments):
        before, data = time.process_time(), read(*arguments)
        simulating[0] += time.process_time() - before
        return data

    pipe.read = untimed_read
    core = Core(pipe)
    marks = watch(core, args.epochs, lambda: (core.cycles, time.process_time() - simulating[0]))
    cocgp.fit(X, y, settings, device=core, resume=warm)
    generations, clocks, _ = per_round(marks)
    host = (marks[-1][2] - marks[1][2]) * clock_hz / (marks[-1][1] - marks[1][1])
    print(f"{board.name}: {core.lanes} lanes at {board.clock_mhz} MHz")
    print(f"simulated {core.cycles:,} clocks, {core.cycles / simulating[0]:,.0f} a second")
    print(f"{clocks * core.lanes / generations:.0f} clocks for a lane's generation")
    print(f"projected: {generations / clocks * clock_hz:.3g} generations a second")
    print(f"the host needs {host:.0%} of a core")

    projected = Projected(board)
    marks = watch(projected, args.epochs, lambda: (projected.now(),))
    cocgp.fit(X, y, settings, device=projected, resume=warm)
    generations, seconds = per_round(marks)
    print(f"projection.py, which `solve` uses, gives {generations / seconds:.3g}")


def solve(board, args):
    def seconds(name, seed, lanes):
        X, y, tolerance = PROBLEMS[name]
        device = Cpu(lanes) if lanes else Projected(board)
        Clock.now = staticmethod(time.process_time if lanes else device.now)
        limit = args.cpu_seconds if lanes else args.board_seconds
        settings = replace(PAPER, tolerance=tolerance, seed=seed, time=limit)
        result = cocgp.fit(X, y, settings, device=device)
        return result.search_seconds if result.solved else math.inf

    for lanes in args.islands:
        seconds("F1", 0, lanes)  # loads the kernels
        for name in args.only:
            times = sorted(seconds(name, seed, lanes) for seed in searching.seeds(args))
            where = f"cpu with {lanes} island(s)" if lanes else f"{board.name}, projected"
            each = " ".join(f"{time:.2f}" for time in times)
            print(f"{name}, {where}: median {statistics.median(times):.2f} s of {each}", flush=True)


def netlist(board, args):
    with Core(simulate_netlist(board, args.folder)) as core:
        agreed = selftest.check(core, Model(core.config), args.epochs, args.first_seed)
    print(f"{core.lanes} lanes agree with the model over {agreed:,} node evaluations")


def main():
    def listed(kind):
        return lambda text: [kind(item) for item in text.split(",")]

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("measure", choices=["rate", "solve", "netlist"])
    add("folder", type=Path, nargs="?", help="netlist: where `cocgp build` wrote")
    add("--board", choices=BOARDS, default=DEFAULT_BOARD.name)
    add("--lanes", type=int)
    add("--epochs", type=int, default=5, help="epochs to simulate, 2 or more")
    add("--first-seed", type=int, default=0)
    add("--seeds", type=int, default=20, help="solve: runs of each problem")
    add("--only", type=listed(str), default=["F4", "F5"])
    add("--islands", type=listed(int), default=[0, 1, 4, 16], help="solve: on cpu; 0 is the board")
    add("--cpu-seconds", type=float, default=20.0, help="solve: the limit on cpu")
    add("--board-seconds", type=float, default=3.0, help="solve: the limit on the board")
    args = parser.parse_args()
    board = BOARDS[args.board]
    board = replace(board, config=replace(board.config, lanes=args.lanes or board.config.lanes))
    {"rate": rate, "solve": solve, "netlist": netlist}[args.measure](board, args)


if __name__ == "__main__":
    main()
