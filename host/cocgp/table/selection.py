"""Chooses the target, features and rows of a table, and says what it left out."""

import logging
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cocgp.dataset import Dataset
from cocgp.errors import InputError
from cocgp.table.cells import is_number
from cocgp.table.sentinels import suspected_sentinel
from cocgp.table.types import Column, Table
from cocgp.wording import counted, listed

log = logging.getLogger(__name__)

_ID = re.compile(r"(?i)#|(.*[ _.-])?id|idx|index|row[ _]?(id|names?|number)?|unnamed: 0|level_0")
_COUNTER = re.compile(
    r"(?i)(point|obs|record|serial|seq|counter|line|item|case"
    r"|((sample|test|point|run|trial|serial|lfd)\.?[ _-]?)?(nr|no|n°|num|number|#))\.?"
)
_DIGITS = r"[-+−]?\d[\d,]*(?:\.\d+)?"
_DRESSED_NUMBER = re.compile(  # with a unit, a currency, an error or an accountant's sign
    rf"{_DIGITS} ?(?:±|\+/?-) ?{_DIGITS}|"
    rf"-?[$€£¥] ?{_DIGITS}|\({_DIGITS}\)|{_DIGITS}(?:-| ?[%°$€£¥]\w?| [^\W\d][^\s\d]{{0,6}})?"
)


def select(
    table: Table,
    target: str | None = None,
    features: Sequence[str] | None = None,
    weights: str | None = None,
    check_sentinels: bool = True,
    *,
    numbers: Mapping[str, str | None] | None = None,
    labels: Mapping[str, str | None] | None = None,
    classify: bool | None = False,
) -> Dataset:
    """By default the target is the last column of numbers, and the features are the others.

    `numbers` and `labels` name more columns by their roles, as in {"sigma": "error"}. These become
    `sides`, and are no features. With `classify` the target holds labels, and is by default the
    last column of any kind. None classifies only a named target of text.
    """
    if not table.rows:
        raise InputError("the table has no rows")
    roles = {"weights": weights, **(numbers or {}), **(labels or {})}
    sides = {role: table.column(name) for role, name in roles.items() if name is not None}
    named = [table.column(name) for name in features or ()]
    free = _without(table.columns, [*sides.values(), *named])
    if target is not None:
        goal = table.column(target)
    else:
        goal = free[-1] if classify and free else _default_target(free, table, bool(named))
    notes = list(table.notes)
    inputs = named or _usable(_without(free, [goal]), table, notes)
    used = [*inputs, goal, *sides.values()]
    if len({column.name for column in used}) < len(used):
        options = listed(f"--{role}" for role in ("target", "features", *sides))
        raise InputError(f"a column is named twice among {options}")
    labelled = [sides[role] for role in labels or () if role in sides]
    labelled += [goal] if classify or (classify is None and _is_plain_text(goal)) else []
    for column in (measured := _without(used, labelled)):
        check_numeric(column, table)
    if not inputs:
        words = ((c.name, found[1]) for c in _without(free, used) if (found := _first_word(c)))
        why = next((f"; {name!r} holds text, such as {word[:60]!r}" for name, word in words), "")
        raise InputError(f"no column of numbers is left to compute {goal.name!r} from{why}")
    if check_sentinels:
        _refuse_sentinels(measured)

    texts = {column.name: labels_of(column) for column in labelled}
    absent = {name: cells == "" for name, cells in texts.items()}
    absent |= {c.name: ~np.isfinite(c.values) for c in measured if c.numbers < table.rows}
    kept = _complete_rows(absent, table, notes)
    if "weights" in sides:
        kept = _weighted_rows(sides["weights"], kept, notes)
    rows = slice(None) if kept.all() else kept
    y, *others = (texts.get(c.name, c.values)[rows].copy() for c in (goal, *sides.values()))
    classes: Any = ()
    if goal.name in texts:
        keys = y if goal.word_count else goal.values[rows]  # so that 5 comes before 10
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        classes, y = y[firsts], places
    extras = dict(zip(sides, others, strict=True))
    dataset = Dataset(
        X=table.stacked(inputs, rows),
        y=np.asarray(y, float),
        features=tuple(column.name for column in inputs),
        target=goal.name,
        weights=extras.pop("weights", None),
        lines=np.asarray(table.lines)[rows],
        sides=extras,
        classes=tuple(classes),
        side_names={role: column.name for role, column in sides.items()},
    )
    for note in notes:
        log.info("%s", note)
    default = f" (the last column{' of numbers' * (not classify)}; see --target)" * (target is None)
    log.info("Target: %s%s", goal.name, default)
    log.info("Features: %s", listed(dataset.features))
    for role, column in sides.items():
        log.info("%s: %s", role.capitalize(), column.name)
    log.info("Rows: %s of %s", f"{len(dataset.y):,}", f"{table.rows + table.skipped:,}")
    return dataset


