"""What each part of `auto` earns: test R² on a folder of tables, and laws recovered, with one part
taken away at a time. Every variant gets the same CPU time."""

from pathlib import Path

import searching

# isort: split
import laws
import numpy as np
import regression

from cocgp.search.auto.tuning import Chances, Tuning

NEVER = (0.0, 0.0)
HOST_MOVES = ("products", "shapes", "factors", "straightened", "ratios")
VARIANTS = {  # settings, and tuning
    "auto": ([], {}),
    "random subsets": (["subset=random"], {}),
    "all rows": (["subset=all"], {}),
    "hardly any evolution": (["offspring=1"], {"work": 1}),
    "islands alone": ([], dict.fromkeys(HOST_MOVES, NEVER)),
    "no pieces": ([], {"chances": Chances(piece=NEVER)}),
    "no lineages": ([], {"lineages": 0}),
    "no snapping": ([], {"snapping": False}),
    "squared loss": (["loss=squared"], {}),
}

if __name__ == "__main__":
    options = searching.parser(__doc__, seconds=1.0, seeds=1)
    options.add_argument("folder", type=Path)
    laws.add_options(options)
    args = options.parse_args()
    for name, (settings, changes) in VARIANTS.items():
        args.set, args.tuning = settings, Tuning(**changes)
        r2, size = np.mean([row for _, row, _ in regression.scores(regression.cocgp, args)], 0)
        found = [is_law for _, is_law, *_ in laws.outcomes(laws.cocgp, args)]
        print(
            f"{name:22} R² {r2:.4f}, size {size:.0f}; {sum(found)} of {len(found)} laws", flush=True
        )
