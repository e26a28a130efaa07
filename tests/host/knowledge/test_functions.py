"""Functions that are asked for, defined or written in Python, and losses of one's own."""

import math
import pickle

import numpy as np
import pytest
import sympy
from sklearn.base import clone

from cocgp import Loss, Operator, SymbolicRegressor
from cocgp.errors import InputError
from cocgp.operators import OWN
from cocgp.storage import load_model

RNG = np.random.default_rng(0)
A, B = RNG.uniform(-3, 3, (2, 200))


def bump(u):
    return math.exp(-abs(u)) * math.cos(3 * u)


@pytest.mark.parametrize(
    ("options", "y"),
    [
        ("--functions add,mul,step", np.where(A > 0.7, 2 * B + 1, B**2)),
        ("--functions add,mul,max", 2 * np.maximum(A, B)),
        ("--functions add,mul,min", np.minimum(3 * A + 1, 4.4)),
        ("--functions add,mul --define soft(u)=log(1+exp(u))", 2 * np.log1p(np.exp(3 * A - 1))),
        ("--functions add,mul --define hyp(u,v)=sqrt(u^2+v^2)", np.hypot(A, B) + A),
    ],
)
def test_a_law_with_the_function_is_found_and_exported(cocgp, write_table, options, y):
    write_table({"a": A, "b": B, "y": y})
    facts = cocgp(f"fit data.csv --generations 60000 --json --out m.json {options}").json
    assert facts["solved"] and facts["size"] <= 22
    formula = sympy.lambdify(sympy.symbols("a b"), sympy.sympify(facts["formula"]))
    assert [*map(formula, A, B)] == pytest.approx(y, abs=1e-7)
    exec(cocgp("export m.json --to python").out, module := {})
    assert module["formula"](A, B) == pytest.approx(y, abs=1e-7)


def test_a_python_function_is_found_and_no_file_holds_it(tmp_path, monkeypatch):
    own = Operator.of(bump, python="np.exp(-np.abs({0})) * np.cos(3 * {0})")
    X, y = np.c_[A, B], 2 * np.vectorize(bump)(1.5 * A) + B
    model = clone(
        SymbolicRegressor(functions=["add", "mul", own], max_generations=60_000, n_jobs=2)
    )
    assert model.fit(X, y).formula_ == "x1 + 2*bump(3*x0/2)"
    assert pickle.loads(pickle.dumps(model)).predict(X) == pytest.approx(y)
    exec(model.export("python"), module := {})
    assert module["formula"](A, B) == pytest.approx(y)
    for to, cause in ("c", "pass c="), ("verilog", "no fixed-point form"):
        with pytest.raises(InputError, match=cause):
            model.export(to)
    model.save(path := tmp_path / "m.json")
    assert load_model(path).predict(X) == pytest.approx(y)
    monkeypatch.delitem(OWN, own.name)
    with pytest.raises(InputError, match="needs the Python function 'bump'"):
        load_model(path)


def test_a_function_that_numba_cannot_compile_is_refused():
    def wordy(u):
        return {u: object()}

    with pytest.raises(InputError, match="can't compile wordy"):
        Operator.of(wordy)


def test_a_loss_of_ones_own_finds_a_quantile():
    def pinball(y, predicted):
        return np.maximum(0.9 * (y - predicted), 0.1 * (predicted - y))

    X = RNG.uniform(1, 3, (600, 2))
    y = X[:, 0] * X[:, 1] + RNG.normal(0, 0.5, 600)
    model = SymbolicRegressor(loss=Loss.of(pinball), max_generations=8000).fit(X, y)
    assert np.mean(y < model.predict(X)) == pytest.approx(0.9, abs=0.015)
    assert model.model_.formula.error == pytest.approx(pinball(y, model.predict(X)).mean())
    assert np.abs(model.predict(X) - X[:, 0] * X[:, 1] - 0.64).mean() < 0.1
    with pytest.raises(InputError, match="a finite number for each row"):
        SymbolicRegressor(loss=lambda y, predicted: np.abs(y - predicted).sum()).fit(X, y)
