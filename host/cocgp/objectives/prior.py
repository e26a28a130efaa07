"""How surprising a formula's form is, in nats: minus the log of its prior probability.

A formula must add that much to the log likelihood of the rows. So chance, which offers many odd
forms and few plain ones, seldom pays for any (Bartlett, Desmond and Ferreira's description length).
"""

import math
from dataclasses import dataclass

from cocgp.formula.terms import COLUMNS, Atom, Sum
from cocgp.operators import OPERATORS

_POWERS = {1: 0.0, -1: 0.5, 2: 0.8, -2: 1.2, 0.5: 1.2, -0.5: 1.4, 3: 1.8, -3: 2.0, 4: 2.2, 1.5: 2.2}


@dataclass(frozen=True)
class Prior:
    term: float = 1.2  # for each term of a sum
    factor: float = 0.7  # for each factor of a term
    constant: float = 0.7  # for each constant, beside the digits that it needs
    bracket: float = 0.5
    nesting: float = 2.5  # for each function that a function lies within; laws seldom nest them
    rare_power: float = 2.8  # a whole or half power that `_POWERS` lacks
    real_power: float = 3.0  # a fitted one

    def nats(self, form: Sum, columns: int) -> float:
        """`columns` is how many there were to choose from."""
        return self._sum(form, math.log(max(columns, 1)), 0)

    def _sum(self, a: Sum, choice: float, depth: int) -> float:
        # The order of terms, and of factors, says nothing.
        nats = self.constant * bool(a.offset) - math.lgamma(len(a.terms) + 1)
        for product, coefficient in a.terms:
            nats += self.term + self.constant * (abs(coefficient) != 1)
            nats -= math.lgamma(len(product) + 1)
            for atom, exponent in product:
                odd = self.real_power if exponent * 2 % 1 else self.rare_power
                nats += self.factor + _POWERS.get(exponent, odd) + self._atom(atom, choice, depth)
        return nats

    def _atom(self, atom: Atom, choice: float, depth: int) -> float:
        if atom.op in COLUMNS:
            return choice
        # Each holds at least one term of one factor, which is no news.
        least = self.term + self.factor
        if atom.op == "sum":
            return self.bracket + self._sum(atom.arg, choice, depth) - self.factor
        own = OPERATORS[atom.op].nats + self.nesting * depth
        return own + self._sum(atom.arg, choice, depth + 1) - least
