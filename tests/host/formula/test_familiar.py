"""However the search writes a well-known curve, it is printed as people know it."""

import pytest
import sympy

from cocgp.formula.familiar import familiar
from cocgp.formula.symbolic import to_printable, to_text
from cocgp.formula.terms import ONE, Atom, add, multiply, of_atom, power, scale

X = of_atom(Atom("positive", 0))
SQUARE, RISING = power(add(X, ONE, -7.25), 2), power(X, 2.7)


def over(top, bottom):
    return multiply(top, power(bottom, -1))


@pytest.mark.parametrize(
    ("form", "known"),
    [
        (over(scale(ONE, 0.6), add(ONE, SQUARE, 0.16)), "3.75/((x - 7.25)**2 + 2.5**2)"),
        (
            over(ONE, add(ONE, over(ONE, add(SQUARE, ONE, 2.55)), 3.7)),
            "1 - 3.7/((x - 7.25)**2 + 2.5**2)",
        ),
        (over(scale(RISING, 0.032), add(ONE, RISING, 0.032)), "x**2.7/(x**2.7 + 31.25)"),
    ],
)
def test_a_curve_is_printed_in_its_known_form(form, known):
    text = to_text(to_printable(familiar(form), ["x"]), 6)
    assert sympy.nsimplify(text, rational=True) == sympy.nsimplify(known, rational=True)
    assert ("2.5**2" in text) == ("2.5**2" in known)
