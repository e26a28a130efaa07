"""A peer for laws: eggp, with the functions that laws need. It takes no seed, and its time limit is
by the clock. Needs `pip install eggp`."""

import numpy as np
import sympy
from eggp import EGGP

FUNCTIONS = "add,sub,mul,div,sin,cos,exp,log,sqrt,square"
SPELLINGS = {"square": lambda u: u**2, "recip": lambda u: 1 / u, "cube": lambda u: u**3}
NODE_NATS = 1.5  # what a node must add to the log likelihood, to choose from eggp's front


def recover(X, y, seconds, seed):
    model = EGGP(gen=10_000, max_time=round(seconds), maxSize=30, nonterminals=FUNCTIONS)
    front = model.fit(X, y).results
    left = np.maximum(1 - front["R2_train"].to_numpy(float), 1e-16)
    best = np.nanargmin(len(y) / 2 * np.log(left) + NODE_NATS * front["size"].to_numpy())
    return str(sympy.parse_expr(front["Expression"].iloc[best].lower(), dict(SPELLINGS)))
