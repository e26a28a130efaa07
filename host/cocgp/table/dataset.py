"""Chooses the target, features and rows of a table, and says what it left out."""

import hashlib
import logging
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cocgp.arrays import Floats
from cocgp.errors import InputError
from cocgp.formula.scores import r2
from cocgp.model import Model
from cocgp.table.cells import is_dressed_number, is_number
from cocgp.table.sentinels import suspected_sentinel
from cocgp.table.types import Column, Table, counted, listed

log = logging.getLogger(__name__)

_ROW_LABEL = re.compile(
    r"col1|#|id|idx|index|row[ _]?(id|names?|number)?|unnamed: 0"
    r"|(point|obs|record|((sample|test|point|run|lfd)\.?[ _-]?)?(nr|no|n°|num|number|#))\.?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Dataset:
    """Finite rows, ready for a search."""

    X: Floats
    y: Floats
    features: tuple[str, ...]
    target: str
    weights: Floats | None = None

    def take(self, rows: NDArray[np.intp]) -> "Dataset":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, X=self.X.T.take(rows, axis=1).T, y=self.y[rows], weights=weights)

    def split(self, share: float, seed: int) -> tuple["Dataset", "Dataset"]:
        """The rows to search on, and a random `share` of rows held out."""
        rows, held = len(self.y), round(share * len(self.y))
        if not 2 <= held <= rows - 2:
            raise InputError(
                f"--holdout {share:g} takes {held} of {rows} rows; each side needs at least 2"
            )
        order = np.random.default_rng(seed).permutation(rows)
        return self.take(np.sort(order[held:])), self.take(np.sort(order[:held]))

    def r2(self, model: Model, index: int | None = None) -> float:
        with np.errstate(all="ignore"):
            return r2(self.y, model.predict(self.X, index), self.weights)

    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.features, self.target)).encode())
        for values in (*self.X.T, self.y, *(() if self.weights is None else (self.weights,))):
            digest.update(np.ascontiguousarray(values, dtype="<f8").data)
        return digest.hexdigest()


def select(
    table: Table,
    target: str | None = None,
    features: Sequence[str] | None = None,
    weights: str | None = None,
    check_sentinels: bool = True,
) -> Dataset:
    """By default the target is the last column of numbers, and the features are the others."""
    if not table.rows:
        raise InputError("the table has no rows")
    weighting = [] if weights is None else [table.column(weights)]
    named = [table.column(name) for name in features or ()]
    free = _without(table.columns, weighting + named)
    goal = _last_numeric(free) if target is None else table.column(target)
    notes = list(table.notes)
    inputs = named or _usable(_without(free, [goal]), table, notes)
    used = [*inputs, goal, *weighting]
    if len({column.name for column in used}) < len(used):
        raise InputError("a column is named twice among --target, --features and --weights")
    for column in used:
        check_numeric(column, table)
    if not inputs:
        raise InputError(f"no column of numbers is left to compute {goal.name!r} from")
    if check_sentinels:
        _refuse_sentinels(used)

    kept = _complete_rows(used, table, notes)
    if weighting:
        kept = _weighted_rows(weighting[0], kept, notes)
    rows = slice(None) if kept.all() else kept
    dataset = Dataset(
        X=table.stacked(inputs, rows),
        y=goal.values[rows].copy(),
        features=tuple(column.name for column in inputs),
        target=goal.name,
        weights=weighting[0].values[rows].copy() if weighting else None,
    )
    for note in notes:
        log.info("%s", note)
    default = " (the last column of numbers; see --target)" if target is None else ""
    log.info("Target: %s%s", goal.name, default)
    log.info("Features: %s", listed(dataset.features))
    if weighting:
        log.info("Weights: %s", weighting[0].name)
    log.info("Rows: %s of %s", f"{len(dataset.y):,}", f"{table.rows:,}")
    return dataset


