"""The constants that are printed exactly: whole numbers, small fractions and multiples of π."""

import math
from bisect import bisect
from typing import NamedTuple

MAX_WHOLE = 10**6


class Simple(NamedTuple):
    numerator: int
    denominator: int = 1
    pi_power: int = 0


def _table() -> dict[float, Simple]:
    forms = [Simple(n, d) for d in (1, 2, 3, 4, 6, 8) for n in range(1, 13)]
    small = (1, 2, 3, 4, 8)
    forms += [Simple(n, d, power) for power in (1, -1) for d in small for n in small]
    return {
        n / d * math.pi**power: Simple(n, d, power) for n, d, power in forms if math.gcd(n, d) == 1
    }


_FORMS = _table()
_VALUES = sorted(_FORMS)


def simple_form(value: float) -> Simple | None:
    if abs(value) <= MAX_WHOLE and value == int(value):
        return Simple(int(value))
    form = _FORMS.get(abs(value))
    return form and form._replace(numerator=int(math.copysign(form.numerator, value)))


def nearest_simple(value: float) -> float:
    place = bisect(_VALUES, abs(value))
    nearby = [*_VALUES[max(place - 1, 0) : place + 1], float(round(abs(value))) or _VALUES[0]]
    return math.copysign(min(nearby, key=lambda simple: abs(simple - abs(value))), value)
