"""The share of laws recovered from 1,000 exact rows, beside Operon.

Recovered means an RMS error under 1e-5 of the law's spread on fresh points. The file has the
columns name, formula and variables, the last like `a:1:5;b:0:2`. Its formulas are run as code.
"""

import csv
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
    return result.model.predict, note + (f": {result.model.text()[:160]}" if args.verbose else "")


def operon(X, y, seed, args):
    import peer

    return peer.recover(X, y, args.seconds, seed, (RECOVERED / 10) ** 2 * y.var()), ""


if __name__ == "__main__":
    options = searching.parser(__doc__, seeds=1)
    options.add_argument("file", type=Path)
    args = options.parse_args()
    laws = list(csv.DictReader(args.file.read_text().splitlines()))
    for name in args.tools:
        outcomes = []
        for law in (law for law in laws if not args.only or law["name"] in args.only):
            for seed in searching.seeds(args):
                X, y = draw(law, seed)
                tool = {"cocgp": cocgp, "operon": operon}[name]
                predict, note = tool(X[:ROWS], y[:ROWS], seed, args)
                error = np.sqrt(np.mean((predict(X[ROWS:]) - y[ROWS:]) ** 2)) / y.std()
                outcomes.append(error < RECOVERED)
                verdict = "ok  " if outcomes[-1] else "MISS"
                print(f"{name} {law['name']:14} {verdict} {error:.0e} {note}", flush=True)
        print(f"{name} recovered {sum(outcomes)} of {len(outcomes)}: {np.mean(outcomes):.0%}")
