"""Test R² and formula size on a folder of CSV tables (target last), split 75/25, beside Operon."""

from pathlib import Path

import searching

# isort: split
import numpy as np
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split


def cocgp(X, y, seed, args):
    model = searching.fit(X, y, searching.settings(args, time=args.seconds, seed=seed)).model
    if args.verbose:
        print(f"  training R² {model.formula.r2:.4f}: {model.text()}")
    return model.predict, model.formula.size


def operon(X, y, seed, args):
    import peer

    return peer.regress(X, y, args.seconds, seed)


def compare(args, tools):
    paths = [p for p in sorted(args.folder.glob("*.csv")) if not args.only or p.stem in args.only]
    for name, tool in tools.items():
        means = []
        for path in paths:
            table, runs = np.loadtxt(path, delimiter=",", skiprows=1), []
            for seed in searching.seeds(args):
                train, test = train_test_split(table, test_size=0.25, random_state=seed)
                predict, size = tool(train[:, :-1], train[:, -1], seed, args)
                predicted = np.nan_to_num(predict(test[:, :-1]), posinf=0, neginf=0)
                runs.append((max(r2_score(test[:, -1], predicted), 0), size))
            means.append(np.mean(runs, axis=0))
            each = " ".join(f"{r2:.4f}" for r2, _ in runs)
            print(f"{name} {path.stem:14} R² {means[-1][0]:.4f} size {means[-1][1]:3.0f} ({each})")
        r2, size = np.mean(means, axis=0)
        print(f"{name} {'mean':14} R² {r2:.4f} size {size:3.0f}", flush=True)


if __name__ == "__main__":
    options = searching.parser(__doc__)
    options.add_argument("folder", type=Path)
    args = options.parse_args()
    compare(args, {name: {"cocgp": cocgp, "operon": operon}[name] for name in args.tools})
