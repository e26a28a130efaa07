"""The normal form must keep a formula's value, however it is built, rewritten or printed."""

import json
from contextlib import suppress

import numpy as np
import pytest
import sympy

from cocgp.formula import terms
from cocgp.formula.evaluate import evaluate
from cocgp.formula.printed import node_count, to_expression
from cocgp.formula.rewrites import rewrites
from cocgp.formula.symbolic import to_sympy, to_text
from cocgp.formula.terms import Atom, Sum

ATOMS = [Atom("input", 0), Atom("input", 1), Atom("positive", 2)]
NAMES = ["a", "b", "c"]
X = np.random.default_rng(0).uniform([-2, -2, 0.2], 2, (40, 3))


def random_form(rng, depth):
    """A form, and its values worked out directly."""
    if depth == 0 or rng.random() < 0.1:
        if rng.random() < 0.2:
            value = float(rng.choice([1, -1, 2, 0.5, rng.normal()]))
            return Sum((), value), np.full(len(X), value)
        index = rng.integers(3)
        return terms.of_atom(ATOMS[index]), X[:, index]
    (a, x), kind = random_form(rng, depth - 1), rng.integers(6)
    if kind < 4:
        (b, y), factor = random_form(rng, depth - 1), float(rng.choice([1, -1, rng.normal()]))
        return (
            (terms.add(a, b, factor), x + factor * y) if kind < 2 else (terms.multiply(a, b), x * y)
        )
    if kind == 4:
        exponent = float(rng.choice([2, 3, -1, -2, 0.5, -0.5, 1.37]))
        return terms.power(a, exponent), x**exponent
    name = str(rng.choice(["sin", "cos", "exp", "log", "abs", "tanh"]))
    return terms.call(name, a), getattr(np, name)(x)


@pytest.fixture(scope="module")
def forms():
    rng, found = np.random.default_rng(1), []
    while len(found) < 1500:
        with suppress(ArithmeticError, ValueError), np.errstate(all="raise"):
            form, values = random_form(rng, 4)
            if np.abs(values).max() < 1e4:
                found.append((form, values))
    return found


def values_of(form):
    return evaluate(to_expression(form), X)


def test_building_keeps_the_value(forms):
    for form, values in forms:
        assert values_of(form) == pytest.approx(values, rel=1e-7, abs=1e-7), form


def test_rewriting_keeps_the_value(forms):
    rewritten = [(rewrite(), values) for form, values in forms[:500] for rewrite in rewrites(form)]
    assert len(rewritten) > 300
    undefined = 0
    for form, values in rewritten:
        # Taking a factor out divides by it, and the search drops a form that is then 0/0.
        defined = ~np.isnan(own := values_of(form))
        undefined += not defined.all()
        assert own[defined] == pytest.approx(values[defined], rel=1e-6, abs=1e-6), form
    assert undefined < len(rewritten) / 10


def test_printed_text_reads_back_as_the_same_formula_of_the_predicted_size(forms):
    wrong_sizes = 0
    for form, values in forms[:300]:
        expression = to_expression(form)
        read = sympy.sympify(to_text(to_sympy(expression, NAMES)))
        assert sympy.lambdify(NAMES, read)(*X.T) + 0 * values == pytest.approx(values, 1e-7, 1e-7)
        wrong_sizes += len(list(sympy.preorder_traversal(read))) != node_count(expression)
    assert wrong_sizes <= 3


def test_forms_survive_json(forms):
    for form, _ in forms[:200]:
        assert terms.from_plain(json.loads(json.dumps(form)), ATOMS) == form


def test_what_cancels_is_gone():
    a, c = terms.of_atom(ATOMS[0]), terms.of_atom(ATOMS[2])
    assert terms.multiply(a, terms.power(a, -1)) == terms.ONE
    assert terms.add(a, a, -1) == Sum()
    assert terms.call("exp", terms.scale(terms.call("log", c), 2)) == terms.power(c, 2)
    assert terms.call("sin", Sum(a.terms, np.pi / 2)) == terms.call("cos", a)
    assert terms.power(terms.power(a, 2), 0.5) != a
