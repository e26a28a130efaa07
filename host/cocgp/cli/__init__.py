"""The `cocgp` command.

Each subcommand is a module with `add_arguments(parser)` and `run(args) -> Outcome`. It imports
what is heavy inside `run`, so that `--help` stays quick. One that has a result to give
after Ctrl-C sets `PATIENCE`, the CPU seconds that it may take to reach its search.
"""

import argparse
import atexit
import gc
import io
import json
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple, NoReturn

from cocgp import interruption
from cocgp.errors import CocgpError, InputError, as_host_errors

COMMANDS: tuple[str, ...] = ("fit", "predict", "export", "grape", "reproduce", "build", "selftest")
INTERRUPTED = 130


class Outcome(NamedTuple):
    """What a command prints on stdout: `text`, or `data` under `--json`."""

    text: str
    data: dict[str, Any]
    status: int = 0


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"cocgp {version('cocgp')}")
        parser.exit()


class _StderrHandler(logging.Handler):
    """Looks up stderr for each message, because a live display stands in for it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    atexit.register(gc.freeze)  # collecting Numba's and SymPy's objects at exit takes 0.3 s
    gc.set_threshold(50_000)  # and collecting them as they are made, a tenth of a short command
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with interruption.deferred(interruption.START_UP_SECONDS):
            return _run(_parser().parse_args(argv))
    except CocgpError as error:
        print(f"cocgp: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except MemoryError:
        print("cocgp: out of memory; try fewer rows or columns", file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"cocgp: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED


def _run(args: argparse.Namespace) -> int:
    with _messages(logging.WARNING if args.quiet else logging.INFO):
        with interruption.deferred(args.patience), as_host_errors():
            outcome = args.run(args)
    if text := _json(outcome.data) if args.json else outcome.text:
        print(text)
    sys.stdout.flush()
    return INTERRUPTED if interruption.requested.is_set() else outcome.status


@contextmanager
def _messages(level: int) -> Iterator[None]:
    handler = _StderrHandler()
    loggers = [logging.getLogger(name) for name in ("cocgp", "cocgp_sim", "cocgp_boards")]
    for logger in loggers:
        logger.setLevel(level)
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)


def _json(data: dict[str, Any]) -> str:
    """Strict JSON, in which a number that isn't finite is null."""
    from pydantic_core import to_json

    return json.dumps(json.loads(to_json(data, inf_nan_mode="null", fallback=lambda v: v.tolist())))


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="cocgp", description="Turn a table of measurements into a formula.")
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"cocgp.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print one JSON object")
        command.add_argument("--quiet", action="store_true", help="show no progress or notes")
        command.set_defaults(run=module.run, patience=getattr(module, "PATIENCE", 0))
    return parser
