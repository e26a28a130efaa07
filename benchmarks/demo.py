"""How many seeds find the pendulum's law on the core, and what the core's programs add to that.

`sim` gets the demo's 10 s of wall time. The other rows run on `model`, which gives the same
results, for about as many generations as `sim` makes in that time.
"""

import re
from pathlib import Path

import searching

# isort: split
import numpy as np

import cocgp
from cocgp.devices.software import Model
from cocgp.search.auto import Tuning
from cocgp_hdl.config import CoreConfig

TABLE = Path(__file__).parents[1] / "examples" / "pendulum.csv"
LAW = re.compile(r"9\.8[01]\d*\*length\*mass\*sin\(angle\)")


class Unevolved(Model):
    """Reports the random program that each epoch started from."""

    def set_parent(self, program, lanes=None):
        super().set_parent(program, lanes)
        self._random = program

    def finish_epoch(self):
        return [report._replace(program=self._random) for report in super().finish_epoch()]


VARIANTS = {
    "evolved programs": (Model, Tuning()),
    "random programs": (Unevolved, Tuning()),
    "evolved programs, and no moves by the host": (Model, Tuning(moves=0)),
    "random programs, and no moves by the host": (Unevolved, Tuning(moves=0)),
}

if __name__ == "__main__":
    options = searching.parser(__doc__, seeds=10)
    options.add_argument("--generations", type=int, default=3200, help="on model")
    args = options.parse_args()
    names, *rows = np.genfromtxt(TABLE, str, delimiter=",")
    X, y = np.array(rows, float)[:, :-1], np.array(rows, float)[:, -1]

    def finds(stand_in=None, tuning=None, **settings):
        settings, features = cocgp.Settings(**settings), names[:-1].tolist()
        result = cocgp.fit(X, y, settings, features=features, device=stand_in, tuning=tuning)
        if args.verbose:
            print(f"{result.search_seconds:.2f} s, {result.generations}:", result.model.text())
        return bool(LAW.fullmatch(result.model.text()))

    seeds, wanted = searching.seeds(args), args.only or ["sim", "model"]
    if "sim" in wanted:
        found = sum(finds(device="sim", time=args.seconds, seed=seed) for seed in seeds)
        print(f"sim: {found} of {args.seeds}")
    for name, (kind, tuning) in VARIANTS.items() if "model" in wanted else ():
        budget = {"generations": args.generations}
        found = sum(finds(kind(CoreConfig()), tuning, seed=seed, **budget) for seed in seeds)
        print(f"{name}: {found} of {args.seeds}", flush=True)
