"""The peer: Operon on one thread, with its SRBench settings and five Levenberg-Marquardt steps.

Needs `pip install pyoperon==0.6.2`, whose private hooks let a run stop on CPU time.
"""

import re
import time
from unittest.mock import patch

import numpy as np
import pyoperon
import sympy
from pyoperon.sklearn import SymbolicRegressor
from sklearn.ensemble import RandomForestRegressor

SYMBOLS = "add,sub,mul,div,sin,cos,exp,logabs,constant,variable"
POPULATION = 1000
ENDLESS = {"generations": 10**8, "max_evaluations": 10**12}
FOR_PRECISION = {"objectives": ["mse", "length"], "epsilon": 1e-9}


class Timed(SymbolicRegressor):
    """Stops at the end of the generation that spends the budget, or whose front is good enough."""

    def _init_generator(self, name, evaluator, *others):
        self.evaluator = evaluator
        return super()._init_generator(name, evaluator, *others)

    def fit_for(self, X, y, seconds, good_enough=lambda front: False):
        regressor, self.seconds, self.solved = self, 0.0, False

        class Algorithm(pyoperon.NSGA2Algorithm):
            def Run(self, rng, _, *others):
                resumed = time.process_time()

                def after_generation():
                    nonlocal resumed
                    if regressor.evaluator.Budget:
                        regressor.seconds += time.process_time() - resumed
                        regressor.solved = good_enough(self.BestFront)
                        if regressor.solved or regressor.seconds >= seconds:
                            regressor.evaluator.Budget = 0
                    resumed = time.process_time()

                super().Run(rng, after_generation, *others)

        with patch.object(pyoperon, "NSGA2Algorithm", Algorithm):
            return self.fit(X, y)


def _regressor(seed, **changes):
    settings = {
        "allowed_symbols": SYMBOLS,
        "objectives": ["r2", "length"],
        "epsilon": 1e-5,
        "optimizer": "lm",
        "optimizer_iterations": 5,
        "population_size": POPULATION,
        "max_length": 50,
    }
    return Timed(n_threads=1, random_state=seed, **ENDLESS, **settings | changes)


def regress(X, y, seconds, seed):
    """Chosen by description length with a forest's noise estimate. Gives a predictor, and the
    formula over `x0`, `x1`, …"""
    model = _regressor(seed, **_choice(X, y, seed)).fit_for(X, y, seconds)
    return model.predict, sympy.parse_expr(_text(model))


def recover(X, y, seconds, seed):
    """In raw units, with roots and squares, and chosen by description length."""
    model = _regressor(
        seed, allowed_symbols=SYMBOLS + ",sqrt,square", **FOR_PRECISION, **_choice(X, y, seed)
    )
    return _text(model.fit_for(X, y, seconds))


def _text(model):
    text = model.get_model_string(model.model_, 12).replace("^", "**")
    return re.sub(r"X(\d+)", lambda match: f"x{int(match[1]) - 1}", text)


def _choice(X, y, seed):
    forest = RandomForestRegressor(30, random_state=seed).fit(X[:5000], y[:5000])
    noise = max(np.std(forest.predict(X[:5000]) - y[:5000]), 1e-6 * np.std(y))
    return {"uncertainty": [noise], "model_selection_criterion": "minimum_description_length"}


def seconds_to_solve(problem, cap, seed, steps):
    """CPU seconds until a front member, linearly scaled, has 97% hits."""
    X, y, tolerance = problem
    cells = np.asfortranarray(np.c_[X, y], np.float32)  # kept, as a dataset only views it
    dataset = pyoperon.Dataset(cells)
    rows, table = pyoperon.Range(0, len(y)), pyoperon.DispatchTable()

    def hits(member):
        output = pyoperon.Evaluate(table, member.Genotype, dataset, rows).astype(float)
        if not np.isfinite(output).all() or not output.std():
            return 0
        output -= output.mean()
        scaled = y.mean() + output * (output @ y) / (output @ output)
        return np.mean(np.abs(scaled - y) < tolerance)

    model = _regressor(seed, optimizer_iterations=steps, **(FOR_PRECISION if steps > 1 else {}))
    model.fit_for(X, y, cap, lambda front: any(hits(member) >= 0.97 for member in front))
    return model.seconds if model.solved else cap


def node_rate(X, y, generations):
    """Function nodes × rows a CPU second. Trees count at their final size, in Operon's favour."""
    budget = ENDLESS | {"generations": generations}
    model = SymbolicRegressor(SYMBOLS, optimizer_iterations=0, random_state=1, **budget)
    start = time.process_time()
    model.fit(X, y)
    seconds = time.process_time() - start
    trees = [member.Genotype.Nodes for member in model.individuals_[:POPULATION]]
    return sum(not node.IsLeaf for tree in trees for node in tree) * generations * len(y) / seconds
