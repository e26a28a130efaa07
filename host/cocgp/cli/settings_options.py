"""An option for each field of `Settings`."""

import argparse
import csv
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from cocgp.settings import COSTS, DEFAULT_SECONDS, LOSSES, PRESETS, SUBSETS, Settings


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def _columns(text: str) -> tuple[str, ...]:
    """A name may hold a comma if it is quoted."""
    return tuple(name.strip() for row in csv.reader(text.splitlines()) for name in row)


def whole_number(text: str) -> int:
    """Also takes 1e6."""
    if not float(text).is_integer():
        raise ValueError(text)
    return int(text) if text.isdecimal() else int(float(text))


_N = whole_number
_GROUPS: dict[str, dict[str, tuple[Callable[[str], Any], str, str]]] = {
    "search": {
        "time": (float, "S", f"seconds to search (with no budget: {DEFAULT_SECONDS:g})"),
        "generations": (_N, "N", "generations for each island; with --seed, fixes the result"),
        "tolerance": (float, "EPS", "stop once 97%% of the rows are within this"),
        "hit_share": (float, "SHARE", "another share than 0.97 for --tolerance"),
        "max_error": (float, "E", "the most that the formula and its exports may miss any row by"),
        "preset": (str, "|".join(PRESETS), "the default search, the published one, or plain CGP"),
        "loss": (str, "|".join(LOSSES), "what to minimise"),
        "functions": (_names, "add,mul,...", "the functions that formulas may use"),
        "max_size": (_N, "N", "the most nodes in a formula"),
        "cost": (str, "|".join(COSTS), "rank the front by size, or by its circuits' area"),
        "seed": (_N, "N", "for the random choices (default: 0)"),
    },
    "what you know": {
        "template": (str, "FORMULA", 'constants to fit and parts to find: "a*exp(-k*t) + f(x)"'),
        "start": (str, "FORMULA", "a formula to improve on"),
        "units": (str, "m=kg,v=m/s", "the columns' units, or 'headers' to read them there"),
        "increasing": (_columns, "A,B", "columns with which the target never falls"),
        "decreasing": (_columns, "A,B", "columns with which the target never rises"),
        "rate": (str, "TIME", "find the target's rate of change with this column"),
    },
    "device": {
        "device": (
            str,
            "cpu|model|sim|board|PORT",
            "the CPU, the core's model, Verilator or a board",
        ),
        "format": (str, "Q16.16", "the fixed-point format of model and sim"),
        "lanes": (_N, "N", "how many islands to run"),
        "jobs": (_N, "N", "cores to use (default: all); doesn't change the result"),
        "scheduler": (str, "ADDR", "a Dask scheduler to run the islands on"),
    },
    "algorithm (each preset has its own values)": {
        "columns": (_N, "N", "columns of the CGP grid"),
        "rows": (_N, "N", "rows of the CGP grid"),
        "levels_back": (_N, "N", "how many columns back a node may read"),
        "offspring": (_N, "N", "the lambda of (1+lambda)"),
        "mutations": (_N, "N", "the most genes mutated in an offspring"),
        "subset": (str, "|".join(SUBSETS), "the rows that offspring are scored on"),
        "predictor_rows": (_N, "N", "rows in a fitness predictor"),
        "predictors": (_N, "N", "predictors in their population"),
        "predictor_mutation": (float, "SHARE", "a predictor's chance of mutation"),
        "trainers": (_N, "N", "programs that predictors are scored on"),
        "trainer_period": (_N, "N", "generations in which the random trainers are renewed"),
        "epoch": (_N, "N", "generations between predictors"),
        "lag": (_N, "N", "epochs that the device runs ahead of the host"),
    },
}


def add_settings_options(parser: argparse.ArgumentParser) -> None:
    groups = {title: parser.add_argument_group(title) for title in _GROUPS}
    for title, options in _GROUPS.items():
        for name, (kind, metavar, text) in options.items():
            action = "extend" if kind is _columns else "store"
            groups[title].add_argument(
                option_name(name), action=action, type=kind, metavar=metavar, help=text
            )
    add = groups["what you know"].add_argument
    add("--positive", action="store_true", default=None, help="the target is always above 0")
    add("--define", action="append", metavar="F(U)=FORMULA", help="a function; may be repeated")


def given_settings(args: argparse.Namespace) -> dict[str, Any]:
    from cocgp.parallel import usable_cores

    values = {field.name: getattr(args, field.name, None) for field in fields(Settings)}
    given = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in values.items()
        if value is not None
    }
    return {"jobs": usable_cores()} | given


def option_name(field: str) -> str:
    return "--" + field.replace("_", "-")
