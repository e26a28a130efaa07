"""Check a board or the simulated core against the golden model, and measure its rate."""

import argparse
import math
from dataclasses import replace

from cocgp.cli import Outcome
from cocgp.errors import InputError

BOARD_SECONDS = 10.0  # for the chip to warm up, and a weak supply to show
SIMULATED_SECONDS = 0.5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--device", required=True, metavar="sim|board|PORT", help="`board` finds the port")
    add("--lanes", type=int, metavar="N", help="default: all of a board's, or one on sim")
    add("--format", help="the simulated core's number format (default: Q16.16)")
    add("--epochs", type=int, default=16, metavar="N", help="to compare (default: %(default)s)")
    add(
        "--seconds",
        type=float,
        metavar="S",
        help=f"of full load (default: {BOARD_SECONDS:g} on a board)",
    )
    add("--seed", type=int, default=0, metavar="N", help="of the random rows and programs")


def run(args: argparse.Namespace) -> Outcome:
    if args.device in ("cpu", "model"):
        raise InputError(f"selftest checks sim or a board, not {args.device}")
    for name, least in (("lanes", 1), ("epochs", 1), ("seed", 0), ("seconds", 0)):
        if (value := getattr(args, name)) is not None and not least <= value < math.inf:
            raise InputError(f"--{name} must be a number of at least {least}")

    from cocgp.devices import open_device, selftest
    from cocgp.devices.core import Core
    from cocgp.devices.software import Model

    with open_device(args.device, args.lanes, args.format) as core:
        assert isinstance(core, Core)
        with Model(replace(core.config, lanes=core.lanes)) as model:
            checked = selftest.check(core, model, args.epochs, args.seed)
            seconds = SIMULATED_SECONDS if core.cycles else BOARD_SECONDS
            rate = selftest.sustain(core, model, seconds if args.seconds is None else args.seconds)

    per_second = rate.node_evaluations / rate.seconds
    lines = [
        f"PASS: {core.lanes} lane(s) in {core.config.format} agree with the model over "
        f"{args.epochs} epochs and {checked:,} node evaluations, "
        f"and under full load for {rate.seconds:.1f} s",
        f"Measured rate: {per_second:.3g} node evaluations a second",
    ]
    if rate.cycles:
        lines[-1] += f" in simulation, or {rate.node_evaluations / rate.cycles:.2f} a clock"
    if core.link.recoveries:
        lines.append(f"The link recovered from {core.link.recoveries} error(s); check the cable")
    return Outcome(
        "\n".join(lines),
        {
            "passed": True,
            "lanes": core.lanes,
            "format": str(core.config.format),
            "checked_node_evaluations": checked,
            "node_evaluations_per_second": per_second,
            "link_recoveries": core.link.recoveries,
            **rate._asdict(),
        },
    )
