"""Known laws, and whether a formula has the form of one.

A file of laws has the columns name, formula and variables, the last like `a:1:5;b:0.1:10:log`.
After a range may come `log`, `int` or `even`, and `signed`. Its formulas are run as code.
"""

import csv
from typing import NamedTuple

import numpy as np
import sympy
from scipy.optimize import least_squares

FRESH_ROWS = 400
USABLE = (1e-90, 1e90)  # sizes of a law's value


class Variable(NamedTuple):
    low: float
    high: float
    kinds: list[str]

    def draw(self, count, rng):
        if "int" in self.kinds:
            values = rng.integers(self.low, self.high + 1, count).astype(float)
        else:
            values = self.at(rng.random(count))
        return values * rng.choice([-1, 1], count) if "signed" in self.kinds else values

    def at(self, shares):
        if "log" in self.kinds:
            return self.low * (self.high / self.low) ** shares
        return self.low + (self.high - self.low) * shares


class Law(NamedTuple):
    row: dict[str, str]
    formula: sympy.Expr  # of x0, x1, ...
    variables: list[Variable]

    @property
    def name(self):
        return self.row["name"]

    def at(self, X):
        with np.errstate(all="ignore"):
            return sympy.lambdify(columns(X.shape[1]), self.formula)(*X.T)

    def draw(self, rows, rng):
        X = np.column_stack([variable.draw(50 * rows, rng) for variable in self.variables])
        sizes = np.abs(y := self.at(X))
        usable = (sizes > USABLE[0]) & (sizes < USABLE[1])
        return X[usable][:rows], y[usable][:rows]

    def is_met_by(self, formula, rng):
        """Whether it is at most half as long again, and equals the law once its constants are
        refitted. So noise may blur the constants, but no long approximation passes."""
        inputs = columns(len(self.variables))
        if nodes(formula) > 1.5 * nodes(self.formula) + 3 or formula.free_symbols - {*inputs}:
            return False
        if any(part.is_number and not part.is_real for part in sympy.preorder_traversal(formula)):
            return False
        X, y = self.draw(FRESH_ROWS, rng)
        start = {}
        freed = _with_parameters(formula, start)
        function = sympy.lambdify([*inputs, [*start]], freed)

        def misses(factors):
            with np.errstate(all="ignore"):
                ratios = function(*X.T, factors * [*start.values()]) / y
            return np.arcsinh(np.where(np.isfinite(ratios), ratios - 1, 1e3))

        tight = dict.fromkeys(["xtol", "ftol", "gtol"], 1e-15)
        tries = [np.ones(len(start))]
        tries += [least_squares(misses, tries[0], max_nfev=100, **tight).x] if start else []
        worst = (np.quantile(np.abs(misses(factors)), [0.5, 0.98]) for factors in tries)
        return any(median < 1e-8 and most < 1e-5 for median, most in worst)


def read(path):
    for row in csv.DictReader(path.read_text().splitlines()):
        parts = [variable.split(":") for variable in row["variables"].split(";")]
        names = dict(zip((part[0] for part in parts), columns(len(parts)), strict=True))
        variables = [Variable(float(low), float(high), kinds) for _, low, high, *kinds in parts]
        yield Law(row, sympy.parse_expr(row["formula"], names), variables)


def columns(count):
    return sympy.symbols(f"x:{count}", real=True)


def parsed(text, count):
    return sympy.parse_expr(text, {symbol.name: symbol for symbol in columns(count)})


def nodes(formula):
    return len(list(sympy.preorder_traversal(formula)))


def _with_parameters(formula, start):
    """A new symbol for each number but signs and rational exponents; `start` gets their values."""
    if formula.is_number and formula != -1:
        start[parameter := sympy.Symbol(f"p{len(start)}")] = float(formula)
        return parameter
    if formula.is_Pow and formula.exp.is_Rational:
        return _with_parameters(formula.base, start) ** formula.exp
    parts = [_with_parameters(part, start) for part in formula.args]
    return formula.func(*parts) if parts else formula
