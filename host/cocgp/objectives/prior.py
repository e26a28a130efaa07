"""How surprising a formula's form is, in nats: minus the log of its prior probability.

A formula must add that much to the log likelihood of the rows. So chance, which offers many odd
forms and few plain ones, seldom pays for any (Bartlett, Desmond and Ferreira's description length).
"""

import math
from dataclasses import dataclass

from cocgp.formula.familiar import is_logistic
from cocgp.formula.terms import COLUMNS, Atom, Sum, columns_in
from cocgp.objectives.textbook import is_textbook_curve
from cocgp.operators import OPERATORS

_POWERS = {1: 0.0, -1: 0.5, 2: 0.8, -2: 1.2, 0.5: 1.2, -0.5: 1.4, 3: 2.2, -3: 2.4, 4: 2.6, 1.5: 2.8}


@dataclass(frozen=True)
class Prior:
    term: float = 1.2  # for each term of a sum
    factor: float = 1.0  # for each factor of a term
    constant: float = 0.7  # for each constant, beside the digits that it needs
    offset: float = 1.5  # more for one added to a close fit, or noise would often earn it
    lone_one: float = 3.5  # a term with no constant beside one with, which few units would allow
    bracket: float = 0.3
    function: float = 0.9  # beside the operator's own, so that 1 + c·x beats a faint exp(c·x)
    nesting: float = 3.0  # for each function that a function lies within; laws seldom nest them
    rare_power: float = 5.0  # a whole or half power that `_POWERS` lacks
    high_power: float = 1.5  # for each factor of e past the fourth, as x²³ only mimics a growth
    real_power: float = 1.5  # a fitted one
    odd_base: float = 3.0  # more for an unusual power of a bracket or a function
    odd_argument: float = 1.5  # a root or a high power inside a function
    unscaled: float = 2.5  # exp or tanh of a term with no constant, which few units would allow
    lone_unscaled: float = 3.0  # more if that is one column, as no other's unit can cancel its own
    repeat: float = 1.0  # a factor that the formula already has, as in x^n/(x^n + k)
    return_of_column: float = 2.0  # a column in a second guise, as approximations have it
    logistic: float = -3.4  # 1/(1 ± exp u) is commoner than its pieces suggest
    unfamiliar: float = 4.5  # a curve of one column that is in no textbook
    # A table that no formula fits closely follows no law. Each of several columns often just adds
    # a little there, and a constant that comes out near 1 does so by chance.
    linear: float = -4.0  # for each plain column of the sum
    regression: float = 2.0  # against those
    chance_one: float = 3.5

    def nats(self, form: Sum, columns: int, roughness: float) -> float:
        """`columns` is how many there were to choose from. `roughness` goes from 0, for a close
        fit, to 1."""
        plain = [p for p, _ in form.terms if len(p) == 1 and p[0][0].op in COLUMNS and p[0][1] == 1]
        rough = min(self.regression + self.linear * len(plain), 0) * bool(form.offset)
        ones = sum([abs(c) == 1 for _, c in (*form.terms, ((), form.offset))])
        rough += self.chance_one * ones
        close = self.offset * any(c != -form.offset for _, c in form.terms) * bool(form.offset)
        close += self.lone_one * ones * (ones < len(form.terms) + bool(form.offset))
        # c − c·x hides such a term too, unlike c − c·exp(−k·x).
        tied = [product for product, c in form.terms if c == -form.offset and abs(c) != 1]
        close += self.lone_one * any(all(a.op in COLUMNS for a, _ in p) for p in tied)
        is_unfamiliar = len(columns_in(form)) == 1 and not is_textbook_curve(form)
        return (
            self.unfamiliar * is_unfamiliar
            + roughness * rough
            + (1 - roughness) * close
            + _Reading(self, math.log(columns + 1)).sum(form, 0)
        )


class _Reading:
    """Goes through one formula, and remembers what it has met."""

    def __init__(self, prior: Prior, choice: float) -> None:
        self._prior, self._choice = prior, choice
        self._met: set[object] = set()

    def sum(self, a: Sum, depth: int) -> float:
        prior = self._prior
        # The order of terms, and of factors, says nothing.
        nats = prior.constant * bool(a.offset) - math.lgamma(len(a.terms) + 1)
        for product, coefficient in a.terms:
            nats += prior.term + prior.constant * (abs(coefficient) != 1)
            nats -= math.lgamma(len(product) + 1)
            for factor in product:
                nats += prior.factor + self._factor(*factor, depth)
        return nats

    def _factor(self, atom: Atom, exponent: float, depth: int) -> float:
        prior, met, (op, arg) = self._prior, self._met, atom
        nats = _POWERS.get(exponent, prior.real_power if exponent * 2 % 1 else prior.rare_power)
        if (atom, exponent) in met:
            return prior.repeat
        nats += prior.high_power * math.log(max(abs(exponent) / 4, 1))
        nats += prior.odd_argument * (depth > 0 and abs(exponent) not in (1, 2))
        nats += prior.odd_base * (op not in COLUMNS and abs(exponent) not in (0.5, 1, 2))
        if op in COLUMNS:
            nats += max(self._choice, 1 + prior.return_of_column) if atom in met else self._choice
        elif op == "sum":
            nats += prior.bracket + self.sum(arg, depth) - prior.factor
            nats += prior.logistic * (exponent == -1 and bool(arg.offset) and is_logistic(arg))
        else:
            arg = Sum(arg.terms) if op == "exp" else arg  # whose offset is the coefficient's
            # Any argument has a term and a factor, which is no news.
            inner = (
                prior.repeat if arg in met else self.sum(arg, depth + 1) - prior.term - prior.factor
            )
            nats += prior.function + OPERATORS[op].nats + prior.nesting * depth + inner
            if op in ("exp", "tanh") and abs(arg.terms[0][1]) == 1:
                nats += prior.unscaled + prior.lone_unscaled * (len(columns_in(arg)) == 1)
        met.update([(atom, exponent), atom if op in COLUMNS else arg])
        return nats
