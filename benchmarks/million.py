"""A million noisy rows of 8 columns: cocgp on all of them, and Operon for 10 s on subsamples."""

import resource
import time

import searching

# isort: split
import numpy as np
from regression import by_peer

from cocgp.formula.scores import r2

SUBSAMPLES = (300, 1000, 3000, 10_000)


def table(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0.5, 3, (rows, 8))
    a, b, c, d, e, f = X.T[:6]
    y = 2.3 * a * b / (c + 0.7) + 1.5 * np.sin(1.9 * d) + e**2 * np.exp(-0.8 * f)
    return X, y, y + rng.normal(0, 0.5, rows)


if __name__ == "__main__":
    args = searching.parser(__doc__, seconds=3.0).parse_args()
    X, _, y = table(10**6, 0)
    fresh, truth, noisy = table(10**5, 1)
    print(f"the law itself: R² {r2(noisy, truth):.5f}")
    for seed in searching.seeds(args) if "cocgp" in args.tools else ():
        searching.fit(X[:999], y[:999], searching.settings(args, time=0.2))
        start = time.process_time()
        model = searching.fit(X, y, searching.settings(args, time=args.seconds, seed=seed)).model
        seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF)
        score = r2(noisy, model.predict(fresh))
        print(f"cocgp: R² {score:.5f} in {seconds:.2f} s, peak {peak.ru_maxrss / 1024:.0f} MB")
    for rows in SUBSAMPLES if "operon" in args.tools else ():
        args.seconds = 10
        predictors = [
            by_peer("operon", X[:rows], y[:rows], seed, args)[0] for seed in searching.seeds(args)
        ]
        scores = " ".join(f"{r2(noisy, predict(fresh)):.5f}" for predict in predictors)
        print(f"Operon on {rows} rows: R² {scores}", flush=True)