def check_numeric(column: Column, table: Table) -> None:
    """Refuses a column that holds a word, with the remedy."""
    if not (first := _first_word(column)):
        return
    row, word = first
    found = f"line {table.lines[row]}: column {column.name!r} holds {word[:60]!r}"
    if is_number(word):
        raise InputError(f"{found}, with another decimal sign than the rest; see --decimal")
    if _DRESSED_NUMBER.fullmatch(word):
        raise InputError(f"{found}; write it as a plain number, or choose columns with --features")
    if column.is_text:
        raise InputError(f"{found}, and is text; choose columns with --target and --features")
    others = f" (and {counted(more, 'more word')})" if (more := column.word_count - 1) else ""
    remedy = f"--missing={shlex.quote(word)}" if word.isprintable() else "--missing"
    if all(other.word(row) for other in table.columns) or (row == 0 and not table.has_header):
        remedy += f"; if that line is the header, pass --header {table.lines[row]}"
    raise InputError(f"{found}{others} among its numbers; mend it, or skip such rows with {remedy}")


def _without(columns: list[Column], taken: list[Column]) -> list[Column]:
    names = {column.name for column in taken}
    return [column for column in columns if column.name not in names]


def _first_word(column: Column) -> tuple[int, str] | None:
    if column.words is None or not column.word_count:
        return None
    return (row := column.words.is_not_null().arg_max() or 0), column.words[row]


def _is_plain_text(column: Column) -> bool:
    word = column.is_text and _first_word(column)
    return bool(word and not (is_number(word[1]) or _DRESSED_NUMBER.fullmatch(word[1])))


def labels_of(column: Column) -> NDArray[Any]:
    """Each cell as text, which is empty where the cell is missing."""
    import polars as pl

    cells = pl.Series(column.values, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")
    return (
        (cells if column.words is None else column.words.fill_null(cells)).fill_null("").to_numpy()
    )


def _default_target(columns: list[Column], table: Table, has_features: bool) -> Column:
    usable = [c for c in columns if _reason_to_skip(c, table) not in ("text", "empty")]
    if not usable:
        raise InputError("no column of numbers is left to be the target")
    sound = [column for column in usable if not _reason_to_skip(column, table)]
    # The last column will do after all, if the only other one must be the feature.
    if not sound or (sound[-1] is usable[0] and not has_features):
        return usable[-1]
    goal = sound[-1]
    counts = table.rows > 4 and goal.values[0] in (0, 1) and (np.diff(goal.values) == 1).all()
    if counts and len(sound) > 2 - has_features and goal.name.lower() not in ("y", "target"):
        raise InputError(f"the last column, {goal.name!r}, only counts the rows; pass --target")
    return goal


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
    if _is_plain_text(column):
        return "text"
    if (filled := column.numbers + column.word_count) < table.rows / 2:
        return "over half missing; --features brings it in" if filled else "empty"
    return "row numbers; --features brings it in" if _numbers_rows(column, table) else ""


def _numbers_rows(column: Column, table: Table) -> bool:
    """Rows may since have been filtered or sorted, so an index needn't count by ones."""
    is_index = table.has_header and not column.is_named and column is table.columns[0]
    is_id = _ID.fullmatch(column.name)
    if table.rows < 3 or not (is_index or is_id or _COUNTER.fullmatch(column.name)):
        return False
    if (column.values != np.round(column.values)).any():
        return False
    steps = np.diff(np.sort(column.values))
    dense = (steps == 1).all() or (table.rows > 7 and (steps == 1).mean() > 0.5)
    return bool(is_index or (steps.all() and (is_id or dense)))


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


def _complete_rows(
    absent: dict[str, NDArray[np.bool_]], table: Table, notes: list[str]
) -> NDArray[np.bool_]:
    complete, gaps = np.ones(table.rows, bool), []
    for name, rows in absent.items():
        if count := np.count_nonzero(rows):
            gaps.append(f"{count:,} in {name}")
            complete &= ~rows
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
