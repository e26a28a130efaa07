"""Opens a file or stdin, and hands it to the reader for its format."""

import codecs
import re
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np

from cocgp import interruption
from cocgp.errors import InputError
from cocgp.table.cells import value_of
from cocgp.table.summaries import drop_summaries
from cocgp.table.types import MAX_LINE, ReadOptions, Table

MAX_PIPED_BYTES = 8_000_000_000
_OTHER_FORMATS = {
    b"\x1f\x8b": "it is compressed; pipe it in, as in: zcat FILE | cocgp fit -",
    b"\xd0\xcf": "it is an old or encrypted Excel file; save it as xlsx or CSV",
}


def read_table(
    source: str | Path, options: ReadOptions | None = None, keep_text: bool = False
) -> Table:
    """The table in a file, or on stdin for "-". `keep_text` keeps each cell as written too."""
    options = options or ReadOptions()
    label = "stdin" if source == "-" else str(source)
    try:
        with ExitStack() as copies:
            table = _read(source, options, keep_text, copies)
    except OSError as error:
        raise InputError(f"can't read {label}: {error.strerror or error}") from None
    except UnicodeError:
        raise InputError(
            f"{label}: this is not {options.encoding} text; if it is a table, name its encoding, "
            "such as --encoding cp1252, as Excel saves in Western Europe and the Americas"
        ) from None
    except InputError as error:
        raise InputError(f"{label}: {error}") from None
    # A mark that is a number matches by value, so that -200 covers -200.0.
    if sentinels := [value_of(mark) for mark in options.missing]:
        for column in table.columns:
            column.values[np.isin(column.values, sentinels)] = np.nan
    with np.errstate(all="ignore"):
        drop_summaries(table)
    return table


def _read(source: str | Path, options: ReadOptions, keep_text: bool, copies: ExitStack) -> Table:
    path = Path(source)
    if source == "-" or not path.is_file():  # the readers go over a file twice
        with interruption.deferred(patience=0):  # Ctrl-C cuts a pipe's rows short too
            pipe = sys.stdin.buffer if source == "-" else copies.enter_context(path.open("rb"))
            path = _copy(pipe, copies)
    with path.open("rb") as file:
        start = file.read(MAX_LINE)
    if start[:2] in _OTHER_FORMATS:
        raise InputError(_OTHER_FORMATS[start[:2]])
    import polars  # noqa: F401

    interruption.reclaim()  # or Polars would raise KeyboardInterrupt in the middle of reading
    if start.startswith(b"PAR1") and not start[:5].decode("latin-1").isprintable():
        from cocgp.table.parquet import read_parquet

        return read_parquet(path, options, keep_text)
    if start.startswith(b"PK\x03\x04"):
        from cocgp.table.workbook import read_workbook

        return read_workbook(path, options, keep_text)
    from cocgp.table.text import read_text

    is_marked = start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # Excel's "Unicode text"
    encoding = "utf-16" if is_marked and options.encoding == "utf-8" else options.encoding
    try:
        if codecs.lookup(encoding).name != "utf-8" or re.search(rb"\r[^\n]", start):
            path = _copy(copies.enter_context(path.open(encoding=encoding)), copies)
    except LookupError:
        raise InputError(f"unknown encoding {options.encoding!r}") from None
    return read_text(path, options, keep_text)


def _copy(source: IO[bytes] | IO[str], copies: ExitStack) -> Path:
    path = Path(copies.enter_context(tempfile.TemporaryDirectory()), "table")
    with path.open("wb") as copy:
        while block := source.read(1 << 20):
            copy.write(block.encode() if isinstance(block, str) else block)
            if copy.tell() > MAX_PIPED_BYTES:
                raise InputError(f"longer than the limit of {MAX_PIPED_BYTES:,} bytes")
    return path
