"""Prints a formula in the infix syntax that C and Python share, in its own order of operations."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression
from cocgp.operators import OWN

_SUM, _PRODUCT, _ATOM = range(3)
_OPERATORS = {
    "add": ("+", _SUM),
    "sub": ("-", _SUM),
    "mul": ("*", _PRODUCT),
    "div": ("/", _PRODUCT),
}
_LONGEST_INLINE = 70  # characters; a longer part gets a variable of its own


class Language(NamedTuple):
    spellings: Mapping[str, str]  # of each function, given its arguments and the node's {value}
    number: Callable[[float], str]
    infinity: str
    nan: str
    argmax: Callable[[list[str]], str]  # given the names of the scores

    def with_own(self, formula: Expression, name: str) -> "Language":
        """With the spellings of any functions that were written in Python."""
        own = {node.op: OWN[node.op].spelling(name) for node in formula.walk() if node.op in OWN}
        return self._replace(spellings={**self.spellings, **own})

    def literal(self, value: float) -> str:
        if math.isnan(value):
            return self.nan
        return self.number(value).replace("inf", self.infinity)


def statements(
    formula: Expression, inputs: Sequence[str], language: Language
) -> tuple[dict[str, str], str]:
    """The definitions of variables t0, t1, … for shared or long parts, and the result."""
    readers = Counter(arg for node in set(formula.walk()) for arg in node.args)
    variables: dict[str, str] = {}
    printed: dict[Expression, tuple[str, int]] = {}

    def operand(node: Expression, level: int = _SUM) -> str:
        if node not in printed:
            text, own_level = spell(node)
            if node.args and (readers[node] > 1 or len(text) > _LONGEST_INLINE):
                variables[name := f"t{len(variables)}"] = text
                text, own_level = name, _ATOM
            printed[node] = text, own_level
        text, own_level = printed[node]
        return text if own_level >= level else f"({text})"

    def spell(node: Expression) -> tuple[str, int]:
        if node.op == "input":
            return inputs[int(node.value)], _ATOM
        if all(part.op != "input" for part in node.walk()):
            # Python's own floats would raise, or turn complex, where NumPy's don't.
            return language.literal(float(evaluate(node, np.empty((1, 0)))[0])), _ATOM
        if node.op == "argmax":
            names = []
            for score in node.args:
                text = operand(score)
                variables[name := f"t{len(variables)}"] = text
                names.append(name)
            return language.argmax(names), _ATOM
        if node.op in _OPERATORS:
            sign, level = _OPERATORS[node.op]
            terms = [operand(arg, level + (place > 0)) for place, arg in enumerate(node.args)]
            return f" {sign} ".join(terms).replace("+ -", "- "), level
        args = [operand(arg) for arg in node.args]
        return language.spellings[node.op].format(*args, value=language.literal(node.value)), _ATOM

    return variables, spell(formula)[0]
