"""Splitting a law into easier ones."""

import numpy as np
import pytest
import sympy

from cocgp import Settings, fit
from cocgp.fitting.sweep import BLOCK
from cocgp.fitting.tape import to_tape
from cocgp.formula import terms
from cocgp.search.auto.propose.ratios import relation
from cocgp.search.auto.propose.symmetry import reduction


def monomial(*exponents):
    atoms = (terms.Atom("positive", column) for column in range(len(exponents)))
    return terms.Sum(
        ((tuple((a, float(e)) for a, e in zip(atoms, exponents, strict=True) if e), 1.0),)
    )


@pytest.mark.parametrize("seed", range(5))
def test_an_approximation_shows_the_laws_dimensionless_product(seed):
    rng, product = np.random.default_rng(seed), np.array([1, -2, 0, 1])
    front = np.array([1, 0, 3, -1])
    first, second = (
        monomial(*front + share * product + rng.normal(0, 0.003, 4)) for share in (0.2, 0.9)
    )
    table = rng.uniform(1, 4, (4, BLOCK))
    ahead, [found] = reduction(to_tape(terms.add(first, second)), table, [0, 1, 2, 3], 0.02, rng)
    assert (found * found[0]).tolist() == product.tolist()
    assert np.linalg.matrix_rank([ahead - front, product]) == 1


@pytest.mark.parametrize("noise", [0, 1e-4])
def test_a_ratios_coefficients_are_the_weakest_direction(noise):
    rng = np.random.default_rng(1)
    x = rng.uniform(-3, 3, 128)
    wanted = (2 + 5 * x) / (4 + x**2) * rng.normal(1, noise, 128)
    powers = x ** np.arange(3)[:, None]
    _, found = relation(np.r_[powers, -powers * wanted], np.ones(128))
    assert found / found[-1] == pytest.approx([2, 5, 0, 4, 0, 1], rel=1e-3)


def test_noise_has_no_relation():
    assert not relation(np.random.default_rng(2).normal(size=(8, 128)), np.ones(128))[1].any()


@pytest.mark.parametrize(
    "law",
    [
        "x0*cos(x1)*(x2 + x3**2*(x4 + 3)/(2*x4 + 1))",
        "x0*x1/((x2 - x3)**2 + (x4 + x5)**2)",
        "x0*x1*(x2**2 + 3)/(x2*x3 + x3**2 + 2)",
    ],
)
def test_a_hard_law_comes_back_exactly(law):
    law, rng = sympy.sympify(law), np.random.default_rng(3)
    truth = sympy.lambdify(sympy.symbols("x:6"), law)
    X, far = rng.uniform(1, 4, (400, 6)), rng.uniform(5, 40, (50, 6))
    model = fit(X, truth(*X.T), Settings(generations=100_000)).model
    assert model.predict(far) == pytest.approx(truth(*far.T), rel=1e-6)
    assert model.formula.size <= 1.5 * len(list(sympy.preorder_traversal(law)))
