"""The formula in SymPy syntax, at full precision."""

from cocgp.model import Model


def render(model: Model, index: int) -> str:
    return model.text(index) + "\n"
