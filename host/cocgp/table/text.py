"""Reads delimited and blank-separated text. Polars splits the cells, once odd lines are mended."""

import codecs
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import polars as pl

from cocgp.errors import InputError
from cocgp.table.builder import Builder
from cocgp.table.cells import is_number
from cocgp.table.layout import Layout, find_layout
from cocgp.table.types import MAX_COLUMNS, MAX_LINE, ReadOptions, Record, Table
from cocgp.wording import counted

BLOCK_BYTES = 8_000_000
MAX_PREAMBLE = 2_000
_HEAD_CHARACTERS = 60_000
_SEPARATORS = ("\t", ";", ",", "|", " ")
_SPACED_CELL = re.compile(r'"[^"]*"|\S+')
_BREAK = "\x1e"  # stands for a line break within a cell, so that each row is one line


def read_text(path: Path, options: ReadOptions, keep_text: bool) -> Table:
    """The file must be UTF-8, with lines that end in LF or CRLF."""
    separator, layout = _best_layout(_head(path, options.header or 0), options)
    line = layout.rows[0].line
    builder = Builder(layout, _count_lines(path) - line + 1, options, keep_text, separator)
    for block in _blocks(path, line - 1, separator, layout.width):
        if (frame := _regular(block, separator, builder)) is not None:
            builder.add(frame, line + np.arange(frame.height))
            line += frame.height
            continue
        lines, numbers = _mended(
            block.decode().replace("\r\n", "\n"), separator, line, layout.width
        )
        frame = _split(lines, separator, layout.width)
        extra = _count_cells(lines.str.strip_chars_end(f"{separator},; "), separator) - layout.width
        # Between blanks there is no telling which cell of a short row is the missing one.
        for row in (extra != 0 if separator == " " else extra > 0).arg_true():
            cells = [(cell or "").strip() for cell in frame.row(row)]
            if any(map(is_number, cells)) and not layout.is_comment(cells):
                raise InputError(
                    f"line {numbers[row]} has {counted(layout.width + extra[row], 'cell')} where "
                    f"the table has {layout.width}; mend it, or pass --separator or --header"
                )
        builder.add(frame, numbers)
        line += _count_breaks(block)
    return builder.table()


def _count_lines(path: Path) -> int:
    breaks, block = 0, b""
    with path.open("rb") as file:
        for block in iter(partial(file.read, 1 << 18), b""):
            breaks += _count_breaks(block)
    return breaks + (not block.endswith(b"\n"))


def _count_breaks(block: bytes) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def _blocks(path: Path, skipped: int, separator: str, width: int) -> Iterator[bytes]:
    """The rest of the file, cut only after a line that is clearly a whole row."""
    with path.open("rb") as file:
        for _ in range(skipped):
            file.readline()
        least = BLOCK_BYTES // 8  # the first shows the decimal sign, and is slower to read
        while file.peek(1):
            start = file.tell()
            file.seek(start + least)
            least = BLOCK_BYTES
            for line in islice(file, 1, MAX_PREAMBLE):
                if line.count(separator.encode()) >= width - 1 and line.count(b'"') % 2 == 0:
                    break
            size = file.tell() - file.seek(start)
            block = file.read(size).removeprefix(codecs.BOM_UTF8)
            yield block if file.peek(1) else block.rstrip(b"\r\n") + b"\n"


def _regular(block: bytes, separator: str, builder: Builder) -> pl.DataFrame | None:
    """The block's rows, if no line needs mending. Polars reads the numbers too, where it may."""
    spaced = separator == " "
    if (quoted := b'"' in block) and not _has_tidy_quotes(block, separator):
        return None
    numeric = builder.layout.numeric
    # Polars would take these for decimal signs, or can't tell us that they were.
    doubtful = {None: ".,", ",": ".", ".": ""}[builder.decimal].replace(separator, "")
    typed = not builder.keep_text and not any(sign.encode() in block for sign in doubtful)
    kinds = [pl.Float64 if typed and is_numeric else pl.String for is_numeric in numeric]
    try:
        marks, comma = builder.layout.marks if typed else [], builder.decimal == ","
        options = {"null_values": marks or None, "decimal_comma": comma}
        frame = _parse(block, separator, kinds, has_header=False, **options)
    except (pl.exceptions.PolarsError, OSError):  # it takes text that starts "x^" for compressed
        return None
    gaps = frame.null_count().row(0)
    if not frame.height or (spaced and (any(gaps) or b"\t" in block)):
        return None
    if quoted and frame.height != _count_breaks(block):  # a cell of several lines
        return None
    # A row with no number may be an empty line, or a row of marks.
    numbers = pl.col(pl.Float64).is_not_null()
    if pl.Float64 in kinds and all(gap for gap, used in zip(gaps, numeric, strict=True) if used):
        return frame if frame.select(pl.any_horizontal(numbers).all()).item() else None
    return frame


