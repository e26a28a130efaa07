"""The rows and columns that `auto` fits on, and the test that a formula must pass to be kept."""

import math
from functools import cached_property

import numpy as np

from cocgp.devices import Limits
from cocgp.errors import InputError
from cocgp.fitting.least_squares import Sample, fit
from cocgp.fitting.poles import is_bounded
from cocgp.fitting.tape import COLUMN, FREE, OP, STATE, Tape, to_sum, to_tape
from cocgp.formula import scores, terms
from cocgp.formula.balance import balanced
from cocgp.formula.circuit import lower
from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression
from cocgp.formula.printed import node_count, to_expression
from cocgp.formula.terms import Atom, Sum
from cocgp.model import Scale
from cocgp.operators import DEFAULT_FUNCTIONS, checked_functions
from cocgp.search.auto.front import Entry, Sieve
from cocgp.search.auto.grafts import WRITABLE
from cocgp.search.auto.vocabulary import Vocabulary
from cocgp.search.auto.wildness import Wildness
from cocgp.search.data import Data

MAX_SIZE = 100
NATS_PER_NODE = 1.5  # what a node must add to the log likelihood to be worth having
SAMPLE_ROWS = 4096
EXTREME_ROWS = 24
BALANCE_ROWS = 256
SAMPLE_CELLS = 10_000_000
EXACT = 1e-9  # of the target's spread
MAX_ROUNDING = 2e-5  # likewise
FAR_FROM_ZERO = 100  # a column this many spans from zero is shifted, to keep fits well conditioned

# What algebra raises for a formula that is nowhere defined, and lowering for one that doesn't fit
UNUSABLE = (ArithmeticError, ValueError)


