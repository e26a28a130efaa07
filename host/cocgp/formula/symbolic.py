"""Formulas as SymPy expressions and as text."""

import builtins
import keyword
import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from cocgp.formula.expression import Expression
from cocgp.formula.numbers import simple_form
from cocgp.formula.terms import FAR_OFFSET
from cocgp.operators import OWN, plain_name

_BUILDERS: dict[str, Callable[..., Any]] = {
    "add": sympy.Add,
    "mul": sympy.Mul,
    "pow": sympy.Pow,
    "abs": sympy.Abs,
    "sub": lambda a, b: a - b,
    "div": lambda a, b: a / b,
    "square": lambda a: a**2,
    "sigmoid": lambda a: 1 / (1 + sympy.exp(-a)),
    "step": lambda a: sympy.Heaviside(a, 0),
    "argmax": sympy.Function("argmax"),
    "ramp": lambda a: sympy.Max(a, 0, evaluate=False),
    "min": lambda a, b: sympy.Min(a, b, evaluate=False),
    "max": lambda a, b: sympy.Max(a, b, evaluate=False),
}


class tanh(sympy.tanh):
    """Asked if it is real or finite, SymPy's own expands its argument in complex parts. That takes
    seconds when it is nested, and settles nothing."""

    def _eval_is_real(self) -> bool | None:
        return self.args[0].is_real or None

    def _eval_is_finite(self) -> bool | None:
        return self.args[0].is_extended_real or None


class Width(sympy.Symbol):
    """A number that is squared in a formula, as a peak's width is. SymPy would work that out."""

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return 9, 0, cls.__name__  # after the bracket that it belongs to

    @property
    def number(self) -> sympy.Float:
        return sympy.Float(float(self.name))


class Exact(Width):
    """A number in an exponential with a far offset. Of floats, SymPy would split off a factor that
    overflows, but it leaves fractions as they are."""


class _Rate(Exact):
    """One that stands before its bracket."""

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return 1, 1, cls.__name__


def to_sympy(expression: Expression, names: Sequence[str]) -> sympy.Expr:
    return _built(expression, tuple(names), sympy.tanh, sympy.Float, _fraction)


def to_printable(expression: Expression, names: Sequence[str]) -> sympy.Expr:
    """As `to_sympy` but sooner, with stand-ins that are fit only to print."""
    return _built(expression, tuple(names), tanh, _width, _exact)


def _width(value: float) -> sympy.Expr:
    return Width(repr(value)) if value > 0 else sympy.Float(value)


def _fraction(value: float) -> sympy.Expr:
    return sympy.Rational(repr(value))


def _exact(value: float) -> sympy.Expr:
    if value % 1 == 0:
        return _fraction(value)
    size = (_Rate if abs(value) < FAR_OFFSET else Exact)(repr(abs(value)))
    return size if value > 0 else -size


@lru_cache(maxsize=256)
def _built(
    expression: Expression,
    names: tuple[str, ...],
    tanh: Callable[..., Any],
    width: Callable[[float], sympy.Expr],
    exact: Callable[[float], sympy.Expr],
) -> sympy.Expr:
    builders = _BUILDERS | {"tanh": tanh}

    def build(node: Expression, number: Callable[[float], sympy.Expr] = _number) -> Any:
        if node.op == "input":
            return sympy.Symbol(names[int(node.value)])
        if node.op == "number":
            return number(node.value)
        args = [build(arg, number) for arg in node.args]
        if node.op == "exp" and abs(args[0].as_coeff_Add()[0]) > FAR_OFFSET:
            return sympy.exp(build(node.args[0], exact))
        if node.op == "pow" and args[0].is_number and args[1] in (2, -2):
            return width(float(args[0])) ** args[1]
        if node.op == "unless_zero":
            return sympy.Piecewise((_number(node.value), sympy.Eq(args[0], 0)), (args[1], True))
        if node.op == "clip":
            bound = _number(node.value)
            return sympy.Min(bound, sympy.Max(-bound, args[0], evaluate=False), evaluate=False)
        if node.op == "abs" and args[0].free_symbols:
            return _absolute(args[0])
        if node.op in OWN:
            return sympy.Function(plain_name(node.op))(*args)
        return (builders.get(node.op) or getattr(sympy, node.op))(*args)

    return build(expression)


def _absolute(value: sympy.Expr) -> sympy.Expr:
    """Columns are real, but SymPy would rewrite |exp(x)| with re(x) as if they weren't."""
    if value.has(sympy.exp) or any(not p.exp.is_Integer for p in value.atoms(sympy.Pow)):
        return sympy.Abs(value, evaluate=False)
    return sympy.Abs(value)


def _number(value: float) -> sympy.Expr:
    if simple := simple_form(value):
        return sympy.Rational(simple.numerator, simple.denominator) * sympy.pi**simple.pi_power
    return sympy.Float(value)


class _Printer(StrPrinter):
    def __init__(self, digits: int | None, plain: bool) -> None:
        super().__init__()
        self._digits, self._plain = digits, plain

    def _print_Float(self, number: sympy.Float) -> str:
        value = float(number)
        if not math.isfinite(value):
            return str(number)
        return repr(value) if self._digits is None else f"{value:.{self._digits}g}"

    def _print_Width(self, width: Width) -> str:
        return self._print_Float(width.number)

    def _print_Exact(self, exact: Exact) -> str:
        return self._print_Width(exact) if self._plain else f"({_fraction(float(exact.name))})"

    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        name = symbol.name
        if self._plain:
            return name if name.isidentifier() else f"[{name}]"
        taken = keyword.iskeyword(name) or name in sympy.__all__ or hasattr(builtins, name)
        return name if name.isascii() and name.isidentifier() and not taken else f"Symbol({name!r})"


def to_text(formula: sympy.Expr, digits: int | None = None, plain: bool = False) -> str:
    """SymPy syntax that reads back as the same formula, or with `plain` a form for people."""
    return _Printer(digits, plain).doprint(formula)


@lru_cache(maxsize=1024)
def size(expression: Expression, names: tuple[str, ...] = ()) -> int:
    """With the `names` that it is printed in, SymPy needn't build the formula twice."""
    inputs = max((int(node.value) for node in expression.walk() if node.op == "input"), default=0)
    names = names or tuple(f"x{index}" for index in range(inputs + 1))
    formula = _built(expression, names, tanh, sympy.Float, _fraction)
    return sum(1 for _ in sympy.preorder_traversal(formula))
