"""What a fit with each option takes beyond its time limit, in seconds on one idle core: through the
command, with its peak memory, and through the estimator."""

import argparse
import contextlib
import json
import tempfile
import time

import searching  # noqa: F401  (first, because it limits NumPy to one thread)

# isort: split
import numpy as np
import pandas
import psutil
from timing import COCGP

from cocgp import SymbolicClassifier, SymbolicRegressor

FEATURES = ["t", "m", "v", "r"]
# The settings, and the columns that an option takes for itself
OPTIONS = {
    "none": ({}, {}),
    "sigma": ({}, {"sigma": "bar"}),
    "group": ({}, {"group": "batch"}),
    "template": ({"template": "a*m*v**b*exp(-k*t)/r + c"}, {}),
    "part": ({"template": "m*v**2*f(t, r)"}, {}),
    "start": ({"start": "m*v**2/r"}, {}),
    "units": ({"units": "t=s,m=kg,v=m/s,r=m,y=N"}, {}),
    "increasing": ({"increasing": "v"}, {}),
    "define": ({"define": "soft(u)=log(1+exp(u))"}, {}),
    "rate": ({"rate": "t"}, {}),
    "classes": ({}, {"target": "grade"}),
    "max-error": ({"max_error": 0.5}, {}),
    "cost": ({"cost": "area"}, {}),
}


def table(rows, seed):
    """Smooth series that no short formula fits to the noise, so that no search ends early."""
    rng = np.random.default_rng(seed)
    t, batch = np.sort(rng.uniform(0, 20, rows)), rng.integers(5, size=rows)
    m, v, r = 2 + np.sin(np.outer(rng.uniform(0.5, 2, 3), t) + rng.uniform(0, 6, (3, 1)))
    y = m * v**2 / r * np.arctan(np.hypot(r, 9 / (t + 2))) * (1 + batch / 500)
    y = rng.normal(y, bar := 0.002 * (1 + y))
    grade = np.array(["low", "fair", "high"])[np.searchsorted(np.quantile(y, [0.3, 0.7]), y)]
    sides = {"bar": bar, "batch": np.array([*"abcde"])[batch], "grade": grade}
    return pandas.DataFrame({"t": t, "m": m, "v": v, "r": r, **sides, "y": y})


def by_command(data, settings, roles, seconds):
    given = {"target": "y"} | settings | roles
    data[[*FEATURES, *({"target": "y"} | roles).values()]].to_csv("data.csv", index=False)
    words = [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
    fit = f"fit data.csv --time {seconds} --jobs 1 --json --quiet".split()
    start, peak = time.perf_counter(), 0
    with open("facts.json", "w+") as out:
        process = psutil.Popen([*COCGP, *fit, *words], stdout=out)
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        out.seek(0)
        facts = json.load(out)
    beyond = time.perf_counter() - start - min(seconds, facts["search_seconds"])
    return f"{beyond:5.1f} s, {peak / 1e6:4.0f} MB, R² {facts['r2']:.5f}"


def by_estimator(data, settings, roles, seconds):
    kind = SymbolicClassifier if "target" in roles else SymbolicRegressor
    sides = {"sigma": "sigma", "group": "groups"}
    given = {sides[role]: data[name].to_numpy() for role, name in roles.items() if role in sides}
    start = time.perf_counter()
    model = kind(seconds, **settings).fit(data[FEATURES], data[roles.get("target", "y")], **given)
    return f"{time.perf_counter() - start - min(seconds, model.results_[0].search_seconds):5.1f} s"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 300_000])
    parser.add_argument("--only", nargs="+", choices=OPTIONS, default=list(OPTIONS))
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in args.only:
            by_estimator(table(100, 0), *OPTIONS[name], 0.5)  # compiles and imports
            for rows in args.rows:
                job = table(rows, args.seed), *OPTIONS[name], args.seconds
                times = f"command {by_command(*job)}; estimator {by_estimator(*job)}"
                print(f"{name:11}{rows:>10,} rows: {times}", flush=True)
