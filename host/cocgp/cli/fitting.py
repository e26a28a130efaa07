"""The steps of `cocgp fit`: check the outputs, read, search, save and tell."""

import argparse
import csv
import logging
import os
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cocgp import interruption
from cocgp.arrays import Floats
from cocgp.cli import INTERRUPTED, Outcome
from cocgp.cli.left_out import TELLING_SHARE, LeftOut, left_out
from cocgp.cli.meter import meter
from cocgp.cli.settings_options import given_settings
from cocgp.cli.summary import equation, facts_of, score, summary
from cocgp.cli.table_options import read_options
from cocgp.dataset import Dataset
from cocgp.errors import InputError
from cocgp.files import check_replaceable, claim, has_content, same_file
from cocgp.formula.expression import inputs_of
from cocgp.model import Model
from cocgp.problems import PROBLEMS
from cocgp.settings import Settings
from cocgp.table import Column, Table, read_table, select
from cocgp.wording import counted, listed

if TYPE_CHECKING:
    from cocgp.cli.saving import Earlier, Saver
    from cocgp.search.result import Result

log = logging.getLogger(__name__)

LONE_LEVERAGE, MOST_LONE_ROWS = 0.98, 4096  # a longer table is not looked at for such rows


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
    _suggest_groups(result.model, data, texts)
    _warn_of_rows(result.model, data)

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
        classify=True,
    )
    if args.sigma and (bad := np.flatnonzero(data.sides["sigma"] <= 0)).size:
        raise InputError(f"line {data.lines_of(bad.tolist())[0]}: an error bar must be above 0")
    texts = [] if args.group or data.classes else left_out(table)
    return data, table.rows + table.skipped, texts


def _as_seen(held: Dataset, whole: Dataset, model: Model) -> Dataset:
    """A held-out row's slope is that of the whole series, since those rows alone are too sparse."""
    if not model.rate:
        return held.as_seen_by(model)
    seen = whole.as_seen_by(model)
    return seen.take(np.flatnonzero(np.isin(seen.lines, held.lines)))  # type: ignore[arg-type]


def _suggest_groups(model: Model, data: Dataset, texts: list[LeftOut]) -> None:
    for column in texts:
        if (share := column.explains(model, data)) > TELLING_SHARE:
            message = "The labels in %s explain %.0f%% of what the formula misses; try --group %s"
            log.warning(message, column.name, 100 * share, shlex.quote(column.name))


def _warn_of_rows(model: Model, data: Dataset) -> None:
    """A specification holds for every row, so one wrong row can break it or bend the formula."""
    if not (model.specification and (allowed := model.specification.max_error)):
        return
    misses = np.abs(data.y - model.predict(data.X))
    if misses.max() > allowed:
        message = "The error of %g is not met: %s off by more, and line %d by %.3g."
        count, [line] = np.count_nonzero(misses > allowed), data.lines_of([int(misses.argmax())])
        log.warning(message, allowed, counted(count, "row"), line, misses.max())
    elif lone := data.lines_of(_lone_rows(model, data.X)):
        message = "Part of the formula is there only for %s %s. If a row is wrong, remove it."
        log.warning(message, "line" + "s" * (len(lone) > 1), listed(map(str, lone)))


def _lone_rows(model: Model, X: Floats) -> list[int]:
    """Those that the formula follows wherever they lie. A row at a column's end often is."""
    found = model.formula.uncertainty
    if not found or found.kind == "exact" or not found.sigma or len(X) > MOST_LONE_ROWS:
        return []
    leverages = (found.of_curve(model.formula.expression, X) / found.sigma) ** 2
    used = X[:, inputs_of(model.formula.expression)]
    is_inside = ((used.min(axis=0) < used) & (used < used.max(axis=0))).all(axis=1)
    return np.flatnonzero(is_inside & (leverages > LONE_LEVERAGE)).tolist()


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
