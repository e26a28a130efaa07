"""Fits NIST's nonlinear regression problems from their templates alone, beside SciPy's curve_fit.

python benchmarks/nist.py FOLDER   # which holds the 27 .dat files as NIST publishes them
"""

import argparse
import re
import time
import warnings
from pathlib import Path

import numpy as np
from scipy.optimize import curve_fit

from cocgp import Settings, fit
from cocgp.formula.evaluate import evaluate
from cocgp.knowledge.reader import read_template
from cocgp.numerics.clock import Clock
from cocgp.search.guided.fits import Fit


def read(path):
    text = path.read_text()
    left, right = re.search(r"^\s*(y|log\[y\])\s*=(.*?)\+\s*e\s*$", text, re.M | re.S).groups()
    template = " ".join(right.replace("[", "(").replace("]", ")").split())
    certified = np.array(re.findall(r"^\s*b\d+\s*=\s*\S+\s+\S+\s+(\S+)\s+(\S+)", text, re.M), float)
    squares = float(re.search(r"Residual Sum of Squares:\s*(\S+)", text)[1])
    header, *lines = text.rpartition("Data:")[2].strip().splitlines()
    rows = np.loadtxt(lines)
    y = rows[:, 0] if left == "y" else np.log(rows[:, 0])
    return template, header.split()[1:], rows[:, 1:], y, certified, squares


def scipy_squares(template, names, X, y):
    expression, constants, _ = read_template("template", template, names, "y", {})

    def curve(X, *values):
        return evaluate(Fit(expression, ()).at(values), X)

    try:
        with warnings.catch_warnings(action="ignore"):
            values = curve_fit(curve, X, y, np.ones(len(constants)))[0]
    except RuntimeError:
        return np.inf
    return np.square(y - curve(X, *values)).sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    Clock.now = staticmethod(time.process_time)
    ours = theirs = agreed = 0
    for path in sorted(args.folder.glob("*.dat")):
        if args.only and path.stem not in args.only:
            continue
        template, names, X, y, certified, wanted = read(path)
        result = fit(X, y, Settings(time=10, template=template, seed=args.seed), features=names)
        squares = np.square(y - result.model.predict(X)).sum()
        # Lanczos1's residual is at the limit of double precision.
        allowed = wanted * (1 + 1e-6) + 1e-24 * (y @ y)
        reached, peer = squares <= allowed, scipy_squares(template, names, X, y) <= allowed
        # Like terms may come in another order.
        errors = np.sort([constant.error for constant in result.model.constants])
        off = np.abs(errors / np.sort(certified[:, 1]) - 1).max()
        ours, theirs, agreed = ours + reached, theirs + peer, agreed + (off < 0.01)
        print(
            f"{path.stem:9} {squares / wanted:12.7g} of certified, errors off {off:8.2%}, "
            f"{result.search_seconds:5.2f} s; curve_fit {'reaches' if peer else 'misses'} it",
            flush=True,
        )
    print(f"cocgp {ours}, with errors within 1% on {agreed}; curve_fit {theirs}")


if __name__ == "__main__":
    main()