def _parse(text: bytes, separator: str, kinds: list[Any], **options: Any) -> pl.DataFrame:
    schema = {str(index): kind for index, kind in enumerate(kinds)}
    return pl.read_csv(text, separator=separator, schema=schema, **options)


def _split(lines: pl.Series, separator: str, width: int) -> pl.DataFrame:
    names = separator.join(map(str, range(width)))  # or Polars would judge by the first row
    text = "\n".join([names, *lines.to_list(), ""])
    frame = _parse(text.encode(), separator, [pl.String] * width, truncate_ragged_lines=True)
    return frame.select(pl.all().str.replace_all(_BREAK, "\n")) if _BREAK in text else frame


def _count_cells(lines: pl.Series, separator: str) -> pl.Series:
    unquoted = lines.str.replace_all('"[^"]*"', "")
    return unquoted.str.count_matches(separator, literal=True).cast(pl.Int64) + 1


def _has_tidy_quotes(block: bytes, separator: str) -> bool:
    """Whether each pair encloses a whole cell, and can't be two ditto marks."""
    text = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    opens, closes = quotes[::2], quotes[1::2]
    if len(opens) != len(closes):
        return False
    before, after = text[opens - 1], text[closes + 1]
    strays = (before.tobytes() + after.tobytes()).translate(None, f'{separator}"\r\n'.encode())
    firsts = text[opens[before != ord('"')] + 1].tobytes()  # of the cells
    return not strays and not any(sign in firsts for sign in f"{separator} \t".encode())


def _mended(text: str, separator: str, first_line: int, width: int) -> tuple[pl.Series, Any]:
    """A line of strict CSV for each row, and its number in the file."""
    text = text.removesuffix("\n").replace(_BREAK, " ")
    if separator == " ":
        rows = (_SPACED_CELL.findall(t) if '"' in t else t.split() for t in text.split("\n"))
        text = "\n".join(map(" ".join, rows))
    if '"' in text:
        text = "".join(_with_strict_quotes(f"{text}\n", separator, first_line, width))[:-1]
    lines = pl.Series(text.split("\n"))
    spans = lines.str.count_matches(_BREAK).to_numpy().astype(np.int64) + 1
    return lines, first_line + np.cumsum(spans) - spans


def _with_strict_quotes(text: str, separator: str, first_line: int, width: int) -> Iterator[str]:
    """A quote that encloses no cell is part of one, as in 5" or a ditto mark."""
    sign = re.escape(separator)
    blanks, end = "" if separator == " " else " *", rf"(?![^{sign}\n])"
    quoted = re.compile(rf'{blanks}"((?:[^"]++|"")*+)"{blanks}{end}')
    bare, done = re.compile(rf"[^{sign}\n]*"), 0

    def is_full(place: int) -> bool:
        line = text[text.rfind("\n", 0, place) + 1 : text.index("\n", place)]
        return line.count(separator) == width - 1

    while (quote := text.find('"', done)) >= 0:
        line_start = text.rfind("\n", 0, quote) + 1
        start = max(text.rfind(separator, line_start, quote) + 1, line_start)
        cell = bare.match(text, start)[0]  # type: ignore[index]
        pair = quoted.match(text, start)
        if pair and (separator in pair[1] or "\n" in pair[1]):
            first, *later = (row.split(separator) for row in pair[1].split("\n"))
            both_full = is_full(start) and is_full(pair.end())
            takes_numbers = bool(later) and any(map(is_number, first[1:]))
            if cell.strip() == '"' and (both_full or takes_numbers):
                pair = None  # two ditto marks
            elif (both_full and takes_numbers) or any(
                len(row) >= max(width, 2) and any(map(is_number, row)) for row in later
            ):
                line = first_line + text.count("\n", 0, start)
                raise InputError(f"line {line} has an unclosed quote, which swallows later rows")
        content = pair[1].replace("\n", _BREAK) if pair else cell.replace('"', '""')
        yield f'{text[done:start]}"{content}"'
        done = pair.end() if pair else start + len(cell)
    yield text[done:]


