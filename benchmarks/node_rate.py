"""Node evaluations a CPU second on one thread, inside a `standard` search and inside Operon's."""

import time

import searching

# isort: split
import numpy as np
import operon_peer

from cocgp import Settings

if __name__ == "__main__":
    args = searching.parser(__doc__, seconds=1.0).parse_args()
    for rows, generations in ((200, 60), (10_000, 6)):
        rates = []
        for seed in searching.seeds(args):
            rng = np.random.default_rng(seed)
            X = rng.uniform(-3, 3, (rows, 3))
            y = X[:, 0] ** 2 * np.exp(np.sin(X[:, 1])) + X[:, 2] + rng.normal(0, 0.3, rows)
            searching.fit(X, y, Settings("standard", generations=1))
            start = time.process_time()
            result = searching.fit(X, y, Settings("standard", time=args.seconds, seed=seed))
            ours = result.node_evaluations / (time.process_time() - start)
            rates.append((ours, operon_peer.node_rate(X, y, generations)))
        ours, theirs = np.median(rates, axis=0)
        print(f"{rows} rows: cocgp {ours:.2e}, Operon {theirs:.2e}, {ours / theirs:.1f}×")