class Space:
    """Forms are in the table's units, over columns less their `shifts`.

    It holds a sample and not the table, so it is cheap to send to a worker.
    """

    def __init__(self, data: Data, limits: Limits) -> None:
        self.settings, self._loss, self.format = data.settings, data.loss, limits.format
        chosen = data.settings.functions
        self.functions = checked_functions(chosen or {*DEFAULT_FUNCTIONS} & {*limits.functions})
        if others := [name for name in self.functions if name not in WRITABLE]:
            raise InputError(f"{others[0]} has no shape, so only paper and standard can use it")
        self.vocabulary = Vocabulary(self.functions if chosen else (*self.functions, "pow"))
        self.max_size = data.settings.max_size or MAX_SIZE
        self.scales = [_scale(low, high) for low, high in data.ranges]
        inputs = self.scales[:-1]
        self.shifts = np.array([scale.shift for scale in inputs])
        self.units = np.array([scale.unit for scale in inputs])
        self.ranges = np.array([(s.low - s.shift, s.high - s.shift) for s in inputs])
        self.atoms = [
            Atom("positive" if low >= 0 else "input", index)
            for index, (low, _) in enumerate(self.ranges.tolist())
        ]
        self.varying = np.flatnonzero(self.ranges[:, 0] < self.ranges[:, 1])
        self.positive = self.varying[self.ranges[self.varying, 0] > 0]
        self.rows, self.sample = self.draw(data, min(SAMPLE_ROWS, SAMPLE_CELLS // len(inputs)))
        self.size = self.sample.size
        rounding = min(_rounding(data.y[self.rows[:64]]), MAX_ROUNDING * data.spread)
        self.exact_error = max(EXACT * data.spread, rounding, math.sqrt(3 * self.sample.floor))
        self._exact_cost = 2 * math.log(self.exact_error)
        self._choice = 0.5 * math.log(max(len(self.varying), 1))
        self._shifted = bool(self.shifts.any())
        mixture = np.einsum("c,cr->r", np.sqrt(np.arange(len(inputs)) + np.pi), self._scaled)
        self.distinct = len(np.unique(mixture))
        # Enough constants would pass through any rows at all.
        self._max_constants = min(max(2 * (self.size - 1) // 3, 2), self.distinct - 1)
        self._wildness = Wildness(self.sample, self.ranges, self.varying)
        self.least_price = 2 * NATS_PER_NODE / self.size
        y = data.y
        level = np.median(y) if self.sample.absolute else np.average(y, weights=data.weights)
        constant = self.entry(Sum((), float(level if data.spread else y[0])))
        assert constant
        self.constant = constant

    def slope(self, entry: Entry) -> float:
        """What an entry's nodes have taken off the cost, on average."""
        return (self.constant.merit - entry.merit) / entry.size

    def price(self, rng: np.random.Generator, most: float) -> float:
        """A price for each node, in log cost, drawn evenly over the scales that matter."""
        least = max(self.least_price / 2, most / 100)
        return least * (max(most, least) / least) ** rng.random()

    def draw(self, data: Data, count: int) -> tuple[np.ndarray, Sample]:
        """Random rows. A longer table's extreme rows come too, weighed as the rarities that they
        are, so that no regime is missed for having few rows."""
        rng = np.random.default_rng(self.settings.seed)
        rows = rng.choice(len(data.y), min(count, len(data.y)), replace=False)
        weights = np.ones(len(rows))
        if len(rows) < len(data.y):
            extremes = data.extreme_rows(EXTREME_ROWS)
            rows = np.r_[extremes, rows[~np.isin(rows, extremes)]][:count]
            weights[: len(extremes)] = count / len(data.y)
        weights *= 1 if data.weights is None else data.weights[rows]
        columns = (data.X[rows] - self.shifts).T
        return rows, Sample.of(columns, data.y[rows], weights, data.loss == "absolute")

    def normalised(self, tape: Tape) -> Tape:
        return to_tape(to_sum(tape, self.atoms))

    def is_exact(self, entry: Entry) -> bool:
        return entry.cost <= self._exact_cost

    def entry(self, form: Sum, sieve: Sieve | None = None) -> Entry | None:
        """Scores a form. Gives None if it may not be printed, or the sieve wouldn't take it."""
        tape, printed = to_tape(form), self.printed(form)
        size, constants = node_count(printed), int(np.count_nonzero(tape[:, STATE] == FREE))
        if form.terms and (size > self.max_size or constants > self._max_constants):
            return None
        cost, _ = fit(tape, self.sample, self.size, 0, 0.0)
        fitted = constants + self._choice * int(np.count_nonzero(tape[:, OP] == COLUMN))
        optimism = 2 * fitted / max(self.size - fitted - 1, 1)
        entry = Entry(form, tape, size, cost, max(cost, self._exact_cost) + optimism)
        wanted = not sieve or sieve.would_take(size, entry.merit)
        if not (math.isfinite(cost) and wanted):
            return None
        # A law that fits many points exactly may have a pole of its own.
        is_law = self.is_exact(entry) and self.distinct >= 4 * constants + 12
        if not (is_law or is_bounded(tape, self.ranges)):
            return None
        if not self.vocabulary.admits(form):
            return None
        if form.terms and not self.is_exact(entry):
            optimism += self._wildness.penalty(tape)
            entry = entry._replace(merit=cost + optimism)
        if form.terms and (self._shifted or self.format):
            return entry._replace(
                merit=max(entry.merit, self._cost_in_use(entry, printed) + optimism)
            )
        return entry

    def printed(self, form: Sum) -> Expression:
        if self._shifted:
            form = terms.substitute(form, self._unshifted)
        return to_expression(form)

    def searched(self, form: Sum) -> Expression:
        """The formula from scaled inputs to the scaled target."""
        scaled = terms.substitute(
            form, lambda i: terms.of_atom(self.atoms[i], 1, self.scales[i].unit)
        )
        target = self.scales[-1]
        scaled = terms.scale(terms.add(scaled, terms.ONE, -target.shift), 1 / target.unit)
        return balanced(scaled, self._scaled[:, :BALANCE_ROWS])

    @cached_property
    def _scaled(self) -> np.ndarray:
        return self.sample.columns[:, : self.size] / self.units[:, None]

    def _unshifted(self, index: int) -> Sum:
        shift = self.scales[index].shift
        atom = Atom("input", index) if shift else self.atoms[index]
        return Sum(terms.of_atom(atom).terms, -shift)

    def _cost_in_use(self, entry: Entry, printed: Expression) -> float:
        """The cost as a fixed-point device computes it, or with the shifts written out."""
        sample, target = self.sample, self.scales[-1]
        outputs = []
        if self._shifted:
            outputs.append(evaluate(printed, sample.columns.T[: self.size] + self.shifts))
        if self.format:
            circuit = lower(self.searched(entry.form), self.format)
            values, saturated = circuit.run(self._scaled)
            if saturated:
                raise ArithmeticError("saturated")
            outputs.append(values * target.unit + target.shift)
        weights = sample.scales[: self.size] ** (1 if sample.absolute else 2)
        residuals = (sample.y[: self.size] - output for output in outputs)
        errors = [scores.error(each, self._loss, None, weights) for each in residuals]
        if not math.isfinite(sum(errors)):
            raise ArithmeticError("undefined")
        return math.log(max(errors) ** 2 + self.sample.floor)


def _rounding(y: np.ndarray) -> float:
    """The error to expect of an exact law if its table was saved with fewer digits than it has."""
    size, values = scores.root_mean_square(y), y.tolist()
    if (y == y.astype(np.float32)).all() and (y != y.astype(np.float16)).any():
        return 2e-7 * size
    needed = (n for n in range(5, 12) if all(float(f"{v:.{n}g}") == v for v in values))
    digits = next(needed, None)
    return 0.0 if digits in (None, 5) else 5 * size * 0.1**digits


def _scale(low: float, high: float) -> Scale:
    """The unit is a power of two that brings the column to between 2 and 4 in size, or 1 if that is
    near enough."""
    far = 0 < (high - low) * FAR_FROM_ZERO < min(abs(low), abs(high))
    step = 10.0 ** math.floor(math.log10(high - low)) if far else 0.0
    shift = math.floor(low / step) * step if far else 0.0
    largest = max(abs(low - shift), abs(high - shift))
    unit = 1.0 if largest == 0 or 1 <= largest <= 10 else 2.0 ** (math.frexp(largest)[1] - 2)
    return Scale(low, high, shift, unit)
