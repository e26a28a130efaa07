"""CPU seconds until a formula is within a tolerance of every one of a million rows, when about one
row in a few thousand lies in a hard region: with coevolved rows, random rows and all rows."""

import math
import statistics

import searching

# isort: split
import numpy as np

ROWS = 1_000_000
TOLERANCE, NOISE = 0.05, 0.01  # the noise hides the hard region's tails from the other rows
PROBLEMS = {
    "peak": lambda a, b, c: b * np.sin(3 * a) + np.exp(-(((a - 0.4) / 2e-4) ** 2)),
    "resonance": lambda a, b, c: a + b * c + 1 / (1 + ((b - 0.7) / 5e-5) ** 2),
    "boundary_layer": lambda a, b, c: a * b + (1 + c) * np.exp(-1e4 * a),
    "corner": lambda a, b, c: a - b**2 + (1 + c) * (a * b) ** 150,
    "near_pole": lambda a, b, c: np.sqrt(a + b) + 2e-5 * (1 + b) / (c + 2e-5),
    "blow_up": lambda a, b, c: np.log(1 + a * c) + np.exp(20 * (a + b + c - 2.95)),
    "dip": lambda a, b, c: np.exp(a * b) - 0.6 / np.cosh(((c - 0.23) / 1e-4).clip(-50, 50)),
    "spot": lambda a, b, c: a / (1 + c) + np.exp(-((a - 0.3) ** 2 + (b - 0.6) ** 2) / 1e-4),
    "ridge": lambda a, b, c: a + c**2 + np.exp(-(((a - b) / 2e-4) ** 2)),
}


def seconds(function, subset, seed, args):
    rng = np.random.default_rng(seed)
    X = rng.random((ROWS, 3))
    y = function(*X.T) + rng.uniform(-NOISE, NOISE, ROWS)
    goal = {"loss": "max", "tolerance": TOLERANCE, "hit_share": 1}
    result = searching.fit(
        X, y, searching.settings(args, time=args.seconds, subset=subset, seed=seed, **goal)
    )
    if args.verbose:
        print(f"  {subset}, {result.search_seconds:.1f} s: {result.model.text()}", flush=True)
    return result.search_seconds if result.solved else math.inf


if __name__ == "__main__":
    options = searching.parser(__doc__, seconds=20)
    options.add_argument(
        "--subsets", default="coevolved,random,all", type=lambda text: text.split(",")
    )
    args = options.parse_args()
    for name, function in PROBLEMS.items():
        if args.only and name not in args.only:
            continue
        cells = []
        for subset in args.subsets:
            times = [seconds(function, subset, seed, args) for seed in searching.seeds(args)]
            solved, median = sum(map(math.isfinite, times)), statistics.median(times)
            cells.append(f"{subset} {solved}/{len(times)}, median {median:.1f} s")
        print(f"{name:16}" + "; ".join(cells), flush=True)
