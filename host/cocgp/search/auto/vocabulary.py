"""Which normal forms the chosen functions can write. Constants may always scale and be added."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from cocgp.errors import InputError
from cocgp.formula.expression import Expression
from cocgp.formula.printed import to_form
from cocgp.formula.terms import COLUMNS, Atom, Sum, as_power, of_atom
from cocgp.knowledge.reader import Definitions
from cocgp.operators import DEFAULT_FUNCTIONS, checked_functions, own_functions

MAX_EXPONENT = 64  # a higher power is an exponential in disguise, and loses its digits
_AS_RAMP = {"min": "ramp", "max": "ramp"}


def searched_functions(asked: tuple[Any, ...] | None, defined: Definitions) -> tuple[str, ...]:
    """Functions of one's own add to the usual ones, unless some built-in ones are named too."""
    names = [_AS_RAMP.get(f, f) for f in asked or () if isinstance(f, str) and f not in defined]
    return (*checked_functions(names or DEFAULT_FUNCTIONS), *(f.name for f in own_functions(asked)))


def functions_in(formulas: Iterable[Expression]) -> Iterator[str]:
    """Those that a vocabulary needs in order to write the formulas."""
    for op, args, _ in (node for formula in formulas for node in formula.walk() if node.args):
        if op == "pow" and args[1].op == "number" and args[1].value * 2 % 1 == 0:
            yield from ["mul", *["div"] * (args[1].value < 0), *["sqrt"] * bool(args[1].value % 1)]
        else:
            yield _AS_RAMP.get(op, op)


def defined_forms(defined: Definitions) -> tuple[tuple[int, Sum], ...]:
    """Each definition's arity and normal form."""
    forms = []
    for name, (arity, body) in defined.items():
        try:
            forms.append((arity, to_form(body, [of_atom(Atom("input", k)) for k in range(arity)])))
        except (ArithmeticError, ValueError):
            raise InputError(f"define: {name} has no value anywhere") from None
    return tuple(pair for pair in forms if pair[1].terms)


class Vocabulary:
    def __init__(self, functions: tuple[str, ...]) -> None:
        self.functions = set(functions)
        self.real_powers = "pow" in functions
        self.has_abs = "abs" in functions or "log" in functions  # the searched log is log|x|
        self._atoms = {*functions, "sum", *["abs"] * self.has_abs}

    @cached_property
    def roots(self) -> list[int]:
        """The kinds of multiplying graft on offer, the likelier ones twice; see `Site`."""
        roots = [root for root in (1, 1, -1, -1, 2, -2) if self.raises(1 / root)]
        return roots + [0, 0] * ("exp" in self.functions)

    def admits(self, form: Sum) -> bool:
        if len(form.terms) > 1 and not self.functions & {"add", "sub"}:
            return False
        for product, _ in form.terms:
            if len(product) > 1 and not self.functions & {"mul", "div"}:
                return False
            if not all(self.raises(e) and self._admits_atom(atom) for atom, e in product):
                return False
        return True

    def _admits_atom(self, atom: Atom) -> bool:
        if self.real_powers and (parts := as_power(atom)):
            return all(map(self.admits, parts))
        return atom.op in COLUMNS or (atom.op in self._atoms and self.admits(atom.arg))

    def raises(self, exponent: float) -> bool:
        if exponent == 1 or self.real_powers:
            return abs(exponent) <= MAX_EXPONENT
        if exponent < 0 and "div" not in self.functions:
            return False
        if exponent % 1 and ("sqrt" not in self.functions or exponent * 8 % 1):
            return False
        return abs(exponent) <= 1 or bool(self.functions & {"mul", "square", "div"})
