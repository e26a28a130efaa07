"""The curves of one variable that textbooks give, known by their outlines whatever their constants.

A few dozen noisy rows are fitted as well by countless other formulas of the same length, such as
(x + c)⁻³ for a decay. Measurements follow the textbook's far more often than any one of those.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

from cocgp.formula.terms import (
    COLUMNS,
    ONE,
    Atom,
    Sum,
    add,
    call,
    columns_in,
    multiply,
    of_atom,
    power,
)

ANY = 0.3  # stands for a fitted exponent, or for a whole one
STEEPEST = 6  # of those; a higher power only mimics a growth or a step

Outline = tuple[Any, ...]


def is_textbook_curve(form: Sum) -> bool:
    """With or without a constant added."""
    outlines = (_outline(form, blurred) for blurred in (False, True))
    return len(columns_in(form)) == 1 and not _outlines().isdisjoint(outlines)


def _curves() -> Iterator[Sum]:
    x = of_atom(Atom("positive", 0))
    shifted, line = add(x, ONE), add(x, ONE, 2)
    square, raised, growth = power(x, 2), power(x, ANY), call("exp", x)
    faster, parabola = call("exp", add(x, x)), add(add(square, x), ONE)

    # Powers, polynomials and logarithms
    yield from (power(x, half / 2) for half in (-3, -1, 1, 3, 5))
    yield from (raised, parabola, multiply(x, shifted), call("log", x))
    yield from (add(parabola, power(x, 3)), add(x, power(x, 3)), add(x, power(x, -1)))
    yield from (add(power(x, -6), power(x, -12)), call("log", shifted))

    # Decays and growth: plain, double, stretched, Arrhenius's, Gompertz's, and skewed peaks
    yield from (growth, add(growth, faster), multiply(growth, add(faster, ONE, -1)))
    yield from (call("exp", inner) for inner in (raised, power(x, 0.5), growth))
    yield from (multiply(x, growth), multiply(square, call("exp", square)))

    # Saturations: Michaelis and Menten's, Hill's, the logistic, Planck's, and a filter's
    yield from (power(add(rising, ONE), -1) for rising in (x, raised, growth))
    yield from (multiply(rising, power(add(rising, ONE), -1)) for rising in (x, raised))
    planck = power(add(call("exp", power(x, -1)), ONE, -1), -1)
    yield from (multiply(power(x, -5), planck), call("tanh", x))
    yield multiply(power(x, 3), power(add(growth, ONE, -1), -1))
    yield from (multiply(top, power(add(square, ONE), -0.5)) for top in (ONE, x))

    # Poles: a lens's, Curie and Weiss's, and Lorentz's
    yield from (multiply(top, power(add(x, ONE, -1), -1)) for top in (ONE, x))
    yield from (multiply(top, power(add(ONE, square, -1), -0.5)) for top in (ONE, x))

    # Gaussian and Lorentzian peaks, alone or on a slope
    for distance in (square, power(shifted, 2), parabola):
        for peak in (call("exp", distance), power(add(distance, ONE), -1)):
            yield from (peak, add(peak, x))

    # Waves: steady, squared, damped, or on a slope
    for wave in (call("sin", x), call("sin", line)):
        yield from (wave, power(wave, 2), multiply(wave, growth), add(wave, x))


@cache
def _outlines() -> set[Outline]:
    return {_outline(curve, blurred=False) for curve in _curves()}


def _outline(a: Sum, blurred: bool) -> Outline:
    """The terms without their constants. If `blurred`, whole powers count as fitted ones."""

    def factor(atom: Atom, exponent: float) -> Outline:
        op, arg = atom
        if op in COLUMNS:
            is_any = exponent * 2 % 1 or (blurred and not exponent % 1)
            return "", ANY if is_any and abs(exponent) <= STEEPEST else exponent
        has_pole = exponent < 0 and len(arg.terms) == 1 and arg.offset * arg.terms[0][1] < 0
        kind = "sin" if op == "cos" else op
        return kind, exponent, op != "exp" and bool(arg.offset), has_pole, _outline(arg, blurred)

    return tuple(sorted([tuple(sorted([factor(*f) for f in product])) for product, _ in a.terms]))
