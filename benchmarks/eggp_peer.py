"""A peer for laws: eggp, with the functions that laws need. It takes no seed, and its time limit is
by the clock. Needs `pip install eggp`."""

import numpy as np
import sympy
from eggp import EGGP

FUNCTIONS = "add,sub,mul,div,sin,cos,exp,log,sqrt,square"
SPELLINGS = {"square": lambda u: u**2, "recip": lambda u: 1 / u, "cube": lambda u: u**3}
SLACK = 5  # seconds before its time limit at which eggp stops
NODE_NATS = 1.5  # what a node must add to the log likelihood, to choose from eggp's front


def recover(X, y, seconds, seed):
    """Columns far from 1 in size are scaled, as eggp's constants start near 1."""
    sizes = np.median(np.abs(np.c_[X, y]), axis=0)
    *units, unit = np.where((sizes > 0.01) & (sizes < 100) | (sizes == 0), 1, sizes).tolist()
    model = EGGP(gen=10_000, max_time=round(seconds) + SLACK, maxSize=30, nonterminals=FUNCTIONS)
    front, columns = model.fit(X / units, y / unit).results, sympy.symbols(f"x:{X.shape[1]}")
    scaled = {x: x / each for x, each in zip(columns, units, strict=True) if each != 1}
    formulas = [
        unit * sympy.parse_expr(text.lower(), dict(SPELLINGS)).xreplace(scaled)
        for text in front["Expression"]
    ]
    errors = [np.mean((sympy.lambdify(columns, each)(*X.T) - y) ** 2) for each in formulas]
    nats = len(y) / 2 * np.log(errors) + NODE_NATS * front["size"].to_numpy()
    return str(formulas[np.nanargmin(nats)])
