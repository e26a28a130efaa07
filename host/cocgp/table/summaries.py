"""Finds the rows that are no measurements: totals, other statistics, and remarks at the end."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from cocgp.arrays import Floats
from cocgp.table.types import Table

_STATISTICS: dict[str, list[Callable[[Floats], object]]] = {
    r"(grand |sub-? ?)?totals?|sum|summe|gesamt|somme|totale": [np.sum],
    r"mean|average|avg|mittelwert|durchschnitt|moyenne|promedio": [np.mean],
    r"median": [np.median],
    r"s\.?d|std|st(d|andard)?[. _]*dev(iation)?(\.[sp])?": [np.std, partial(np.std, ddof=1)],
    r"sem?|st(d|andard)?[. _]*err(or)?": [lambda x: np.std(x, ddof=1) / len(x) ** 0.5],
    r"var(iance)?": [np.var, partial(np.var, ddof=1)],
    r"min(imum)?": [np.min],
    r"max(imum)?": [np.max],
    r"n|count": [len],
}
_LABEL = r"(?i)^(?:{})[.:]?(?: \(.*\))?$"
_ALSO_NAMES = re.compile(r"(?i)n|sd|sem?|var|min|max")  # of elements, states and people
_PROSE = re.compile(r":( |$)|( [^ ]+){3}")
_MOST_AT_THE_END = 20
_MOST_CHECKED = 200  # rows, by arithmetic
_LONGEST_CHECKED = 100_000  # table


def drop_summaries(table: Table) -> None:
    if len(table.columns) < 2:
        return
    end = table.rows  # of the rows above the closing remarks
    while table.rows - end < _MOST_AT_THE_END and _is_remark(table, end - 1):
        end -= 1
    summaries = set(_labelled_summaries(table, end))
    if not summaries and 5 < end <= _LONGEST_CHECKED and _is_bare_total(table, end - 1):
        summaries.add(end - 1)
    # Once a block of statistics has begun, it runs to the end, whatever its other rows are called.
    start = min((row for row in summaries if end - row <= min(row / 2, 10)), default=end)
    if all(row in summaries or _has_own_label(table, row) for row in range(start, end)):
        summaries.update(range(start, end))
    remarks = {*range(end, table.rows)}
    while summaries and _is_remark(table, title := min(summaries | remarks) - 1):
        remarks.add(title)
    table.drop({"summary": sorted(summaries), "remark": sorted(remarks - summaries)})


def _labelled_summaries(table: Table, end: int) -> Iterator[int]:
    """A label alone marks a summary only below all the data; elsewhere its numbers must agree."""
    labels, first = dict[int, str](), max(table.rows - _LONGEST_CHECKED, 0)
    for words in (column.words for column in table.columns if column.words is not None):
        found = words[first:].str.contains(_LABEL.format("|".join(_STATISTICS))).arg_true()
        labels.update((row, words[row]) for row in first + found.tail(_MOST_CHECKED))
    if not labels:
        return
    data, uses = np.setdiff1d(np.arange(end), list(labels), True), Counter(labels.values())
    lowest = max(data.max(initial=0), table.rows - _MOST_AT_THE_END)
    for previous, row in pairwise([-1, *sorted(labels)]):
        label = labels[row]
        if row > lowest and uses[label] == 1 and not _ALSO_NAMES.fullmatch(label):
            yield row
        elif table.rows <= _LONGEST_CHECKED:
            pools = data, data[data < row], data[(previous < data) & (data < row)]
            [statistics] = [s for p, s in _STATISTICS.items() if re.match(_LABEL.format(p), label)]
            if any(_agrees(table, row, pool, each) for pool in pools for each in statistics):
                yield row


def _is_remark(table: Table, row: int) -> bool:
    """Words without a number. One bare word in a text column is a row whose cells are missing."""
    if row < 1 or any(np.isfinite(column.values[row]) for column in table.columns):
        return False
    set_apart = table.lines[row] - table.lines[row - 1] > 1
    for column in table.columns:
        if word := column.word(row):
            return bool(set_apart or not column.is_text or _PROSE.search(word))
    return False


def _has_own_label(table: Table, row: int) -> bool:
    columns = (column.words for column in table.columns if column.words is not None)
    return any(words[row] and (words == words[row]).sum() == 1 for words in columns)


def _is_bare_total(table: Table, row: int) -> bool:
    """With no label to go by, it must hold sums, of two columns or more, that dwarf their rows."""
    large = [
        abs(column.values[row]) > 2 * np.fmax.reduce(np.abs(column.values[:row]))
        for column in table.columns
    ]
    return sum(large) > 1 and _agrees(table, row, range(row), np.sum)


def _agrees(
    table: Table, row: int, pool: Sequence[int] | np.ndarray, statistic: Callable[[Floats], object]
) -> bool:
    """Whether each number of the row is that statistic of its column, as far as it was printed."""
    agreed = False
    for column in table.columns:
        if np.isfinite(value := column.values[row]):
            values = column.values[pool]
            if len(values := values[np.isfinite(values)]) < 2:
                return False
            decimals = len(np.format_float_positional(value, trim="-").partition(".")[2])
            slack = 0.5 * 10.0**-decimals + 1e-3 * np.std(values) + 1e-9 * abs(value)
            if not (agreed := bool(abs(value - statistic(values)) <= slack)):
                return False
    return agreed
