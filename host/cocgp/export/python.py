"""The formula as a Python module that needs only NumPy."""

import keyword
import re

from cocgp.export.infix import Language, statements
from cocgp.export.text import fill, identifiers
from cocgp.model import Model
from cocgp.operators import OPERATORS

_NUMPY = Language(
    spellings={
        **{name: operator.spelling("python") for name, operator in OPERATORS.items()},
        "clip": "np.clip({0}, -{value}, {value})",
        "unless_zero": "np.where({0} == 0, {value}, {1})",
    },
    number=repr,
    infinity="np.inf",
    nan="np.nan",
    argmax=lambda scores: f"np.argmax(np.broadcast_arrays({', '.join(scores)}), axis=0)",
)


def render(model: Model, index: int) -> str:
    formula = model.front[index].expression
    inputs = identifiers(model.features, _reserved)
    variables, result = statements(formula, inputs, _NUMPY.with_own(formula, "python"))
    if all(node.op != "input" for node in formula.walk()):
        result = f"np.full({inputs[0]}.shape, {result})"
    return fill(
        "formula.py.jinja",
        model=model,
        inputs=inputs,
        variables=variables,
        result=result,
        needs_math=bool(re.search(r"\bmath\.", f"{variables} {result}")),
    )


def _reserved(name: str) -> bool:
    return keyword.iskeyword(name) or bool(re.fullmatch(r"np|math|columns|t\d+", name))
