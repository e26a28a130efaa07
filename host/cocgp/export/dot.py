"""The formula as a Graphviz graph, in which equal parts are drawn once."""

from cocgp.formula.expression import Expression
from cocgp.model import Model
from cocgp.operators import plain_name
from cocgp.readable import digits_needed

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
_SHAPES = {"input": "box", "number": "plaintext"}
_LABELS = {
    "add": "+",
    "sub": "−",
    "mul": "×",
    "div": "÷",
    "number": "{}",
    "clip": "clip to ±{}",
    "unless_zero": "{} if zero",
}
_ROLES = {
    "sub": ("", "subtracted"),
    "div": ("", "divisor"),
    "pow": ("", "exponent"),
    "unless_zero": ("test", "otherwise"),
}


def render(model: Model, index: int) -> str:
    nodes = dict.fromkeys(model.front[index].expression.walk())
    places = {node: place for place, node in enumerate(nodes)}
    digits = digits_needed(model, index)

    def label(node: Expression) -> str:
        if node.op == "input":
            return model.features[int(node.value)]
        return _LABELS.get(node.op, plain_name(node.op)).format(f"{node.value:.{digits}g}")

    lines = ["rankdir=LR", f"out [label={_quoted(model.target)}, shape=box]", "n0 -> out"]
    for node, place in places.items():
        shape = _SHAPES.get(node.op, "ellipse")
        lines.append(f"n{place} [label={_quoted(label(node))}, shape={shape}]")
        for arg, role in zip(node.args, _ROLES.get(node.op, [""] * len(node.args)), strict=True):
            lines.append(f"n{places[arg]} -> n{place}" + (f" [label={role}]" if role else ""))
    return "digraph formula {\n" + "".join(f"    {line};\n" for line in lines) + "}\n"


def _quoted(text: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return f'"{printable.translate(_ESCAPES)}"'
