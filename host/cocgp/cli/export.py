"""Write a saved model's formula as SymPy, LaTeX, Python, C, Verilog or a Graphviz graph."""

import argparse
import logging
from pathlib import Path

from cocgp.cli import Outcome
from cocgp.errors import InputError
from cocgp.export import TARGETS, render
from cocgp.export.summary import summary
from cocgp.files import same_file

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.json", help="a model from 'cocgp fit --out'")
    parser.add_argument("--to", required=True, choices=TARGETS, help="the language to write")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="PATH",
        help="a file instead of stdout; for Verilog, a folder for the module and its test bench",
    )
    parser.add_argument("--force", action="store_true", help="replace a file that is no export")
    parser.add_argument(
        "--index", type=int, metavar="N", help="another formula of the front, counted from 0"
    )
    parser.add_argument(
        "--format",
        metavar="auto|Q16.16",
        help="makes C fixed-point; Verilog's default is the search's format, or else auto",
    )
    parser.add_argument(
        "--max-error",
        type=float,
        metavar="ERROR",
        help="how far fixed point may stray from the formula (default: what the "
        "specification leaves, or else little beside the fit's own error)",
    )


def run(args: argparse.Namespace) -> Outcome:
    from cocgp.storage import load_model

    model = load_model(args.model)
    if args.out and same_file(args.out, Path(args.model)):
        raise InputError(f"--out {args.out} would overwrite the model")
    result = render(model, args.to, args.index, args.format, args.max_error)
    files = [str(path) for path in result.write(args.out, args.force)] if args.out else []
    if facts := result.facts:
        for line in summary(facts):
            log.info("%s", line)
    if files:
        log.info("wrote %s", " and ".join(files))
    data = {"to": args.to, "text": result.text, "files": files, **facts}
    return Outcome("" if files else result.text.rstrip("\n"), data)
