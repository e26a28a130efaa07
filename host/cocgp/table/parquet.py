"""Reads Parquet."""

from pathlib import Path

import numpy as np
import polars as pl

from cocgp.errors import InputError
from cocgp.table.builder import Builder
from cocgp.table.layout import Layout
from cocgp.table.types import ReadOptions, Table


def read_parquet(path: Path, options: ReadOptions, keep_text: bool) -> Table:
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        names, rows = scan.collect_schema().names(), scan.select(pl.len()).collect().item()
        builder = Builder(Layout(names, 0, [], [True] * len(names)), rows, options, keep_text)
        row = 1
        for frame in scan.collect_batches():
            builder.add(pl.DataFrame(list(map(_cells, frame))), row + np.arange(frame.height))
            row += frame.height
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"unreadable Parquet: {str(error).splitlines()[0]}") from None
    return builder.table()


def _cells(series: pl.Series) -> pl.Series:
    if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Duration):
        texts = [None if cell is None else str(cell) for cell in series.to_list()]
        return pl.Series(series.name, texts, pl.String)
    return series if series.dtype.is_numeric() else series.cast(pl.String)
