"""The `cocgp` command.

Each subcommand is a module with `add_arguments(parser)` and `run(args) -> Outcome`. It imports
what is heavy inside `run`, so that `--help` stays quick.
"""

import argparse
import json
import logging
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple, NoReturn

from cocgp_hdl.errors import CocgpError, InputError

COMMANDS: tuple[str, ...] = ()


class Outcome(NamedTuple):
    """What a command prints on stdout: `text`, or `data` under `--json`."""

    text: str
    data: dict[str, Any]
    status: int = 0


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")


def main(argv: Sequence[str] | None = None) -> int:
    logging.basicConfig(format="%(message)s")
    for package in ("cocgp", "cocgp_sim", "cocgp_boards"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        args = _parser().parse_args(argv)
        outcome = args.run(args)
    except CocgpError as error:
        print(f"cocgp: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130
    if text := json.dumps(outcome.data) if args.json else outcome.text:
        print(text)
    return outcome.status


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="cocgp", description="Turn a table of measurements into a formula.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"cocgp.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print one JSON object")
        command.set_defaults(run=module.run)
    return parser
