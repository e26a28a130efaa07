"""The second peer: PySR on one thread. Its time limit is by the clock, so give it an idle core.

It runs in an environment of its own, which needs no cocgp; see docs/benchmarks.md.
"""

import warnings
from functools import cache

import numpy as np
from pysr import PySRRegressor

UNARY = ("sin", "cos", "exp", "log")
FOR_LAWS = {"unary_operators": (*UNARY, "sqrt", "square"), "maxsize": 30, "precision": 64}
FOR_TABLES = {"unary_operators": UNARY, "maxsize": 50}


def _search(X, y, seconds, seed, unary_operators, **changes):
    regressor = PySRRegressor(
        model_selection="accuracy",
        binary_operators=list("+-*/"),
        unary_operators=list(unary_operators),
        niterations=10**6,
        timeout_in_seconds=seconds,
        procs=0,
        multithreading=False,
        deterministic=True,
        random_state=seed,
        temp_equation_file=True,
        verbosity=0,
        progress=False,
        update=False,
        **changes,
    )
    with warnings.catch_warnings(action="ignore"):
        return regressor.fit(X, y)


@cache
def _compile(**options):
    """Julia compiles on the first search with each set of operators."""
    X = np.random.default_rng(0).uniform(1, 2, (100, 3))
    _search(X, X.prod(axis=1) ** 1.3, 20, 0, **options)


def regress(X, y, seconds, seed):
    """Gives a predictor, and the formula over `x0`, `x1`, …"""
    _compile(**FOR_TABLES)
    model = _search(X, y, seconds, seed, **FOR_TABLES)
    return model.predict, model.sympy()


def recover(X, y, seconds, seed, close_enough):
    _compile(**FOR_LAWS)
    return _search(X, y, seconds, seed, early_stop_condition=close_enough, **FOR_LAWS).predict
