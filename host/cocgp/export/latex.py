"""The equation for LaTeX's math mode, with as few digits as keep its predictions."""

import re

import sympy
from sympy.printing.latex import LatexPrinter

from cocgp.formula.symbolic import Width
from cocgp.model import Model
from cocgp.readable import digits_needed

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


class _Printer(LatexPrinter):
    def __init__(self, digits: int) -> None:
        super().__init__({"mul_symbol": "dot"})  # a space would run upright names together
        self._digits = digits

    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> str:
        # SymPy would read a name as LaTeX. An italic e is the base of exp.
        if match := re.fullmatch(r"([A-Za-df-z])([0-9]*)", symbol.name):
            return f"{match[1]}_{{{match[2]}}}" if match[2] else match[1]
        printable = "".join(c if c.isprintable() else " " for c in symbol.name)
        return rf"\text{{{printable.translate(_ESCAPES)}}}"

    def _print_Width(self, width: Width) -> str:
        text = self._print_Float(width.number)
        return rf"\left({text}\right)" if "^" in text else text

    def _print_Float(self, number: sympy.Float) -> str:
        mantissa, _, exponent = f"{float(number):.{self._digits}g}".partition("e")
        return rf"{mantissa} \cdot 10^{{{int(exponent)}}}" if exponent else mantissa


def render(model: Model, index: int) -> str:
    printer = _Printer(digits_needed(model, index))
    target, formula = sympy.Symbol(model.target), model.printable(index)
    return f"{printer.doprint(target)} = {printer.doprint(formula)}\n"
