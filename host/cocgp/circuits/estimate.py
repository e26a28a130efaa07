"""Estimates the area of a formula's circuit from its error budget, without building it."""

import math

import numpy as np

from cocgp.circuits.area import LUT_ENTRIES
from cocgp.circuits.budget import Budget
from cocgp.circuits.parts import Column, Curve, Operation, Part, Step, Sum, values

GUARD_BITS = 2  # that a word has below its error
BENDS = 64  # pieces of a curve on which its bending is measured
UNEVEN_LUTS = 25, 1.5  # to find an uneven segment, and more for each one


def estimated_area(budget: Budget) -> float:
    return sum(_area(part, budget) for part in budget.parts)


def _bits(size: float, error: float) -> float:
    return math.log2(1 + size / error) if error else 0.0


def _own_bits(part: Part, budget: Budget) -> float:
    width = budget.width(part)
    if isinstance(part, Step) or (isinstance(part, Column) and budget.spans[part.index].whole):
        return _bits(width, 1)
    return _bits(width, budget.errors[part]) + (0 if isinstance(part, Column) else GUARD_BITS)


def _rows(digits: float, bits: float) -> float:
    """A truncated multiplier: its rows shrink by two bits each."""
    digits = min(digits, bits)
    return digits * (bits + 2 - digits / 2)


def _area(part: Part, budget: Budget) -> float:
    bits, error = _own_bits(part, budget), budget.errors[part]
    widths = [_own_bits(arg, budget) for arg in part.args]
    match part:
        case Column():
            low, high, whole = budget.spans[part.index]
            return 0 if whole and low == 0 and int(high) & int(high + 1) == 0 else 1.5 * bits
        case Sum():
            area = bits * max(len(part.args) - 1, 0)
            for weight, arg in zip(part.weights, part.args, strict=True):
                if not isinstance(arg, Curve) and math.frexp(weight)[0] not in (0.5, -0.5):
                    area += _bits(abs(weight) * budget.width(arg), error) ** 2 / 5
            return area
        case Curve():
            return _table(part, budget)
        case Operation(op="mul"):
            needed = _bits(budget.size(part), error) + GUARD_BITS
            return min(
                _rows(min(widths), needed), widths[0] * widths[1] * (2 - (len(set(part.args)) == 1))
            )
        case Operation(op="log"):
            fraction = _bits(1, error)
            return 3 * widths[0] + bits + fraction**2 * 0.7
        case Operation(op="sqrt"):
            return (bits - GUARD_BITS) * (bits + 2)
    return widths[0] / 3 if isinstance(part, Step) else 2 * bits


def _table(part: Curve, budget: Budget) -> float:
    """The best of lines, parabolas and cubics, on even or uneven segments."""
    error = budget.errors[part] * 0.6  # the fit's share
    found = values(part.function, [np.linspace(*budget.ranges[part.args[0]], BENDS + 1)])
    differences = [np.nan_to_num(found, posinf=0, neginf=0) + np.zeros(BENDS + 1)]
    for _ in range(4):
        differences.append(differences[-1][1:] - differences[-1][:-1])
    sizes = [np.abs(each) for each in differences]
    base = _bits(budget.width(part), error) + 1
    areas = []
    for degree in 1, 2, 3:
        # Chebyshev's bound gives the segments that each piece needs.
        needs = (sizes[degree + 1] / (error * math.factorial(degree + 1) * 2 * 4**degree)) ** (
            1 / (degree + 1)
        )
        even, uneven = 1 + 1.4 * BENDS * needs.max(), 1 + 1.6 * needs.sum()
        for count, finding in (even, 0), (uneven, UNEVEN_LUTS[0] + UNEVEN_LUTS[1] * uneven):
            lengths = BENDS / count if not finding else BENDS / (1 + 1.6 * BENDS * needs.mean())
            terms = [
                _bits(
                    float(sizes[k].max() if not finding else sizes[k].mean() * 2)
                    * lengths**k
                    / math.factorial(k),
                    error,
                )
                for k in range(1, degree + 1)
            ]
            rom = (base + sum(terms)) * max(count / LUT_ENTRIES, min(count - 1, 1))
            areas.append(finding + rom + base + sum(_rows(t, t) + t for t in terms))
    return min(areas)
