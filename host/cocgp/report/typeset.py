"""A formula as MathML, which browsers typeset with no script or font to fetch."""

from collections.abc import Collection
from typing import Any

import sympy
from markupsafe import Markup, escape
from sympy.printing.mathml import MathMLPresentationPrinter

from cocgp.formula.symbolic import Width
from cocgp.model import Model
from cocgp.readable import digits_needed


class _Printer(MathMLPresentationPrinter):
    def __init__(self, digits: int, labels: Collection[str]) -> None:
        super().__init__({"mul_symbol": "dot"})
        self._digits, self._labels = digits, labels

    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> Any:
        # SymPy writes text nodes unescaped, and would read names as Greek or as subscripts.
        element = self.dom.createElement("mi")
        element.setAttribute("class", "column")
        name = f"[{symbol.name}]" if symbol.name in self._labels else symbol.name
        element.appendChild(self.dom.createTextNode(str(escape(name))))
        return element

    def _print_exp(self, power: sympy.exp) -> Any:
        # As exponents, nested arguments would shrink past reading.
        return self._print(sympy.Function("exp")(*power.args))

    def _print_Width(self, width: Width) -> Any:
        number = self._print_Float(width.number)
        return self._paren(number) if number.getElementsByTagName("msup") else number

    def _print_Float(self, number: sympy.Float) -> Any:
        return super()._print_Float(sympy.Float(number, self._digits))


def typeset(model: Model) -> list[list[Markup]]:
    """The equation, or one for each class's score."""
    printer = _Printer(digits_needed(model, model.chosen), model.features[model.measured :])
    if not model.classes:
        return [_pieces(printer, model.target, model.printable())]
    scores = zip(model.classes, model.printable().args, strict=True)
    return [_pieces(printer, f"score of {name}", score) for name, score in scores]


def _pieces(printer: _Printer, name: str, formula: sympy.Expr) -> list[Markup]:
    """A line may break between them."""
    pieces = [printer.doprint(sympy.Symbol(name))]
    for place, term in enumerate(formula.as_ordered_terms()):
        negative = place > 0 and term.could_extract_minus_sign()
        sign = "=" if place == 0 else "−" if negative else "+"
        pieces.append(f'<mo form="infix">{sign}</mo>{printer.doprint(-term if negative else term)}')
    return [Markup(f'<math displaystyle="true">{piece}</math>') for piece in pieces]
