"""The share of laws whose form is recovered, beside peers. `forms.py` describes the file.

With the columns rows, noise, level and slips, as in `curves.csv`, each law has a table of its own.
"""

from functools import partial
from pathlib import Path

import searching

# isort: split
import forms
import numpy as np
import sympy

SAVED_DIGITS = 5  # of a laboratory curve


def table(law, args, rng):
    if "rows" in law.row:
        return curve(law, rng)
    X, y = law.draw(args.rows, rng)
    y = y * (1 + args.relative * rng.normal(size=len(y)))
    y = y + args.equal * np.sqrt(np.mean(y**2)) * rng.normal(size=len(y))
    return np.c_[X, 10 ** rng.uniform(-1, 1, (len(y), args.useless))], y


def curve(law, rng):
    """Noise is a share of the value or of the range, or that of counts. A slip moves a decimal."""
    rows, level, (first, *others) = int(law.row["rows"]), float(law.row["level"]), law.variables
    X, y = law.draw(rows, rng)
    if first.kinds and not others:
        y = law.at(X := first.at(np.linspace(0, 1, rows))[:, None])
    scale = y if law.row["noise"] == "relative" else np.ptp(y)
    y = rng.poisson(y) if law.row["noise"] == "counts" else rng.normal(y, level * np.abs(scale))
    y = np.array([float(f"{value:.{SAVED_DIGITS}g}") for value in y])
    slips = rng.choice(rows, int(law.row["slips"]), replace=False)
    y[slips] *= rng.choice([0.1, 10], len(slips))
    return X, y


def cocgp(X, y, seed, args):
    settings = searching.settings(args, time=args.seconds, seed=seed)
    result = searching.fit(X, y, settings, tuning=getattr(args, "tuning", None))
    return forms.parsed(result.model.text(), X.shape[1]), f"{result.search_seconds:.2f} s"


def by_peer(name, X, y, seed, args):
    peer = searching.peer(name)
    try:
        return forms.parsed(peer.recover(X, y, args.seconds, seed), X.shape[1]), ""
    except Exception as error:  # such as an overflow in a peer, which is then a miss
        return sympy.Integer(0), f"failed: {error!r}"


def outcomes(tool, args):
    """For each law and seed: its name, whether it was recovered, the formula and a note."""
    for place, law in enumerate(forms.read(args.file)):
        is_wanted = not args.only or {law.name, law.row.get("half")} & {*args.only}
        for seed in searching.seeds(args) if is_wanted else ():
            rng = np.random.default_rng([seed, place])
            formula, note = tool(*table(law, args, rng), seed, args)
            yield law.name, law.is_met_by(formula, rng), formula, note


def add_options(options):
    options.add_argument("file", type=Path)
    options.add_argument("--rows", type=int, default=1000)
    options.add_argument("--relative", type=float, default=0, help="noise, as a share of the value")
    options.add_argument("--equal", type=float, default=0, help="noise, as a share of the RMS")
    options.add_argument("--useless", type=int, default=0, help="columns that the law ignores")


def main():
    add_options(options := searching.parser(__doc__, seeds=1))
    args = options.parse_args()
    for name in args.tools:
        tool, found = cocgp if name == "cocgp" else partial(by_peer, name), []
        for law, is_law, formula, note in outcomes(tool, args):
            found.append(is_law)
            shown = str(sympy.N(formula, 4))[:160] if args.verbose else ""
            print(f"{name} {law:14} {'ok  ' if is_law else 'MISS'} {note} {shown}", flush=True)
        print(f"{name} recovered {sum(found)} of {len(found)}: {np.mean(found):.0%}")


if __name__ == "__main__":
    main()
