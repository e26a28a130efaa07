"""What searching in a fixed-point format gains over rounding a floating-point formula afterwards.

Scores are test R², floored at 0, on a folder of CSV tables (target last) split 75/25:

- float: the formula that the CPU device chooses, in float64
- rounded: that formula in the format; 0 if one of its constants doesn't fit
- rounded best: the entry of its front that does best in the format on the training rows
- searched: the formula that the model device chooses in the format, computed in the format
"""

from contextlib import suppress
from pathlib import Path

import searching

# isort: split
import numpy as np
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split

from cocgp.circuits.deployment import deploy
from cocgp.errors import InputError

COLUMNS = ("float", "rounded", "rounded best", "searched")


def score(table, predicted):
    return max(r2_score(table[:, -1], np.nan_to_num(predicted, posinf=0, neginf=0)), 0)


def fixed_score(table, model, index, format):
    with suppress(InputError):
        return score(table, deploy(model, index, format, np.inf).predict(table[:, :-1]))
    return 0


def scores(table, seed, args):
    train, test = train_test_split(table, test_size=0.25, random_state=seed)

    def fit(**device):
        settings = searching.settings(args, time=args.seconds, seed=seed, **device)
        return searching.fit(train[:, :-1], train[:, -1], settings).model

    floating, fixed = fit(), fit(device="model", format=args.format)
    best = np.argmax(
        [fixed_score(train, floating, i, args.format) for i in range(len(floating.front))]
    )
    if args.verbose:
        print(f"  float: {floating.text()}\n  searched: {fixed.text()}")
    deployed = (floating, floating.chosen), (floating, best), (fixed, fixed.chosen)
    return [
        score(test, floating.predict(test[:, :-1])),
        *(fixed_score(test, model, index, args.format) for model, index in deployed),
    ]


def print_row(name, values):
    print(f"{name:14}", *(f"{value:12.3f}" for value in values), flush=True)


if __name__ == "__main__":
    options = searching.parser(__doc__, seconds=5)
    options.add_argument("folder", type=Path)
    options.add_argument("--format", default="Q8.8")
    args = options.parse_args()
    print(" " * 14, *(f"{column:>12}" for column in COLUMNS))
    means = []
    for path in sorted(args.folder.glob("*.csv")):
        if not args.only or path.stem in args.only:
            table = np.loadtxt(path, delimiter=",", skiprows=1)
            means.append(np.mean([scores(table, seed, args) for seed in searching.seeds(args)], 0))
            print_row(path.stem, means[-1])
    print_row("mean", np.mean(means, axis=0))
