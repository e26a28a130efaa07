"""The share of laws recovered from 1,000 exact rows, beside peers.

Recovered means an RMS error under 1e-5 of the law's spread on fresh points. The file has the
columns name, formula and variables, the last like `a:1:5;b:0:2`. Its formulas are run as code.
"""

import csv
from functools import partial
from pathlib import Path

import searching

# isort: split
import numpy as np
import sympy

ROWS = 1000
RECOVERED = 1e-5


def draw(law, seed):
    names, lows, highs = zip(
        *(part.split(":") for part in law["variables"].split(";")), strict=True
    )
    symbols = {name: sympy.Symbol(name) for name in names}
    function = sympy.lambdify(list(symbols.values()), sympy.parse_expr(law["formula"], symbols))
    ends = np.array([lows, highs], float)
    X = np.random.default_rng(seed).uniform(*ends, (2 * ROWS, len(names)))
    return X, function(*X.T)


def cocgp(X, y, seed, args):
    result = searching.fit(X, y, searching.settings(args, time=args.seconds, seed=seed))
    note = f"{result.search_seconds:.2f} s, size {result.model.formula.size}"
    note += ", exact" if result.solved else ""
    return result.model.predict, note + (f": {result.model.text()[:160]}" if args.verbose else "")


def by_peer(name, X, y, seed, args):
    close_enough = float((RECOVERED / 10) ** 2 * y.var())
    return searching.peer(name).recover(X, y, args.seconds, seed, close_enough), ""


def errors(tool, args):
    """For each law and seed: the law's name, the relative error on fresh points, and a note."""
    for law in csv.DictReader(args.file.read_text().splitlines()):
        for seed in searching.seeds(args) if not args.only or law["name"] in args.only else ():
            X, y = draw(law, seed)
            predict, note = tool(X[:ROWS], y[:ROWS], seed, args)
            yield law["name"], np.sqrt(np.mean((predict(X[ROWS:]) - y[ROWS:]) ** 2)) / y.std(), note


if __name__ == "__main__":
    options = searching.parser(__doc__, seeds=1)
    options.add_argument("file", type=Path)
    args = options.parse_args()
    for name in args.tools:
        outcomes = []
        for law, error, note in errors(cocgp if name == "cocgp" else partial(by_peer, name), args):
            outcomes.append(error < RECOVERED)
            print(f"{name} {law:14} {'ok  ' if outcomes[-1] else 'MISS'} {error:.0e} {note}")
        print(f"{name} recovered {sum(outcomes)} of {len(outcomes)}: {np.mean(outcomes):.0%}")
