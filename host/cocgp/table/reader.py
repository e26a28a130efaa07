"""Opens a file or stdin, and hands it to the reader for its format."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np

from cocgp.errors import InputError
from cocgp.table.cells import Spelling
from cocgp.table.records import name_columns
from cocgp.table.text import read_text
from cocgp.table.types import ReadOptions, Table, counted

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
        with _as_file(source) as path:
            table = _read(path, options, keep_text)
    except OSError as error:
        raise InputError(f"can't read {label}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{label}: {error}") from None
    _blank_sentinels(table, options.missing)
    return table


@contextmanager
def _as_file(source: str | Path) -> Iterator[Path]:
    """The readers go over a file twice, so a pipe is copied to one."""
    if source != "-" and Path(source).is_file():
        yield Path(source)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        with nullcontext(sys.stdin.buffer) if source == "-" else open(source, "rb") as pipe:
            with path.open("wb") as copy:
                while block := pipe.read(1 << 20):
                    if copy.write(block) and copy.tell() > MAX_PIPED_BYTES:
                        raise InputError(f"longer than the limit of {MAX_PIPED_BYTES:,} bytes")
        yield path


def _read(path: Path, options: ReadOptions, keep_text: bool) -> Table:
    with path.open("rb") as file:
        magic = file.read(5)
    if magic[:2] in _OTHER_FORMATS:
        raise InputError(_OTHER_FORMATS[magic[:2]])
    if magic.startswith(b"PAR1") and not magic.decode("latin-1").isprintable():
        from cocgp.table.frames import from_parquet

        table, names = from_parquet(path, options.missing, keep_text)
        name_columns(table, names)
        return table
    if magic.startswith(b"PK\x03\x04"):
        from cocgp.table.workbook import read_workbook

        table, layout = read_workbook(path, options, keep_text)
    else:
        table, layout = read_text(path, options, keep_text)
    first_line = layout.rows[0].line
    if skipped := first_line - 1 - (layout.header is not None):
        header = f", and the header is line {layout.header_line}" if layout.header else ""
        note = f"Skipped {counted(skipped, 'line')}: the rows start at line {first_line}{header}."
        table.notes.insert(0, note)
    name_columns(table, layout.header)
    return table


def _blank_sentinels(table: Table, marks: tuple[str, ...]) -> None:
    """A mark that is a number matches by value, so that -200 covers -200.0."""
    numbers = [Spelling(".").plain(mark) or Spelling(",").plain(mark) for mark in marks]
    if sentinels := [float(number) for number in numbers if number]:
        for column in table.columns:
            column.values[np.isin(column.values, sentinels)] = np.nan
