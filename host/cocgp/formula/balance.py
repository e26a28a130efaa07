"""Writes a normal form for fixed point, with every factor scaled to a size near one."""

import math

import numpy as np

from cocgp.arrays import Floats
from cocgp.formula.evaluate import operate
from cocgp.formula.expression import Expression, call, column, number
from cocgp.formula.terms import COLUMNS, Atom, Sum, scale

SLACK = 3  # a factor within this many doublings of one is left as it is


def balanced(a: Sum, columns: Floats) -> Expression:
    """`columns`, of shape (inputs, rows), shows how large each part gets."""
    return _Balancer(columns).sum(a)


class _Balancer:
    def __init__(self, columns: Floats) -> None:
        self._columns = columns

    def sum(self, a: Sum) -> Expression:
        parts = []
        for product, coefficient in a.terms:
            factors = []
            for atom, exponent in product:
                base, taken = self._base(atom, exponent)
                factors.append(base if exponent == 1 else call("pow", base, number(exponent)))
                coefficient *= taken**exponent
            factors += [number(coefficient)] if coefficient != 1 else []
            parts.append(factors[0] if len(factors) == 1 else call("mul", *factors))
        parts += [number(a.offset)] if a.offset or not parts else []
        return parts[0] if len(parts) == 1 else call("add", *parts)

    def _base(self, atom: Atom, exponent: float) -> tuple[Expression, float]:
        """The atom divided by a power of two, and that power."""
        op, arg = atom
        sizes = np.abs(self._atom_values(atom))
        doublings = math.frexp(sizes.max() if exponent > 0 else np.median(sizes))[1] - 1
        taken = 2.0**doublings if abs(doublings * max(abs(exponent), 1)) > SLACK else 1.0
        if op == "sum":
            return self.sum(scale(arg, 1 / taken)), taken
        if op == "abs":
            return call(op, self.sum(scale(arg, 1 / taken))), taken
        if op == "exp":
            return call(op, self.sum(Sum(arg.terms, arg.offset - math.log(taken)))), taken
        if op == "ramp":
            return call("max", self.sum(scale(arg, 1 / taken)), number(0)), taken
        if op not in COLUMNS:
            return call(op, self.sum(arg)), 1.0
        return (column(arg) if taken == 1 else call("mul", column(arg), number(1 / taken))), taken

    def _atom_values(self, atom: Atom) -> Floats:
        op, arg = atom
        if op in COLUMNS:
            return self._columns[arg]
        total = arg.offset
        for product, term in arg.terms:
            for factor, exponent in product:
                term = term * self._atom_values(factor) ** exponent
            total = total + term
        return total if op == "sum" else operate(op, [total])