def _head(path: Path, header_line: int) -> str:
    """Enough lines to show the layout, however long the comments above it are."""
    head, characters, rows = [], 0, 0
    with path.open(encoding="utf-8-sig", newline="\n") as file:
        lines = iter(partial(file.readline, MAX_LINE), "")
        for number, line in enumerate(islice(lines, header_line + MAX_PREAMBLE), 1):
            if len(line) >= MAX_LINE:
                raise InputError(f"a line is longer than the limit of {MAX_LINE:,} characters")
            if number >= header_line:
                head.append(line)
            if number > header_line and not line.startswith("#"):
                characters, rows = characters + len(line), rows + 1
            if characters > _HEAD_CHARACTERS and rows > 8:
                break
    if not header_line and not "".join(head).strip():
        raise InputError("the file is empty")
    return "".join(head).replace("\r\n", "\n")


def _records(head: str, separator: str, first_line: int) -> list[Record]:
    texts = head.split("\n")
    parted = [text for text in reversed(texts) if separator in text] or [""]
    sure = [text for text in parted if '"' not in text] or parted
    width = 1 + mode(text.count(separator) for text in sure[:20])
    lines, numbers = _mended(head, separator, first_line, width)
    counts = _count_cells(lines, separator).to_list()
    rows = _split(lines, separator, min(max(counts), 2 * MAX_COLUMNS)).iter_rows()
    return [
        Record(line, [(cell or "").strip() for cell in row[:count]], texts[line - first_line])
        for line, row, count in zip(numbers.tolist(), rows, counts, strict=True)
    ]


def _best_layout(head: str, options: ReadOptions) -> tuple[str, Layout]:
    """The separator under which the most text reads as a table of numbers."""
    present = [sign for sign in _SEPARATORS if sign in head or sign == " "]
    found, failure = {}, None
    for separator in [options.separator] if options.separator else present:
        try:
            records = _records(head, separator, options.header or 1)
        except InputError as error:
            failure = error
            continue
        layout = find_layout(records, options.header, options.missing, spaced=separator == " ")
        if layout and layout.rows:
            found[separator] = layout
    best = max(found, key=lambda separator: _merit(found[separator], separator), default=None)
    if failure and (best is None or found[best].width == 1):
        raise failure
    if best is None:
        raise InputError("found no rows of numbers; if it has some, see --separator and --header")
    if doubtful := found[best].doubtful:
        raise InputError(
            f"line {doubtful.line} has {len(doubtful.cells)} names but the rows have "
            f"{found[best].width} cells (unquoted decimal commas?); pass --header {doubtful.line} "
            "if it names the first columns, or --header 0 if it is a title"
        )
    return best, found[best]


def _merit(layout: Layout, separator: str) -> float:
    """The digits in cells that are numbers, with more credit when a header fits above them."""
    rivals = set(",;" if separator == " " or layout.width == 1 else "")

    def is_rivalled(cells: list[str]) -> bool:
        return any(rivals.intersection(cell) and not is_number(cell) for cell in cells)

    rows = [row.cells for row in layout.rows if len(row.cells) > 1 or layout.width == 1]
    if separator == " ":  # words split at blanks too, but seldom into rows of one length
        rows = [cells for cells in rows if len(cells) == layout.width]
    plausible = [cells for cells in rows if not (rivals and is_rivalled(cells))]
    digits = sum(len(cell) for cells in plausible for cell in cells if is_number(cell))
    if layout.header and not is_rivalled(layout.header):
        return 2 * digits
    return digits / 2 if layout.width == 1 else digits  # a bare "1,5" is two columns
