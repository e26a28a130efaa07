"""Evaluations for each CPU second of the `paper` runs in a folder of `cocgp reproduce eacp`."""

import sys
from pathlib import Path

import polars as pl

if __name__ == "__main__":
    runs = pl.read_csv(Path(sys.argv[1]) / "runs.csv")
    spent, seconds = pl.col("all_evaluations"), pl.col("cpu_seconds")
    cells = runs.group_by("problem", "method", maintain_order=True).agg(
        pl.len(), (spent.sum() / seconds.sum()).alias("overall"), (spent / seconds).median()
    )
    for problem, method, count, overall, median in cells.iter_rows():
        print(f"{problem} {method}: {overall:.3g} over {count} runs, median {median:.3g}")
