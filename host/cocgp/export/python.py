"""The formula as a Python module that needs only NumPy."""

import keyword
import re

from cocgp.export.infix import Language, statements
from cocgp.export.text import fill, identifiers
from cocgp.model import Model

_NUMPY = Language(
    call="np.{name}({args})",
    spellings={
        "pow": "np.power({args})",
        "clip": "np.clip({0}, -{value}, {value})",
        "unless_zero": "np.where({0} == 0, {value}, {1})",
    },
    infinity="np.inf",
    nan="np.nan",
)


def render(model: Model, index: int) -> str:
    formula = model.front[index].expression
    inputs = identifiers(model.features, _reserved)
    variables, result = statements(formula, inputs, _NUMPY)
    if all(node.op != "input" for node in formula.walk()):
        result = f"np.full({inputs[0]}.shape, {result})"
    return fill("formula.py.jinja", model=model, inputs=inputs, variables=variables, result=result)


def _reserved(name: str) -> bool:
    return keyword.iskeyword(name) or bool(re.fullmatch(r"np|columns|t\d+", name))
