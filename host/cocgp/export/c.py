"""The formula as a C99 function in double precision."""

from cocgp.export.infix import Language, statements
from cocgp.export.text import fill
from cocgp.model import Model

_C = Language(
    call="{name}({args})",
    spellings={
        "abs": "fabs({0})",
        "square": "pow({0}, 2.0)",
        "clip": "clip({0}, {value})",
        "unless_zero": "({0} == 0 ? {value} : {1})",
    },
    infinity="INFINITY",
    nan="NAN",
)


def render(model: Model, index: int) -> str:
    inputs = [f"x[{place}]" for place in range(len(model.features))]
    variables, result = statements(model.front[index].expression, inputs, _C)
    body = " ".join([*variables.values(), result])
    return fill("formula.c.jinja", model=model, variables=variables, result=result, body=body)
