"""Projects a board's speed from its simulated core. Nothing here runs on a board.

rate:  the share of clocks that compute a node, and the host's time, in `auto`'s steady state.
solve: the time to solve F1 to F5, beside the CPU device's.
"""

import argparse
import math
import statistics
import time
from dataclasses import replace
from typing import NamedTuple

import searching  # first, because it limits NumPy to one thread

# isort: split
import numpy as np
from cocgp.search.auto.teams import CoreTeam

from cocgp import Settings
from cocgp.devices.core import Core
from cocgp.devices.software import Model
from cocgp.problems import PROBLEMS
from cocgp.search.loop import EPOCHS_IN_A_ROUND
from cocgp_boards import BOARDS, DEFAULT_BOARD
from cocgp_sim import SimulatedCore

ROUND_TRIP = 0.002  # seconds that USB adds, with the latency timer at 1 ms
WARM_ROUNDS = 2  # epochs have reached their full length by then
UNLIMITED = 10**12


class Mark(NamedTuple):
    """Totals at the end of an epoch."""

    nodes: int
    cycles: int
    host_seconds: float


def watch(device, working, methods, stop=lambda marks: False):
    """Marks each epoch, leaving out the CPU time spent in these methods of `working`."""
    marks, start, away = [Mark(0, device.cycles or 0, 0.0)], time.process_time(), 0.0

    def untimed(method):
        def call(*arguments):
            nonlocal away
            before = time.process_time()
            result = method(*arguments)
            away += time.process_time() - before
            return result

        return call

    for name in methods:
        setattr(working, name, untimed(getattr(working, name)))
    finish_epoch = device.finish_epoch

    def finish_and_mark():
        if stop(marks):
            raise KeyboardInterrupt
        reports = finish_epoch()
        nodes = marks[-1].nodes + sum(report.node_evaluations for report in reports)
        marks.append(Mark(nodes, device.cycles or 0, time.process_time() - start - away))
        return reports

    device.finish_epoch = finish_and_mark
    return marks, lambda: time.process_time() - start - away


def on_model(config, X, y, settings, stop):
    model = Model(config)
    marks, host_seconds = watch(model, model, ["finish_epoch"], stop)
    return searching.fit(X, y, settings, device=model), marks, host_seconds()


def on_core(board, X, y, settings, stop, resume=None):
    pipe = SimulatedCore(board.config, board.clocks_per_byte, ROUND_TRIP, board.clock_mhz * 1e6)
    core = Core(pipe)
    marks, _ = watch(core, pipe, ["read"], stop)
    searching.fit(X, y, settings, device=core, resume=resume)
    return marks


def rate(board, args):
    rng = np.random.default_rng(args.seed)
    a, b, c = X = rng.uniform(1, 5, (3, 200))
    y = a * b / (a + c) + np.cos(c) + rng.normal(0, 0.1, 200)
    settings = Settings(device="model", generations=UNLIMITED, seed=args.seed)

    # The model brings the search to its steady state far sooner than the simulator would.
    few_lanes = replace(board.config, lanes=min(board.config.lanes, CoreTeam.MOST))
    warm_epochs = WARM_ROUNDS * EPOCHS_IN_A_ROUND
    warm, *_ = on_model(few_lanes, X.T, y, settings, lambda marks: len(marks) > warm_epochs)
    start, first, *_, last = on_core(
        board, X.T, y, settings, lambda marks: len(marks) > args.epochs, warm.checkpoint
    )

    # The first epoch of each round waits for its rows, so it counts once and the others 63 times.
    later = (np.array(last) - first) / (args.epochs - 1)
    nodes, cycles, _ = np.array(first) - start + (EPOCHS_IN_A_ROUND - 1) * later
    lanes, clock_hz = board.config.lanes, board.clock_mhz * 1e6
    epoch_seconds, host_seconds = later[1] / clock_hz, later[2]
    print(f"{board.name}: {lanes} lanes at {board.clock_mhz} MHz, {last.cycles:,} clocks simulated")
    print(f"busy share: {nodes / cycles / lanes:.1%}")
    print(f"projected rate: {nodes / cycles * clock_hz:.3g} node evaluations a second")
    print(
        f"an epoch: {epoch_seconds * 1e3:.1f} ms on the board, {host_seconds * 1e3:.1f} ms of the "
        f"host's CPU ({host_seconds / epoch_seconds:.0%} of a core)"
    )


def solve(board, args):
    """`model` makes the same epochs as the core. Each is timed by the link or by the lanes."""
    X, y, _ = PROBLEMS["F4"]  # all five send the same amount, and this one is never solved at once
    settings = Settings(device="model", generations=UNLIMITED)
    start, first, *_, last = on_core(board, X, y, settings, lambda marks: len(marks) > args.epochs)
    first_cycles = first.cycles - start.cycles
    link_cycles = (last.cycles - first.cycles) / (args.epochs - 1)
    clocks_per_ms = board.clock_mhz * 1e3
    print(
        f"simulated: {first_cycles / clocks_per_ms:.1f} ms for the first epoch, "
        f"{link_cycles / clocks_per_ms:.1f} ms for each short one after it"
    )

    def board_ms(marks):
        nodes = np.diff([mark.nodes for mark in marks])
        cycles = np.maximum(nodes / board.config.lanes / args.share, link_cycles)
        cycles[:1] = first_cycles
        return cycles.sum() / clocks_per_ms

    def on_board(X, y, settings):
        settings = replace(settings, device="model", generations=UNLIMITED)
        result, marks, host = on_model(
            board.config, X, y, settings, lambda marks: board_ms(marks) > args.seconds * 1e3
        )
        return board_ms(marks) + host * 1e3 if result.solved else math.inf

    def on_cpu(X, y, settings):
        before = time.process_time()
        solved = searching.fit(X, y, replace(settings, time=args.seconds)).solved
        return (time.process_time() - before) * 1e3 if solved else math.inf

    for run in (on_board, on_cpu):
        X, y, tolerance = PROBLEMS["F3"]
        run(X, y, Settings(tolerance=tolerance))  # loads the kernels
    for name in args.only:
        X, y, tolerance = PROBLEMS[name]
        for run in (on_board, on_cpu):
            times = [run(X, y, Settings(tolerance=tolerance, seed=s)) for s in range(args.seeds)]
            solved, median = sum(map(math.isfinite, times)), statistics.median(times)
            print(
                f"{name} {run.__name__}: {solved}/{args.seeds}, median {median:.0f} ms", flush=True
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("measure", choices=["rate", "solve"])
    add("--board", choices=BOARDS, default=DEFAULT_BOARD.name)
    add("--lanes", type=int)
    add("--seed", type=int, default=0, help="rate: of the table and the search")
    add("--epochs", type=int, default=4, help="epochs to simulate, 2 or more")
    add("--seeds", type=int, default=5, help="solve: runs of each problem")
    add("--only", type=lambda text: text.split(","), default=list(PROBLEMS))
    add("--share", type=float, default=0.8, help="solve: the busy share that `rate` gave")
    add("--seconds", type=float, default=2.0, help="solve: the limit on either device")
    args = parser.parse_args()
    board = BOARDS[args.board]
    board = replace(board, config=replace(board.config, lanes=args.lanes or board.config.lanes))
    {"rate": rate, "solve": solve}[args.measure](board, args)


if __name__ == "__main__":
    main()
