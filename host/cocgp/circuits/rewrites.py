"""Other ways to write a formula, which may make a smaller circuit."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from cocgp.arrays import Floats
from cocgp.circuits.parts import (
    CORNERS,
    LOGARITHMS,
    POWERS,
    Sum,
    columns_of,
    factors_of,
    joined,
    kind_of,
    raised,
    regrouped,
    scaled,
    terms_of,
    values,
)
from cocgp.formula.expression import Expression, call, column, number, substituted

CUTS = 16  # values of each input along which a surface is cut
CHECKED = 257  # values of each input on which the separated surface is compared with it
MOST_PRODUCTS = 4
NUDGE = 1e-5  # a relative step, for slopes
POWER_DECIMALS = 4  # so that fitted powers which nearly cancel come out whole


def groupings(formula: Expression, sample: Mapping[int, Floats]) -> list[Sum]:
    """The distinct ways to regroup the formula exactly."""
    nested, roots = horner(formula), []
    for form in dict.fromkeys([nested, through_logarithms(nested, sample)]):
        present = frozenset(map(kind_of, form.walk()))
        choices = frozenset[str](), CORNERS, CORNERS | POWERS, CORNERS | LOGARITHMS
        roots += [regrouped(form, kept) for kept in dict.fromkeys(c & present for c in choices)]
    return list(dict.fromkeys(roots))


def with_fixed_columns(formula: Expression, numbers: Mapping[int, float]) -> Expression:
    """With some columns fixed, and whatever is then constant worked out."""
    if formula.op == "input" and int(formula.value) in numbers:
        return number(numbers[int(formula.value)])
    node = formula._replace(args=tuple(with_fixed_columns(arg, numbers) for arg in formula.args))
    if node.args and all(arg.op == "number" for arg in node.args):
        return number(values(node, []))
    return node


def horner(formula: Expression) -> Expression:
    """Takes the commonest factor out of each sum of products, again and again."""
    if formula.op not in ("add", "sub"):
        return formula._replace(args=tuple(map(horner, formula.args)))
    terms = []
    for weight, term in terms_of(formula):
        powers: Counter[Expression] = Counter()
        for base, power in factors_of(term) if term else ():
            powers[horner(base)] += power  # type: ignore[assignment]
        terms.append((weight, powers))
    return _nested(terms)


def _nested(terms: list[tuple[float, Counter[Expression]]]) -> Expression:
    def holds(powers: Counter[Expression], base: Expression) -> bool:
        return (powers[base] >= 1 and powers[base] % 1 == 0) or powers[base] == common.get(base)

    def product(powers: Counter[Expression]) -> Expression | None:
        factors = [raised(base, power) for base, power in powers.items() if power]
        return joined("mul", factors) if factors else None

    # A term in one column is part of a table already.
    mixed = [powers for _, powers in terms if len(columns_of(product(powers) or number(1))) > 1]
    common = {b: 1 if p >= 1 and p % 1 == 0 else p for each in mixed for b, p in each.items() if p}
    counts = Counter(base for base in common for powers in mixed if holds(powers, base))
    base, count = counts.most_common(1)[0] if counts else (number(1), 0)
    if count < 2:
        return joined("add", [scaled(weight, product(powers)) for weight, powers in terms])
    sharing = [term for term in terms if holds(term[1], base)]
    others = [term for term in terms if not holds(term[1], base)]
    for _, powers in sharing:
        powers[base] -= common[base]  # type: ignore[assignment]
    factored = call("mul", raised(base, common[base]), _nested(sharing))
    return call("add", factored, _nested(others)) if others else factored


def through_logarithms(formula: Expression, sample: Mapping[int, Floats]) -> Expression:
    """Products of factors that keep their signs on the sample, as exponentials of sums.

    A quotient then keeps its relative precision, and the exponential joins any curve around it.
    """

    def sign(node: Expression) -> float:
        found = values(node, sample)
        return 1.0 if (found > 0).all() else -1.0 if (found < 0).all() else 0.0

    def logarithm(node: Expression) -> Expression:
        """Of the size of a node that keeps its sign."""
        factors = list(
            factors_of(call("pow", node.args[0], number(0.5)) if node.op == "sqrt" else node)
        )
        if node.op == "exp":
            return rewrite(node.args[0])
        if factors != [(node, 1)] and all(sign(base) for base, _ in factors):
            return joined("add", [scaled(power, logarithm(base)) for base, power in factors])
        return call("log", scaled(sign(node), descend(node)))

    def descend(node: Expression) -> Expression:
        return node._replace(args=tuple(map(rewrite, node.args)))

    def rewrite(node: Expression) -> Expression:
        if len(columns_of(node)) < 2:
            return node
        if node.op == "log" and sign(node.args[0]) > 0:
            return logarithm(node.args[0])
        if node.op not in ("mul", "div"):
            return descend(node)
        factors = [raised(base, power) for base, power in factors_of(node)]
        steady = [factor for factor in factors if columns_of(factor) and sign(factor)]
        if len(steady) < 2 or len(columns_of(together := joined("mul", steady))) < 2:
            return descend(node)
        size = call("exp", joined("add", list(map(logarithm, steady))))
        others = [rewrite(factor) for factor in factors if factor not in steady]
        return joined("mul", [*others, scaled(sign(together), size)])

    return rewrite(formula)


def over_one_product(
    formula: Expression, sample: Mapping[int, Floats], most_error: float
) -> tuple[Expression, float] | None:
    """A formula whose columns act only through a product of their powers, such as x/y, as one curve
    over a sum of logarithms; and the error of that. Its slopes give the powers, however it is
    written."""
    columns = sorted(columns_of(formula))
    if len(columns) < 2 or any(sample[each].min() <= 0 for each in columns):
        return None

    def nudged(index: int, step: float) -> Floats:
        return values(formula, {**sample, index: sample[index] * np.exp(step)})

    with np.errstate(all="ignore"):
        slopes = np.array([nudged(each, NUDGE) - nudged(each, -NUDGE) for each in columns])
        steepest = slopes[:, np.abs(slopes[0]).argmax()]
        powers = np.round(steepest / steepest[0], POWER_DECIMALS).tolist()
        logs = [scaled(p, call("log", column(c))) for p, c in zip(powers, columns, strict=True)]
        alone = with_fixed_columns(formula, dict.fromkeys(columns[1:], 1.0))
        curve = substituted(alone, {columns[0]: call("exp", call("add", *logs))})
        error = float(np.abs(values(curve, sample) - values(formula, sample)).max())
    return (curve, error) if error <= most_error else None


def separated(
    formula: Expression, ranges: Mapping[int, tuple[float, float]], most_error: float
) -> tuple[Expression, float] | None:
    """A smooth function of two columns as a(x) + b(y) + Σ u(x) · v(y), and the error of that.

    The terms come from the singular values of its cuts, so they don't depend on how the formula
    happens to be written, and each product is much smaller than the last.
    """
    (x, x_range), (y, y_range) = ranges.items()
    xs, ys = _chebyshev(*x_range, CUTS), _chebyshev(*y_range, CUTS)
    grid = {x: _chebyshev(*x_range, CHECKED)[:, None], y: _chebyshev(*y_range, CHECKED)}
    surface, cuts = values(formula, grid), values(formula, {x: xs[:, None], y: ys})
    if not (np.isfinite(surface).all() and np.isfinite(cuts).all()):
        return None
    along_x = [with_fixed_columns(formula, {y: value}) for value in ys]
    along_y = [with_fixed_columns(formula, {x: value}) for value in xs]

    def blend(curves: list[Expression], weights: Floats, constant: float) -> Expression:
        return call("add", *map(scaled, weights.tolist(), curves), number(constant))

    mean = np.full(CUTS, 1 / CUTS)
    by_x, by_y = cuts.mean(1), cuts.mean(0)
    left, sizes, right = np.linalg.svd(cuts - by_x[:, None] - by_y + cuts.mean())
    terms = [blend(along_x, mean, 0), blend(along_y, mean, -cuts.mean())]
    for u, size, v in zip(left.T[: MOST_PRODUCTS + 1], sizes, right, strict=False):
        if (error := np.abs(values(call("add", *terms), grid) - surface).max()) <= most_error:
            return call("add", *terms), float(error)
        factors = blend(along_x, v, -by_y @ v), blend(along_y, u / size, -by_x @ u / size)
        terms.append(call("mul", *factors))
    return None


def _chebyshev(low: float, high: float, count: int) -> Floats:
    """Points that crowd towards the ends, where functions most often turn sharply."""
    return (low + (high - low) * (1 - np.cos(np.linspace(0, np.pi, count))) / 2).clip(low, high)
