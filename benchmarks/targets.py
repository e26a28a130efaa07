"""The product's speed and memory targets, each beside what this machine does."""

import argparse
import contextlib
import json
import os
import subprocess
import tempfile
import time
from functools import partial

import numpy as np
import psutil
import sympy
from timing import COCGP, command, facts, table, timed, write_table

from cocgp import SymbolicRegressor

LAWS = ("3*x0 + 1", "x0*x1 + x2", "x0*x1/(x0 + x2) + cos(x2)", "2.4*exp(-0.31*x0)*x1**1.7")


def start(_):
    write_table("data.csv", *table(200, 3))
    fit = "fit", "data.csv", "--time", "1", "--json"
    empty_cache = os.environ | {"XDG_CACHE_HOME": os.path.abspath("cache")}
    with open("said", "w+") as said:
        first, _ = command(*fit, env=empty_cache, stderr=said)
        assert said.seek(0) == 0 and "Compiling" in said.read()
        command(*fit, env=empty_cache, stderr=said)  # a longer search may reach another kernel
        runs = [command(*fit, env=empty_cache, stderr=said) for _ in range(3)]
    overhead = np.median([whole - json.loads(out)["search_seconds"] for whole, out in runs])
    print(f"--help: {command('--help', repeats=5)[0]:.2f} s (target 0.3)")
    print(f"a fit of a second, apart from its search: {overhead:.2f} s (target 1.5)")
    print(f"the whole of it, for the first time: {first:.1f} s (target 30)")


def predict(_):
    """On a hundred rows and on a million, against the same formula from SymPy's `lambdify`."""
    tables = [table(10**6, 8)]
    for law in map(sympy.sympify, LAWS):
        columns = sympy.symbols(f"x:{len(law.free_symbols)}")
        X = np.random.default_rng(0).uniform(0.5, 3, (10**6, len(columns)))
        tables.append((X, sympy.lambdify(columns, law)(*X.T)))
    least = partial(timed, repeats=15, clock=time.process_time)
    for X, y in tables:
        model = SymbolicRegressor(max_generations=5000).fit(X[:1000], y[:1000])
        plain = sympy.lambdify(sympy.symbols(f"x:{X.shape[1]}"), model.sympy())
        print(f"size {model.model_.formula.size}: {model.formula_[:40]}")
        for rows in X[:100], X:
            numpy = least(plain, *rows.T)[0]
            ours = [least(each.predict, rows)[0] * 1e3 for each in (model.model_, model)]
            print(
                f"  {len(rows):,} rows: NumPy {numpy * 1e3:.3g} ms, Model.predict {ours[0]:.3g} ms,"
                f" the estimator {ours[1]:.3g} ms (target: NumPy's)"
            )


def sim(_):
    write_table("data.csv", *table(200, 3))
    for preset in ("auto", "paper"):
        run = facts("fit", "data.csv", "--device", "sim", "--time", 5, "--preset", preset)
        print(f"{preset}: {run['cycles'] / run['search_seconds']:.3g} clocks a second (target 1e6)")


def memory(args):
    write_table("data.csv", *table(2000, 8))
    fit = f"fit data.csv --time {args.minutes * 60} --out model.json --force --quiet --json"
    with psutil.Popen([*COCGP, *fit.split()], stdout=subprocess.DEVNULL) as process:
        for tenth in range(1, 11):
            time.sleep(args.minutes * 6)
            print(f"{tenth * args.minutes / 10:.1f} min: {process.memory_info().rss / 1e6:.1f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, predict, sim, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--minutes", type=float, default=10.0, help="of the long fit")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in args.only:
            parts[name](args)
