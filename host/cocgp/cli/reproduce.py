"""Regenerate a paper's results, or run a study of your own."""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cocgp.cli import INTERRUPTED, Outcome
from cocgp.cli.meter import meter
from cocgp.cli.settings_options import whole_number
from cocgp.errors import InputError

if TYPE_CHECKING:
    from cocgp.study.plan import Study

log = logging.getLogger(__name__)

MAX_JOBS = 1024
QUICK_RUNS = 3
QUICK_GENERATIONS = {"cgp": 10_000, "grape": 4_000}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", metavar="STUDY", help="coevolution, eacp, or a TOML file")
    add("--out", type=Path, required=True, metavar="DIR", help="a new folder, or one to go on in")
    add("--problems", type=_names, metavar="A,B", help="only these problems")
    add("--methods", type=_names, metavar="A,B", help="only these methods")
    add("--runs", type=whole_number, metavar="N", help="for each method on each problem")
    add(
        "--generations",
        type=whole_number,
        metavar="N",
        help="the cap on each run; for GRAPE, a generation is 50 evaluations",
    )
    add("--seed", type=whole_number, metavar="N", help="of the first run (default: 0)")
    add("--device", metavar="cpu|model|sim|PORT", help="where CGP runs (default: cpu)")
    add("--quick", action="store_true", help="a few short runs, in about a minute")
    add("--jobs", type=whole_number, metavar="N", help="local workers (default: the cores)")
    add("--scheduler", metavar="ADDR", help="a Dask scheduler to run on instead")


def run(args: argparse.Namespace) -> Outcome:
    from cocgp.parallel import usable_cores
    from cocgp.study.folder import Folder
    from cocgp.study.plan import read_study
    from cocgp.study.runner import complete

    study = _adjusted(read_study(args.study), args)
    runs = study.plan()
    on_board = any(run.settings.get("device", "cpu") not in ("cpu", "model", "sim") for run in runs)
    jobs = (1 if on_board else usable_cores()) if args.jobs is None else args.jobs
    if not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"jobs must be a whole number from 1 to {MAX_JOBS}, not {jobs}")
    if on_board and (jobs > 1 or args.scheduler):
        raise InputError("a board takes one run at a time, so leave out --jobs and --scheduler")

    with Folder.claim(args.out, study) as folder:
        try:
            with meter(len(runs)) as show:
                complete(
                    folder,
                    runs,
                    jobs,
                    args.scheduler,
                    lambda n: show(f"{n} of {len(runs)} runs", n),
                )
        except KeyboardInterrupt:
            log.warning("Interrupted. The finished runs are kept, and the same command goes on.")
            return Outcome("", {"out": str(args.out), "interrupted": True}, INTERRUPTED)

        from cocgp.study.page import write_results

        text, cells = write_results(folder, study, folder.sort(runs))
    log.info("The tables and plots are in %s", args.out / "report.html")
    return Outcome(text, {"out": str(args.out), "runs": len(runs), "cells": cells})


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _adjusted(study: "Study", args: argparse.Namespace) -> "Study":
    """The study with the command line's options in place of its own."""
    from cocgp.study.plan import checked_study

    given: dict[str, Any] = {}
    if args.quick:
        given = {"runs": QUICK_RUNS, "generations": QUICK_GENERATIONS[study.algorithm]}
    options = ("runs", "generations", "device", "seed", "problems")
    given |= {name: value for name in options if (value := getattr(args, name)) is not None}

    fields = study.model_dump()
    if args.methods is not None:
        if not args.methods or set(args.methods) - set(study.methods):
            raise InputError(f"--methods must name some of: {', '.join(study.methods) or 'none'}")
        fields["methods"] = {name: fields["methods"][name] for name in args.methods}
    for name, value in given.items():
        if name != "problems":
            for part in (fields["grid"], *fields["methods"].values()):
                part.pop(name, None)
        (fields if name in fields else fields["settings"])[name] = value
    return checked_study(fields)
