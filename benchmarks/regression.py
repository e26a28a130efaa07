"""Test R² and formula size on a folder of CSV tables (target last), split 75/25, beside peers."""

from functools import partial
from pathlib import Path

import searching

# isort: split
import numpy as np
import sympy
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split


def cocgp(X, y, seed, args):
    settings = searching.settings(args, time=args.seconds, seed=seed)
    model = searching.fit(X, y, settings, tuning=getattr(args, "tuning", None)).model
    if args.verbose:
        print(f"  training R² {model.formula.r2:.4f}: {model.text()}")
    return model.predict, model.formula.size


def by_peer(name, X, y, seed, args):
    """On standardised columns, as peers do best. The size is in the table's own units."""
    table = np.c_[X, y]
    centre, unit = table.mean(0), np.where(table.std(0) > 0, table.std(0), 1)
    table = (table - centre) / unit
    predict, formula = searching.peer(name).regress(table[:, :-1], table[:, -1], args.seconds, seed)
    columns = sympy.symbols(f"x:{X.shape[1]}")
    formula = formula.xreplace({x: (x - centre[i]) / unit[i] for i, x in enumerate(columns)})

    def in_units(rows):
        return centre[-1] + unit[-1] * predict((rows - centre[:-1]) / unit[:-1]).astype(float)

    return in_units, len(list(sympy.preorder_traversal(formula)))


def scores(tool, args):
    """For each table: its name, the mean R² and size, and each seed's R², floored at zero."""
    for path in sorted(args.folder.glob("*.csv")):
        if args.only and path.stem not in args.only:
            continue
        table, runs = np.loadtxt(path, delimiter=",", skiprows=1), []
        for seed in searching.seeds(args):
            train, test = train_test_split(table, test_size=0.25, random_state=seed)
            predict, size = tool(train[:, :-1], train[:, -1], seed, args)
            predicted = predict(test[:, :-1])
            r2 = r2_score(test[:, -1], predicted) if np.isfinite(predicted).all() else 0
            runs.append((max(r2, 0), size))
        yield path.stem, np.mean(runs, axis=0), [r2 for r2, _ in runs]


if __name__ == "__main__":
    options = searching.parser(__doc__)
    options.add_argument("folder", type=Path)
    args = options.parse_args()
    for name in args.tools:
        means = []
        for table, (r2, size), each in scores(
            cocgp if name == "cocgp" else partial(by_peer, name), args
        ):
            means.append((r2, size))
            print(f"{name} {table:14} R² {r2:.4f} size {size:3.0f} {np.round(each, 4)}", flush=True)
        r2, size = np.mean(means, axis=0)
        print(f"{name} {'mean':14} R² {r2:.4f} size {size:3.0f}")
