"""Find a formula for one column of a table."""

import argparse
from pathlib import Path

from cocgp.cli import Outcome
from cocgp.cli.settings_options import add_settings_options, given_settings
from cocgp.cli.table_options import add_table_options
from cocgp.interruption import START_UP_SECONDS
from cocgp.settings import Settings

PATIENCE = START_UP_SECONDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DATA [options]"
    parser.add_argument(
        "data",
        metavar="DATA",
        help="a CSV, TSV, text, xlsx or Parquet file; - for stdin; or a benchmark, F1 to F5",
    )
    add = parser.add_argument_group("columns (by name, or by number from 1)").add_argument
    add("--target", metavar="COL", help="what to predict: numbers (default: the last) or labels")
    add(
        "--features",
        action="append",
        metavar="A,B",
        help="what to predict it from (default: the other columns of numbers)",
    )
    add("--classify", action="store_true", help="take the target as labels, even if numbers")
    add("--weights", metavar="COL", help="how much each row counts")
    add("--sigma", metavar="COL", help="each row's error bar")
    add("--group", metavar="COL", help="labels that share one form, but not all its constants")
    add("--holdout", type=_share, metavar="SHARE", help="keep these rows out, and score on them")

    add = parser.add_argument_group("results").add_argument
    add("--out", type=Path, metavar="MODEL.json", help="save the model, as the search goes")
    add("--resume", action="store_true", help="go on from the search saved in --out")
    add("--report", type=Path, metavar="R.html", help="write a page about the fit")
    add("--force", action="store_true", help="replace files that exist")
    add_settings_options(parser)
    add_table_options(parser)


def run(args: argparse.Namespace) -> Outcome:
    from cocgp.search import start_workers

    start_workers(Settings(**given_settings(args)))

    from cocgp.cli.fitting import fit_table

    return fit_table(args)


def _share(text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = 0
    if not 0 < share < 1:
        raise argparse.ArgumentTypeError("give a share between 0 and 1, such as 0.25")
    return share
