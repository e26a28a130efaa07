"""A formula as MathML, which browsers typeset with no script or font to fetch."""

from typing import Any

import sympy
from markupsafe import Markup, escape
from sympy.printing.mathml import MathMLPresentationPrinter

from cocgp.formula.symbolic import Width
from cocgp.model import Model
from cocgp.readable import digits_needed


class _Printer(MathMLPresentationPrinter):
    def __init__(self, digits: int) -> None:
        super().__init__({"mul_symbol": "dot"})
        self._digits = digits

    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> Any:
        # SymPy writes text nodes unescaped, and would read names as Greek or as subscripts.
        element = self.dom.createElement("mi")
        element.setAttribute("class", "column")
        element.appendChild(self.dom.createTextNode(str(escape(symbol.name))))
        return element

    def _print_exp(self, power: sympy.exp) -> Any:
        # As exponents, nested arguments would shrink past reading.
        return self._print(sympy.Function("exp")(*power.args))

    def _print_Width(self, width: Width) -> Any:
        number = self._print_Float(width.number)
        return self._paren(number) if number.getElementsByTagName("msup") else number

    def _print_Float(self, number: sympy.Float) -> Any:
        return super()._print_Float(sympy.Float(number, self._digits))


def typeset(model: Model) -> list[Markup]:
    """The equation in pieces, between which a line may break."""
    printer = _Printer(digits_needed(model, model.chosen))
    pieces = [printer.doprint(sympy.Symbol(model.target))]
    for place, term in enumerate(model.printable().as_ordered_terms()):
        negative = place > 0 and term.could_extract_minus_sign()
        sign = "=" if place == 0 else "−" if negative else "+"
        pieces.append(f'<mo form="infix">{sign}</mo>{printer.doprint(-term if negative else term)}')
    return [Markup(f'<math displaystyle="true">{piece}</math>') for piece in pieces]
