"""What units, classes, rates, and functions and losses of one's own achieve. Time is CPU time.

python benchmarks/knowledge.py units|classes|rates|own [--seconds 2] [--penguins penguins_raw.csv]
"""

import argparse
import csv
import math
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cocgp import Settings, SymbolicClassifier, fit
from cocgp.formula.evaluate import evaluate
from cocgp.knowledge.reader import read_template
from cocgp.numerics.clock import Clock
from cocgp.search.guided.descent import Descent
from cocgp.search.guided.fits import Fit
from cocgp.search.guided.rows import Rows

SYSTEMS = {  # each quantity's rate, its start, and the end of time
    "logistic": ({"n": "0.8*n*(1 - n/50)"}, [1], 12),
    "Lotka-Volterra": ({"x": "1.1*x - 0.4*x*z", "z": "0.1*x*z - 0.4*z"}, [10, 3], 35),
    "van der Pol": ({"x": "v", "v": "1.5*(1 - x^2)*v - x"}, [0.5, 0], 20),
    "damped pendulum": ({"a": "w", "w": "-0.25*w - 5*sin(a)"}, [2.6, 0], 12),
}


def law_of(text, names):
    return read_template("law", text, names, "target", {}).expression


def is_the_law(found, law, X):
    """Whether refitting its constants makes a formula that is not much longer match exactly."""
    y = evaluate(law, X)
    rows = Rows(X, np.zeros(len(y), int), y, 1 / (np.abs(y) + np.median(np.abs(y))))
    fitted = Fit.of(found, 0)
    with np.errstate(all="ignore"):
        total = Descent(fitted, rows).run(fitted, 100, 1e-9)[0]
    return total < 1e-14 * len(y) and len([*found.walk()]) <= 2 * len([*law.walk()]) + 4


def units(args):
    misses = {"without": 0, "with": 0}
    laws = [*csv.DictReader(Path(__file__).with_name("laws_with_units.csv").open())]
    for place, row in enumerate(laws):
        given = dict(part.split(":") for part in row["variables"].split(";"))
        law, rng = law_of(row["formula"], [*given]), np.random.default_rng([args.seed, place])
        X, fresh = np.split(rng.uniform(1, 3, (230, len(given))), [30])
        y = evaluate(law, X) * rng.normal(1, 0.03, 30)
        text = ",".join(f"{name}={unit}" for name, unit in (given | {"y": row["unit"]}).items())
        for side, known in ("without", None), ("with", text):
            model = fit(X, y, Settings(time=args.seconds, units=known), features=[*given]).model
            found = is_the_law(model.formula.expression, law, fresh)
            misses[side] += not found
            print(f"{row['name']:18} {side:8}", "found" if found else model.text(), flush=True)
    print(f"Misses of {len(laws)}: {misses['without']} without units, {misses['with']} with")


def classes(args):
    loaders = datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer
    tables = {load.__name__.removeprefix("load_"): load(return_X_y=True) for load in loaders}
    if args.penguins:
        table = pd.read_csv(args.penguins).filter(regex=r"Species|\((mm|g)\)").dropna()
        tables["penguins"] = table.iloc[:, 1:].to_numpy(), table["Species"].to_numpy()
    if args.tables:
        frames = {path.stem: pd.read_csv(path) for path in args.tables}
        tables = {name: (f.iloc[:, :-1], f.iloc[:, -1]) for name, f in frames.items()}
    folds, means = RepeatedStratifiedKFold(n_repeats=args.repeats, random_state=args.seed), []
    for name, (X, y) in tables.items():
        ours = cross_validate(
            SymbolicClassifier(args.seconds), X, y, cv=folds, return_estimator=True
        )
        peer = make_pipeline(StandardScaler(), LogisticRegression())
        scores = len(set(y)) if len(set(y)) > 2 else 1
        means.append(
            (
                ours["test_score"].mean(),
                np.mean([each.model_.formula.size for each in ours["estimator"]]),
                cross_validate(peer, X, y, cv=folds)["test_score"].mean(),
                scores * (3 * X.shape[1] + 2),
            )
        )
        print("{:14} {:.4f}, size {:.0f}; logistic {:.4f}, size {}".format(name, *means[-1]))
    print("Mean: {:.4f}, size {:.0f}; logistic {:.4f}, size {:.0f}".format(*np.mean(means, axis=0)))


def rates(args):
    for name, (texts, start, end) in SYSTEMS.items():
        names, rng = ["t", *texts], np.random.default_rng(args.seed)
        laws, t = (
            [law_of(text, names) for text in texts.values()],
            np.sort(rng.uniform(0, end, 400)),
        )

        def slopes(now, state, laws=laws):
            return [evaluate(law, np.r_[now, state][None])[0] for law in laws]

        exact = solve_ivp(slopes, (0, end), start, "DOP853", t, rtol=1e-8, atol=1e-8).y
        X = np.c_[t, (exact + 0.01 * exact.std(axis=1)[:, None] * rng.normal(size=exact.shape)).T]
        fresh = rng.uniform(X.min(axis=0), X.max(axis=0), (200, len(names)))
        for target, law in zip(texts, laws, strict=True):
            settings = Settings(time=args.seconds, rate="t")
            model = fit(X, X[:, names.index(target)], settings, features=names, target=target).model
            verdict = "found" if is_the_law(model.formula.expression, law, fresh) else "MISSED"
            print(f"{name:16} {verdict:6} {model.target} = {model.text()}", flush=True)


def own(args):
    """Seconds for the same generations."""

    def arctangent(u):
        return math.atan(u)

    rng = np.random.default_rng(args.seed)
    X = rng.uniform(-2, 2, (500, 3))
    y = np.arctan(3 * X[:, 0]) * X[:, 1] + np.sin(X[:, 2]) + rng.normal(0, 0.05, 500)
    usual = ("add", "mul", "div", "sin", "exp")
    for name, changes in {
        "built-in function": {"functions": (*usual, "atan")},
        "Python function": {"functions": (*usual, arctangent)},
        "built-in loss": {"loss": "absolute"},
        "Python loss": {"loss": lambda y, predicted: np.abs(y - predicted)},
    }.items():
        result = fit(X, y, Settings(generations=20_000, **changes))
        print(f"{name:18} {result.search_seconds:.2f} s  {result.model.text()}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="+", choices=["units", "classes", "rates", "own"])
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--penguins", type=Path)
    parser.add_argument("--tables", type=Path, nargs="+", help="others to classify, labels last")
    parser.add_argument("--repeats", type=int, default=1, help="of the five folds")
    arguments = parser.parse_args()
    Clock.now = staticmethod(time.process_time)
    for what in arguments.what:
        globals()[what](arguments)
