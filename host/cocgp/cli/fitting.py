"""The steps of `cocgp fit`: check the outputs, read, search, save and tell."""

import argparse
import csv
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cocgp import interruption
from cocgp.cli import INTERRUPTED, Outcome, advice
from cocgp.cli.left_out import LeftOut, left_out
from cocgp.cli.meter import meter
from cocgp.cli.settings_options import given_settings
from cocgp.cli.summary import equation, facts_of, score, summary
from cocgp.cli.table_options import read_options
from cocgp.dataset import Dataset
from cocgp.errors import InputError
from cocgp.files import check_replaceable, claim, has_content, same_file
from cocgp.model import Model
from cocgp.problems import PROBLEMS
from cocgp.settings import Settings
from cocgp.table import Column, Table, read_table, select

if TYPE_CHECKING:
    from cocgp.cli.saving import Earlier, Saver
    from cocgp.search.result import Result

log = logging.getLogger(__name__)


def fit_table(args: argparse.Namespace) -> Outcome:
    with _claimed_outputs(args):
        return _fit_table(args)


def _fit_table(args: argparse.Namespace) -> Outcome:
    earlier = _earlier_search(args)
    given = given_settings(args)
    settings = earlier.settings(given) if earlier else Settings(**given)
    if _is_benchmark(args.data) and settings.tolerance is None:
        settings = replace(settings, tolerance=PROBLEMS[args.data].tolerance)
    whole, rows_read, texts = _dataset(args)
    by_line = bool(earlier and earlier.run.split_by_line)
    data, held = (
        whole.split(args.holdout, settings.seed, by_line) if args.holdout else (whole, None)
    )

    saver = checkpoint = None
    if args.out:
        from cocgp.cli.saving import Saver

        saver = Saver(args.out, settings, data.fingerprint(), read_options(args).missing, by_line)
        if earlier:
            checkpoint = earlier.checkpoint(saver.fingerprint)
            saver.generations = earlier.run.generations
    result = _search(data, settings, saver, checkpoint)
    data, held = data.as_seen_by(result.model), held and _as_seen(held, whole, result.model)
    advice.suggest_groups(result.model, data, texts)
    advice.warn_of_rows(result.model, data, result.outliers)

    status = 0
    if result.stopped:
        log.warning("Stopped early: %s", result.stopped)
        status = INTERRUPTED if result.stopped == "interrupted" else 1
    with interruption.deferred():
        try:
            _write_outputs(args, saver, result, settings, data, held)
        except InputError as error:
            log.error("cocgp: %s", error)  # the formula is still printed, so that nothing is lost
            status = 1
        except KeyboardInterrupt:
            status = INTERRUPTED
        facts = facts_of(result, data, held) | {"rows_read": rows_read}
        return Outcome("" if args.json else summary(result.model, facts, settings), facts, status)


@contextmanager
def _claimed_outputs(args: argparse.Namespace) -> Iterator[None]:
    if args.resume and not args.out:
        raise InputError("--resume needs --out, the file that the search was saved in")
    if args.out and args.report and same_file(args.out, args.report):
        raise InputError("--out and --report name the same file")
    source = Path("/dev/stdin" if args.data == "-" else args.data)
    with ExitStack() as claims:
        for path in filter(None, (args.out, args.report)):
            if same_file(path, source):
                raise InputError(f"{path} is the input table; choose another name for the result")
            claims.enter_context(claim(path))
        if args.out and has_content(args.out) and not (args.resume or args.force):
            raise InputError(
                f"{args.out} exists; pass --resume to go on from it, or --force to replace it"
            )
        if args.report and not args.force:
            from cocgp.report import SIGNATURE

            check_replaceable(args.report, "a report", SIGNATURE)
        yield


def _earlier_search(args: argparse.Namespace) -> "Earlier | None":
    if not args.resume:
        return None
    if not has_content(args.out):
        log.info("Nothing is saved in %s yet, so the search starts afresh.", args.out)
        return None
    from cocgp.cli.saving import Earlier

    return Earlier.load(args.out)


def _is_benchmark(source: str) -> bool:
    return source in PROBLEMS and not os.path.isfile(source)


def _dataset(args: argparse.Namespace) -> tuple[Dataset, int, list[LeftOut]]:
    """The rows to fit, how many the table had, and the columns that might have been groups."""
    if _is_benchmark(args.data):
        X, y, _ = PROBLEMS[args.data]
        table = Table([Column("x", X[:, 0]), Column("y", y)], range(1, len(y) + 1))
    else:
        table = read_table(args.data, read_options(args))
    features = [name for text in args.features or () for name in _split_names(text, table)]
    checked = "none" not in args.missing
    data = select(
        table,
        args.target,
        features,
        args.weights,
        checked,
        numbers={"sigma": args.sigma},
        labels={"group": args.group},
        classify=args.classify or None,
    )
    if args.sigma and (bad := np.flatnonzero(data.sides["sigma"] <= 0)).size:
        raise InputError(f"line {data.lines_of(bad.tolist())[0]}: an error bar must be above 0")
    texts = [] if args.group or data.classes else left_out(table)
    if not data.classes:
        advice.suggest_classes(table, data, [] if args.target else texts)
    return data, table.rows + table.skipped, texts


def _as_seen(held: Dataset, whole: Dataset, model: Model) -> Dataset:
    """A held-out row's slope is that of the whole series, since those rows alone are too sparse."""
    if not model.rate:
        return held.as_seen_by(model)
    seen = whole.as_seen_by(model)
    return seen.take(np.flatnonzero(np.isin(seen.lines, held.lines)))  # type: ignore[arg-type]


def _split_names(text: str, table: Table) -> list[str]:
    """A name may hold a comma if it is quoted, or has a --features to itself."""
    if table.find(text):
        return [text]
    names = [name.strip() for row in csv.reader(text.splitlines()) for name in row]
    return [name for name in names if name] or [text]


def _search(
    data: Dataset, settings: Settings, saver: "Saver | None", checkpoint: dict[str, Any] | None
) -> "Result":
    from cocgp.search import fit

    def watch(result: "Result") -> None:
        if saver:
            saver.save_if_due(result)
        model, seconds, generations = result.model, settings.seconds, settings.generations
        done = max(
            result.search_seconds / (seconds or inf), result.generations / (generations or inf)
        )
        status = f"{result.generations:,} generations, {score(model)}"
        show(status, done, lambda: f"\n{equation(model)}")

    with meter(total=1) as show:
        return fit(
            data.X,
            data.y,
            settings,
            weights=data.weights,
            sigma=data.sides.get("sigma"),
            groups=data.sides.get("group"),
            group=data.side_names.get("group", ""),
            classes=data.classes,
            features=data.features,
            target=data.target,
            progress=watch,
            resume=checkpoint,
        )


def _write_outputs(
    args: argparse.Namespace,
    saver: "Saver | None",
    result: "Result",
    settings: Settings,
    data: Dataset,
    held: Dataset | None,
) -> None:
    outputs = filter(None, (args.out, args.report))
    if result.stopped and not result.generations and any(map(has_content, outputs)):
        log.warning("Kept the earlier results as they were, because the search had not begun.")
        return
    if saver and saver.save(result):
        log.info("Saved the model in %s", args.out)
    elif saver:
        log.warning("Kept %s as it was, because it holds a longer search than this.", args.out)
    if args.report:
        from cocgp.report import write_report

        try:
            write_report(args.report, result, settings, data, held)
        except Exception as error:  # whatever a chart trips over, the formula must be printed
            raise InputError(f"the report failed: {error}") from error
        log.info("Wrote the report to %s", args.report)
