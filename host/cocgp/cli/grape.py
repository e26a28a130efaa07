"""Evolve a program with loops from examples of its inputs and outputs."""

import argparse
import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from cocgp.cli import INTERRUPTED, Outcome
from cocgp.cli.meter import meter
from cocgp.cli.settings_options import whole_number
from cocgp.errors import InputError
from cocgp.files import claim, has_content, same_file, write_atomically
from cocgp.interruption import START_UP_SECONDS

if TYPE_CHECKING:
    from cocgp.grape import Progress, Result

PATIENCE = START_UP_SECONDS
SETTINGS = ("preset", "strategy", "evaluations", "time", "seed", "jobs", "subset")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("task", metavar="TASK", help="EXAMPLES.json, or factorial, exponentiation or sorting")
    add("--preset", metavar="auto|paper", help="the default search, or the published one")
    add("--strategy", metavar="eacp|mgg|sga|spea2", help="how to select (default: eacp)")
    add("--evaluations", type=whole_number, metavar="N", help="programs to try (paper: 5000000)")
    add("--time", type=float, metavar="S", help="seconds to search (auto, with no budget: 60)")
    add("--seed", type=whole_number, default=0, metavar="N", help="for the random choices")
    add(
        "--jobs",
        type=whole_number,
        metavar="N",
        help="cores for auto (default: all); doesn't change the result",
    )
    add("--subset", metavar="coevolved|random|all", help="the examples that auto scores on")
    add("--dot", type=Path, metavar="FILE", help="write a Graphviz drawing of the program")
    add("--force", action="store_true", help="replace the drawing if it exists")


def run(args: argparse.Namespace) -> Outcome:
    from cocgp import grape
    from cocgp.parallel import usable_cores

    given = {name: value for name in SETTINGS if (value := getattr(args, name)) is not None}
    given.setdefault("jobs", usable_cores())
    settings = grape.GrapeSettings(**given)
    if args.task in grape.PROBLEMS:
        task = grape.PROBLEMS[args.task](settings.seed)
    elif os.path.exists(args.task):
        task = grape.Problem(grape.read_examples(Path(args.task)))
    else:
        raise InputError(f"{args.task} is not a file, nor one of {', '.join(grape.PROBLEMS)}")
    if args.dot and same_file(args.dot, Path(args.task)):
        raise InputError(f"the drawing would replace the examples in {args.dot}")

    with claim(args.dot) if args.dot else nullcontext():
        if args.dot and has_content(args.dot) and not args.force:
            raise InputError(f"{args.dot} exists; add --force to replace it")
        with meter() as show:
            result = grape.synthesize(task, settings, lambda progress: show(_status(progress)))
        if args.dot:
            write_atomically(args.dot, grape.to_dot(result.program))

    python = grape.to_python(result.program)
    cost = f"{result.evaluations:,} evaluations in {result.search_seconds:.1f} s"
    data = {
        "solved": result.solved,
        "size": result.program.size,
        "evaluations": result.evaluations,
        "search_seconds": result.search_seconds,
        "python": python,
        "fitness": result.fitness,
        "checked": result.checked,
        "passed_checks": result.passed_checks,
        "supported": bool(result.evidence and result.evidence.is_enough),
        "verdict": " ".join(verdict := _verdict(result)),
        "seed": settings.seed,
        "interrupted": result.interrupted,
    }
    comments = [*verdict, f"{result.program.size} nodes; {cost}."]
    text = "".join(f"# {line}\n" for line in comments) + python.rstrip()
    return Outcome(text, data, INTERRUPTED if result.interrupted else 0)


def _status(progress: "Progress") -> str:
    fitness = progress.fitness
    state = (
        "a program fits; looking for a shorter one" if fitness >= 1 else f"fitness {fitness:.4f}"
    )
    return f"{progress.evaluations:,} evaluations, {state}"


def _verdict(result: "Result") -> list[str]:
    if not (evidence := result.evidence):
        why = "Interrupted" if result.interrupted else "Not solved"
        if result.fitness >= 1:
            return [f"{why}: this program fits, but hasn't passed examples kept from the search."]
        return [f"{why}: this is the best program found, with fitness {result.fitness:.4f} of 1."]
    if result.checked and not result.passed_checks:
        return ["Fits the training examples, but is wrong on larger inputs."]
    examples, bits, needed_bits = evidence
    weight = f"Their outputs hold {bits:,.0f} bits, and {needed_bits:.0f} rule out a lucky fit."
    if not evidence.is_enough:
        doubt = f"This program fits, but {examples} examples are too few to trust it."
        return [doubt, f"{weight} Add more, with varied outputs."]
    kept = f"{result.checked or 'none'} of them kept from its search"
    return [f"Solved: right on every example, {kept}.", weight]
