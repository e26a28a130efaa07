"""The curves that measurements often follow, tried at many rates and centres.

A curve is drawn over an index: a column, a piece of the base, or a combination of columns.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from cocgp.arrays import Floats
from cocgp.fitting import screening
from cocgp.fitting.tape import ADD, OP, Tape, to_tape
from cocgp.formula import terms
from cocgp.formula.terms import ONE, Atom, Sum, add, call, multiply, power, scale
from cocgp.operators import DEFAULT_FUNCTIONS, OPERATORS
from cocgp.search.auto import edits
from cocgp.search.auto.front import Entry
from cocgp.search.auto.graft import Gap, Outlook, Proposal, grafted, some_gaps
from cocgp.search.auto.propose import pool
from cocgp.search.auto.sample import Space

V = terms.of_atom(Atom("input", 0))
WORK = 200_000  # points of a grid times rows, for one move
GOLDEN_ANGLE = 2.39996  # phases this far apart cover the circle evenly in any run of them
SITES, MOST_COLUMNS = 4, 16  # that one move chooses among
FAINTEST = 8.0  # factors of e below the usual rates
BENDING = 1.05  # over a narrower ratio, an index's reciprocal is only the index again
RATES_APART = 7.0  # at first, in a sum of two exponentials
ZOOMS, ZOOM_POINTS = 2, 12

Grid = Callable[[Floats, int, np.random.Generator], Floats]  # rows of (rate, centre) for an index


class Shape(NamedTuple):
    form: Sum  # of V
    grid: Grid
    tape: Tape

    @classmethod
    def of(cls, form: Sum, grid: Grid) -> "Shape":
        return cls(form, grid, to_tape(form))

    def at(self, index: Sum, rate: float, centre: float) -> Sum:
        return terms.substitute(self.form, lambda _: scale(add(index, ONE, -centre), rate))


def rates(u: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Either sign, from barely bending the largest value to saturating all but the smallest, or
    to growing severalfold over a range that is far from zero."""
    sizes = np.abs(u[u != 0])
    small = min(np.partition(sizes, len(sizes) // 8)[len(sizes) // 8], np.ptp(u))
    slowest, fastest = -np.log(sizes.max()) - 2.5, 2.0 - np.log(small)
    slowest -= FAINTEST * rng.random() ** 4  # exact rows show even a faint bend
    spread = (np.arange(count) + rng.random()) / count
    grid = np.zeros((count + 3, 2))
    grid[:count, 0] = np.exp(slowest + (fastest - slowest) * spread)
    grid[:count:2, 0] *= -1
    grid[count:, 0] = 1, -1, 2
    return grid


def centred(u: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Centres at rows, with widths from half the span down to a few rows."""
    narrowest = min(max(len(u) / 3, 8), 80)
    widths = np.ptp(u) / (2 * (narrowest / 2) ** np.sqrt(rng.random(count)))
    return np.c_[rng.choice([-1.0, 1.0], count) / widths, u[rng.integers(len(u), size=count)]]


def frequencies(u: Floats, count: int, rng: np.random.Generator) -> Floats:
    """A band of frequencies, close enough that none is missed between them."""
    span = np.ptp(u) if rng.random() < 0.7 else 4 * np.median(np.abs(u)) or np.ptp(u)
    step = 0.6 / span
    first = max(np.pi * len(u) / span - count * step, 0) * rng.random() ** 2 * (rng.random() < 0.5)
    grid = np.zeros((count + 3, 2))
    grid[:count, 0] = first + step * (np.arange(count) + 0.5 + rng.random())
    grid[count:, 0] = 0.5, 1, 2
    return grid


def phased(u: Floats, count: int, rng: np.random.Generator) -> Floats:
    grid = frequencies(u, 3 * count, rng)
    grid[:, 1] = u.mean() + GOLDEN_ANGLE * np.arange(len(grid)) % np.pi / grid[:, 0]
    return grid


def plus_one(form: Sum, sign: float = 1.0) -> Sum:
    return add(form, ONE, sign)


@cache
def _shapes(
    functions: tuple[str, ...], defined: tuple[tuple[int, Sum], ...]
) -> tuple[list[Shape], list[Shape]]:
    """Those of the index itself, and those of its logarithm."""
    square, growth = power(V, 2), call("exp", V)
    bell, lorentzian = call("exp", scale(square, -1)), power(plus_one(square), -1)
    logistic = power(plus_one(growth), -1)
    plain = [growth, power(plus_one(V), -1), lorentzian, bell, call("tanh", V), multiply(V, growth)]
    plain += [call("log", plus_one(V)), power(plus_one(V), 0.5), power(plus_one(square), -0.5)]
    asked = [n for n in functions if n not in DEFAULT_FUNCTIONS and OPERATORS[n].shape]
    asked_for = [call(name, V) for name in asked] + [f for arity, f in defined if arity == 1]
    placed = [bell, bell, lorentzian, logistic, call("abs", V), *asked_for, *asked_for]
    own = [Shape.of(form, rates) for form in plain + asked_for]
    own += [Shape.of(form, centred) for form in placed]
    own += [Shape.of(call(name, V), frequencies) for name in ("sin", "cos")]
    own += [Shape.of(call("sin", V), phased)]
    hill = multiply(growth, logistic)
    logged = [Shape.of(growth, rates), *(Shape.of(form, centred) for form in (logistic, hill))]
    return own, logged


@cache
def _whole_curves() -> list[Shape]:
    """Those of two parts, of which either alone fits too poorly to be built on."""
    slow, fast = call("exp", V), call("exp", scale(V, RATES_APART))
    skewed = multiply(power(V, 2), call("exp", scale(power(V, 2), -1)))
    sums = [add(slow, fast, share) for share in (2.0, -0.9)]
    gompertz = call("exp", scale(slow, -1))
    return [*(Shape.of(form, rates) for form in (*sums, skewed)), Shape.of(gompertz, centred)]


def best_fits(
    shapes: list[Shape], u: Floats, weight: Floats, basis: Floats, rng: np.random.Generator
) -> list[tuple[float, Shape, float, float]]:
    """Each shape's best gain on its grid, with the rate and centre, the best first."""
    count, found = min(max(WORK // (len(u) * len(shapes)), 12), 60), []
    for shape in shapes:
        grid = shape.grid(u, count, rng)
        gains = screening.scan(shape.tape, u, grid, weight, basis)
        place = gains.argmax()
        found.append((float(gains[place]), shape, float(grid[place, 0]), float(grid[place, 1])))
    return sorted(found, key=lambda fit: -fit[0])


def zoomed(
    fit: tuple[float, Shape, float, float], u: Floats, weight: Floats, basis: Floats
) -> tuple[float, Shape, float, float]:
    """The same shape at a better rate nearby."""
    gain, shape, rate, centre = fit
    for zoom in range(ZOOMS):
        near = rate * np.exp(np.linspace(-0.3, 0.3, ZOOM_POINTS) / 6**zoom)
        gains = screening.scan(shape.tape, u, np.c_[near, [centre] * ZOOM_POINTS], weight, basis)
        if gains.max() > gain:
            gain, rate = float(gains.max()), float(near[gains.argmax()])
    return gain, shape, rate, centre


def added(
    space: Space, base: Entry, outlook: Outlook, rng: np.random.Generator
) -> Iterator[Proposal]:
    """The best curves over one index, at one site."""
    rows, found_gaps = outlook.rows, some_gaps(space, base, outlook, SITES, rng)
    gap, index = _best_index(space, found_gaps, outlook, rng)
    form, u = space.form(index), pool.values(space, [index], rows)[0]
    if not 0 < np.ptp(u) < np.inf:
        return
    shapes, logged = _shapes(space.functions, space.defined)
    bends = 0 < u.min() * BENDING < u.max() and space.vocabulary.raises(-1)
    if u.min() >= 0 and space.vocabulary.real_powers and rng.random() < space.chances.log_index:
        # At zero, the shapes of a logarithm have limits that a low enough value gives.
        u = np.log(np.maximum(u, u[u > 0].min() / 30))
        shapes, form = logged, call("log", form)
    elif bends and rng.random() < space.chances.reciprocal:
        u, form = 1 / u, power(form, -1)
    elif base.is_constant:
        shapes = shapes + _whole_curves()
    shapes = [shape for shape in shapes if space.vocabulary.admits(shape.form)]
    if rows > space.tuning.least_rows:
        shapes = [shapes[place] for place in edits.some(np.arange(len(shapes)), 6, rng)]
    fits = best_fits(shapes, u, gap.weight, gap.basis, rng) if shapes else []
    # Fitting often reverses the order of close rivals, and a short base is cheap to fit.
    for found, shape, rate, centre in fits[: 3 if base.size < space.tuning.short else 1]:
        if found > fits[0][0] / 3:
            part = to_tape(shape.at(form, rate, centre))
            part[0] = edits.ZERO
            yield grafted(gap, [part], found)


def _best_index(
    space: Space, gaps: list[Gap], outlook: Outlook, rng: np.random.Generator
) -> tuple[Gap, Tape]:
    tape, kind = gaps[0].tape, "single"
    columns = pool.some_columns(space, tape, MOST_COLUMNS, rng)
    if len(columns) > 1 and rng.random() < space.chances.combined_index[outlook.lawful]:
        columns = pool.some_columns(space, tape, space.tuning.columns, rng)
        gaps, kind = gaps[:2], "product" if rng.random() < space.chances.product_index else "sum"
    factors = [edits.column(column) for column in columns.tolist()]
    if kind == "single" and len(tape) > 1 and rng.random() < space.chances.own_index:
        sums = np.array(edits.some(np.flatnonzero(tape[:, OP] == ADD), MOST_COLUMNS // 2, rng))
        factors = pool.subformulas(tape, np.r_[sums, sums - 1])
    finder = pool.IndexFinder(factors, pool.values(space, factors, outlook.rows), kind)
    found = [(gap, *finder.best(gap.weight, gap.basis[-1], rng)) for gap in gaps]
    return max(found, key=lambda each: each[2] * rng.uniform(0.7, 1))[:2]
