from itertools import product

import numpy as np
import pytest

from cocgp import Settings
from cocgp.fitting import evidence, screening
from cocgp.fitting.indices import IndexSearch, find_index
from cocgp.fitting.least_squares import fit
from cocgp.fitting.minimax import fit_worst
from cocgp.fitting.pursuit import STARTS, Pursuit, pursue
from cocgp.fitting.sample import Sample
from cocgp.fitting.tape import COLUMN, FIXED, NUMBER, STATE, TIED, to_sum, to_tape
from cocgp.formula.terms import ONE, Atom, add, multiply, of_atom, power, scale
from cocgp.objectives import Link, Noise
from cocgp.search.auto import Tuning
from cocgp.search.auto.graft import Parts, Site, gaps
from cocgp.search.auto.sample import Space
from cocgp.search.data import Data

RNG = np.random.default_rng(0)
X = RNG.uniform(0.5, 3, (4, 128))
ATOM = Atom("positive", 0)


def basis_of(*rows):
    basis = np.array(rows)
    screening.extend(basis, 0)
    return basis


def test_a_gain_is_what_least_squares_would_gain():
    known, parts, y = RNG.normal(size=(6, 128)), RNG.normal(size=(5, 128)), RNG.normal(size=128)
    before = np.linalg.lstsq(known.T, y)[1]
    after = [np.linalg.lstsq(np.c_[known.T, part * X[0]], y)[1][0] for part in parts]
    gains = screening.gains(parts.copy(), X[0], basis_of(*known, y))
    assert gains == pytest.approx(np.log(before / after))


def test_pursuit_finds_a_sum_of_products():
    terms = np.array([[2, -1, 0, 0], [0, 1, 1, -2], [0, 0, 0, 1]])
    y = [1.5, -0.7, 4] @ (X ** terms[:, :, None]).prod(axis=1)
    limits, prices = np.array([(-4, 4)] * 4), np.full(4, 0.02)
    job = Pursuit(np.r_[X, 1 / X], limits, prices, 0.02, np.ones(128), basis_of(y))
    exponents, _ = pursue(job, 8, RNG.random((40, 3 * STARTS + 1)))
    assert sorted(exponents.tolist()) == sorted(terms.tolist())


def test_columns_that_act_through_a_ratio_are_found():
    y = np.sin(np.log(X[0] * X[3] / X[2]))
    job = IndexSearch(np.log(X), np.zeros(128, int), np.ones(128), basis_of(np.ones(128), y)[1])
    multiples, _ = find_index(job, np.eye(4, dtype=int), 2)
    assert (multiples * np.sign(multiples[0])).tolist() == [1, 0, -1, 1]


@pytest.mark.parametrize(("link", "knee"), list(product([Link.ROOT, Link.ASINH], [0.01, 2.0])))
def test_a_cost_under_unequal_noise_is_the_likelihood(link, knee):
    noise, y = Noise(link, knee), X[0] - 1
    predicted = y + RNG.normal(0, 0.1, 128)
    slopes = (noise.stretch(y + 1e-7) - noise.stretch(y - 1e-7)) / 2e-7
    assert noise.slope(y) == pytest.approx(slopes, rel=1e-5)
    variance = np.mean((noise.stretch(y) - noise.stretch(predicted)) ** 2)
    cost, *_ = evidence.misfit(predicted, Sample.of(X, y, None, False).under(noise), 0, 0.0, 1.0)
    assert cost == pytest.approx(np.log(variance) - 2 * np.log(slopes).mean())


def test_normal_noise_has_no_outliers():
    sample = Sample.of(X, np.zeros(128), None, False)
    cuts = [evidence.misfit(RNG.normal(size=128), sample, 10, 7.0, 100.0)[1] for _ in range(200)]
    assert np.isinf(cuts).all()


def test_equal_constants_are_fitted_as_one():
    rising = power(of_atom(ATOM), 1.6)
    tape = to_tape(scale(multiply(rising, power(add(rising, ONE, 2.2), -1)), 3.3))
    y = 3 * X[0] ** 2.2 / (X[0] ** 2.2 + 1.7) + RNG.normal(0, 1e-4, 128)
    fit(tape, Sample.of(X, y, None, False), 128, 50, np.inf)
    assert (to_tape(to_sum(tape, [ATOM]))[:, STATE] == TIED).sum() == 1
    assert tape[tape[:, STATE] == TIED, 1] == pytest.approx(2.2, abs=0.01)


def test_the_worst_row_is_fitted_as_chebyshev_has_it():
    x = np.linspace(0, 1, 257)
    line = to_tape(add(scale(of_atom(ATOM), 0.9), ONE, -0.1))
    best = to_sum(fit_worst(line, Sample.of(x[None], x**2, None, False)), [ATOM])
    assert (best.terms[0][1], best.offset) == pytest.approx((1, -1 / 8), abs=0.005)


def test_a_constant_program_is_not_credited_with_the_next_donors_gain():
    space = Space(Data.checked(X.T, X[0] ** 2, None, Settings()), Tuning(), None)
    constant, column = np.array([(NUMBER, 2.0, FIXED)]), np.array([(COLUMN, 0.0, FIXED)])
    [gap] = gaps(constant, [Site(0)], space.sample, 128)
    for donors in ([constant, column], [column, constant]):
        parts = Parts(space, gap, donors)
        assert [parts.of_donor(place)[0] > 0 for place in (0, 1)] == [d is column for d in donors]