def check_numeric(column: Column, table: Table) -> None:
    """Refuses a column that holds a word, with the remedy."""
    if not column.words:
        return
    row, word = column.first_word
    found = f"line {table.lines[row]}: column {column.name!r} holds {word[:60]!r}"
    if is_number(word):
        raise InputError(f"{found}, with another decimal sign than the rest; see --decimal")
    if is_dressed_number(word):
        raise InputError(f"{found}; write it as a plain number, or choose columns with --features")
    if column.is_text:
        raise InputError(f"{found}, and is text; choose columns with --target and --features")
    others = f" (and {counted(column.words - 1, 'more word')})" if column.words > 1 else ""
    remedy = f"--missing={shlex.quote(word)}" if word.isprintable() else "--missing"
    all_words = all(other.words and other.first_word[0] == row for other in table.columns)
    if all_words or (row == 0 and not table.has_header):
        remedy += f"; if that line is the header, pass --header {table.lines[row]}"
    raise InputError(f"{found}{others} among its numbers; mend it, or skip such rows with {remedy}")


def _without(columns: list[Column], taken: list[Column]) -> list[Column]:
    names = {column.name for column in taken}
    return [column for column in columns if column.name not in names]


def _is_plain_text(column: Column) -> bool:
    return column.is_text and not is_dressed_number(column.first_word[1])


def _last_numeric(columns: list[Column]) -> Column:
    for column in reversed(columns):
        if not _is_plain_text(column) and (column.words or column.numbers):
            return column
    raise InputError("no column of numbers is left to be the target")


def _usable(columns: list[Column], table: Table, notes: list[str]) -> list[Column]:
    reasons = {column.name: _reason_to_skip(column, table) for column in columns}
    if all(reasons.values()):
        # With nothing else to go on, a sparse or counting column must be what the user means.
        reasons = {name: why if why in ("text", "empty") else "" for name, why in reasons.items()}
    for reason in dict.fromkeys(filter(None, reasons.values())):
        names = [name for name, why in reasons.items() if why == reason]
        notes.append(f"Left out {counted(len(names), 'column')} ({reason}): {listed(names)}")
    return [column for column in columns if not reasons[column.name]]


def _reason_to_skip(column: Column, table: Table) -> str:
    if column.words:
        return "text" if _is_plain_text(column) else ""
    if column.numbers < table.rows / 2:
        return "over half missing; --features brings it in" if column.numbers else "empty"
    labelled = table.has_header and _ROW_LABEL.fullmatch(column.name)
    if labelled and table.rows > 2 and np.all(np.diff(column.values) == 1):
        return "row numbers; --features brings it in"
    return ""


def _refuse_sentinels(columns: list[Column]) -> None:
    suspects = {column.name: suspected_sentinel(column.values) for column in columns}
    marks = {name: repr(v).removesuffix(".0") for name, v in suspects.items() if v is not None}
    if marks:
        values = list(dict.fromkeys(marks.values()))
        raise InputError(
            f"{listed(values)} in {listed(marks, 4)} may stand for missing values; "
            f"pass {' '.join(f'--missing={value}' for value in values)} to skip those rows, "
            "or --missing=none to fit them as data"
        )


def _complete_rows(columns: list[Column], table: Table, notes: list[str]) -> NDArray[np.bool_]:
    complete, gaps = np.ones(table.rows, bool), []
    for column in columns:
        if absent := table.rows - column.numbers:
            gaps.append(f"{absent:,} in {column.name}")
            complete &= np.isfinite(column.values)
    if not gaps:
        return complete
    if not complete.any():
        raise InputError(
            f"every row has a missing cell ({listed(gaps, 6)}); choose columns with --features"
        )
    lost = counted(table.rows - np.count_nonzero(complete), "row")
    notes.append(
        f"Left out {lost} with a missing or infinite cell, first at line "
        f"{table.lines[int(complete.argmin())]}: {listed(gaps, 6)}"
    )
    return complete


def _weighted_rows(column: Column, rows: NDArray[np.bool_], notes: list[str]) -> NDArray[np.bool_]:
    weights = column.values[rows]
    if weights.min() < 0 or weights.max() == 0:
        raise InputError(f"the weights in {column.name!r} must be 0 or more, and not all 0")
    if zeros := np.count_nonzero(weights == 0):
        notes.append(f"Left out {counted(zeros, 'row')} of weight 0.")
    return rows & (column.values > 0)
