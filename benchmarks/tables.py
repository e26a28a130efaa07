"""Time and memory of reading and fitting a large table: python benchmarks/tables.py SCRATCH_FOLDER

Each measurement is a process of its own. Times are CPU seconds over all threads, without imports.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

COLUMNS = 10


def write_tables(folder: Path, rows: int) -> None:
    import numpy as np
    import polars as pl

    X = np.random.default_rng(0).uniform(1, 5, (COLUMNS - 1, rows))
    frame = pl.DataFrame({f"x{index}": column for index, column in enumerate(X)})
    frame = frame.with_columns(y=pl.col("x0") * pl.col("x1") + pl.col("x2").sin())
    frame.write_csv(folder / "six-digits.csv", float_precision=5)
    frame.write_csv(folder / "all-digits.csv")
    sites = pl.Series("site", ["North pier", "Pier 4, east"]).sample(rows, with_replacement=True)
    quoted = frame.drop("x8").insert_column(0, sites)
    quoted.write_csv(folder / "quoted-text.csv", float_precision=5, quote_style="non_numeric")
    frame.write_parquet(folder / "table.parquet")


def time_reading(reader: str, path: Path) -> None:
    import polars as pl

    from cocgp.table import read_table, select

    start = time.process_time()
    if reader == "cocgp":
        select(read_table(path))
    else:
        frame = (pl.read_csv if path.suffix == ".csv" else pl.read_parquet)(path)
        print(time.process_time() - start)
        frame.select(pl.col(pl.Float64)).to_numpy()
    print(time.process_time() - start)


def run(*command: object) -> tuple[str, float]:
    """A Python process's output, and its peak resident memory in GB."""
    with subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.PIPE) as child:
        assert child.stdout
        output = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return output, usage.ru_maxrss * 1024 / 1e9


def compare(folder: Path, rows: int, repeats: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    run(__file__, folder, "--rows", rows, "--step", "write")
    print("| File | Size | Polars, to a frame | to an array | cocgp | Ratio | Memory of `fit` |")
    for name in ("six-digits.csv", "all-digits.csv", "quoted-text.csv", "table.parquet"):
        path = folder / name
        outputs = [
            "".join(run(__file__, path, "--step", reader)[0] for reader in ("polars", "cocgp"))
            for _ in range(repeats)
        ]
        times = [map(float, output.split()) for output in outputs]
        frame, array, ours = map(min, zip(*times, strict=True))
        _, memory = run("-m", "cocgp", "fit", path, "--time", 3, "--jobs", 1, "--quiet")
        print(
            f"| {name} | {path.stat().st_size / 1e9:.2f} GB | {frame:.1f} s | {array:.1f} s "
            f"| {ours:.1f} s | {ours / array:.2f} | {memory:.2f} GB |",
            flush=True,
        )
        path.unlink()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="a folder with 5 GB to spare")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the quickest counts")
    parser.add_argument("--step", choices=("write", "polars", "cocgp"), help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.step is None:
        compare(args.path, args.rows, args.repeats)
    elif args.step == "write":
        write_tables(args.path, args.rows)
    else:
        time_reading(args.step, args.path)
