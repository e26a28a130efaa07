"""Each operator against Python's own integers, on every input."""

import math

import numpy as np
import pytest

from cocgp.circuits import arithmetic, words
from cocgp.circuits import netlist as net
from cocgp.circuits.words import Word

RANGES = [(0, 1), (0, 63), (-32, 31), (5, 44), (-90, -3), (-7, 200)]


def every_pair(first, second):
    a, b = net.port(0, *first), net.port(1, *second)
    x, y = np.ix_(np.arange(first[0], first[1] + 1), np.arange(second[0], second[1] + 1))
    return a, b, x, y


def run(result, given):
    """Checks on the way that the gates agree, and that each stays within its stated range."""
    given = {node.args[0]: values for node, values in given.items()}
    logic = net.as_logic(result)
    pins = {
        n: v
        for n in net.ordered(logic)
        for pin, v in given.items()
        if n.op == "input" and n.numbers == pin.numbers
    }
    for node in net.ordered(logic):
        found = net.evaluate(node, pins)
        assert node.low <= np.min(found) and np.max(found) <= node.high
    found = net.evaluate(result, given)
    assert (found == net.evaluate(logic, pins)).all()
    return found


@pytest.mark.parametrize("first", RANGES)
@pytest.mark.parametrize("second", RANGES)
def test_products(first, second):
    a, b, x, y = every_pair(first, second)
    assert (run(arithmetic.exact_product(a, b), {a: x, b: y}) == x * y).all()
    for places in 1, -2, -6:
        node, least, most = arithmetic.product(a, b, places)
        errors = run(node, {a: x, b: y}) - x * y * 2.0**places
        assert least <= errors.min() and errors.max() <= most


@pytest.mark.parametrize("ends", [*RANGES, (0, 5000), (-3000, 2999)])
def test_squares_and_roots(ends):
    a, x = net.port(0, *ends), np.arange(ends[0], ends[1] + 1)
    assert (run(arithmetic.square(a), {a: x}) == x * x).all()
    if ends[0] >= 0:
        assert run(arithmetic.square_root(a), {a: x}).tolist() == list(map(math.isqrt, x))


@pytest.mark.parametrize("seed", range(20))
def test_a_weighted_sum_stays_within_the_error_that_it_states(seed):
    rng = np.random.default_rng(seed)
    a, b, x, y = every_pair(*(RANGES[place] for place in rng.integers(len(RANGES), size=2)))
    p, q, constant = rng.normal(size=3) * 10
    error = 10 ** rng.uniform(-4, 1)
    terms = [(p, Word(a, 0.3, 7.0)), (q, Word(b, 1.0))]
    total = words.weighted_sum(terms, constant, error, 1.0, anchored=bool(seed % 2))
    found = total.offset + total.step * run(total.node, {a: x, b: y})
    worst = np.abs(found - (p * (7 + 0.3 * x) + q * y + constant)).max()
    assert worst - 1e-9 <= total.error <= error * (1 + 1e-9)
