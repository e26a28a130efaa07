"""Which normal forms the chosen functions can write. Constants may always scale and be added."""

from functools import cached_property

from cocgp.formula.terms import COLUMNS, Atom, Sum, as_power

MAX_EXPONENT = 64  # a higher power is an exponential in disguise, and loses its digits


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
