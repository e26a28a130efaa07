import pytest
import sympy

from cocgp.formula.expression import call, column, number
from cocgp.formula.symbolic import to_printable, to_text


def test_nested_tanh_is_printed_without_being_expanded_in_complex_parts(monkeypatch):
    monkeypatch.setattr(sympy.tanh, "as_real_imag", pytest.fail)
    monkeypatch.setattr(sympy.sin, "as_real_imag", pytest.fail)
    inner = call("tanh", call("add", call("sin", column(0)), number(0.37)))
    nested = call("cos", call("add", call("tanh", inner), number(0.71)))
    assert to_text(to_printable(nested, ["q"])) == "cos(tanh(tanh(sin(q) + 0.37)) + 0.71)"
