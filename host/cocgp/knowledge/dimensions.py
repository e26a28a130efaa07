"""Works out what units a formula's constants must have, given those of its columns."""

from collections.abc import Sequence

import numpy as np

from cocgp.arrays import Floats
from cocgp.formula.expression import Expression

_ALIKE = ("add", "min", "max", "abs")  # whose operands and result have one unit


def of_constants(
    expression: Expression, values: Sequence[float], columns: Floats
) -> tuple[Floats, bool]:
    """A row of exponents for each constant, and whether these make the formula consistent.

    `columns` has such a row for each feature, and last the target's. The constants are the inputs
    −1, −2, …, and their `values` matter only in exponents.
    """
    count, bases = len(values), columns.shape[1]
    equations: list[Floats] = []  # each must come to zero

    def unit(node: Expression) -> Floats:
        """The powers of the constants' units, and then of the base units."""
        own, place = np.zeros(count + bases), int(node.value) if node.op == "input" else 0
        if node.op == "input":
            own[count:] = columns[place] if place >= 0 else 0
            own[:count] = np.arange(count) == -1 - place
            return own
        units = [unit(arg) for arg in node.args if arg != Expression("number")]  # 0 suits any unit
        if node.op == "mul" or not units:
            return sum(units, own)
        if node.op in _ALIKE:
            equations.extend(other - units[0] for other in units[1:])
            return units[0]
        if node.op == "pow" and not (power := node.args[1]).args and len(units) == 2:
            equations.append(units[1])
            if power.op == "number" or power.value < 0:
                return units[0] * (
                    values[-1 - int(power.value)] if power.op == "input" else power.value
                )
        equations.extend(units if node.op != "step" else [])
        return own

    whole = unit(expression) - np.r_[np.zeros(count), columns[-1]]
    system = np.array([whole, *equations])
    found = np.linalg.lstsq(system[:, :count], -system[:, count:], rcond=None)[0]
    is_consistent = np.allclose(system[:, :count] @ found, -system[:, count:], atol=1e-6)
    return found.round(6), is_consistent
