"""The sample stage: the rows and columns that `auto` fits on, and the noise that they may have."""

import math
from functools import cached_property

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.fitting.sample import Sample
from cocgp.fitting.tape import Tape, to_sum, to_tape
from cocgp.formula import terms
from cocgp.formula.balance import balanced
from cocgp.formula.expression import Expression
from cocgp.formula.familiar import as_known, from_origins, with_extremes
from cocgp.formula.printed import to_expression
from cocgp.formula.terms import Atom, Sum
from cocgp.model import Scale
from cocgp.objectives import Penalty
from cocgp.objectives.rounding import exact_tolerances
from cocgp.search.auto.tuning import Tuning
from cocgp.search.auto.vocabulary import Vocabulary, defined_forms, functions_in, searched_functions
from cocgp.search.data import Data
from cocgp_hdl.number import Format

SAMPLE_CELLS = 10_000_000
BALANCE_ROWS = 256

# What algebra raises for a formula that is nowhere defined, and lowering for one that doesn't fit
UNUSABLE = (ArithmeticError, ValueError)


class Space:
    """Where the search looks. Formulas are in the table's units, over columns less their `shifts`.

    It holds a sample and not the table, so it is cheap to send to a worker.
    """

    def __init__(self, data: Data, tuning: Tuning, format: Format | None) -> None:
        """Formulas must also run in `format`, if there is one."""
        self.settings, self.loss, self.tuning, self.format = (
            data.settings,
            data.loss,
            tuning,
            format,
        )
        self.chances, known = tuning.chances, data.known
        self.functions = searched_functions(data.settings.functions, known.defined)
        given = [each.body for each in known.defined.values()]
        given += [known.start.expression] if known.start else []
        self.vocabulary = Vocabulary((*self.functions, *functions_in(given)))
        self.defined = defined_forms(known.defined)
        self.max_size = data.settings.max_size or tuning.max_size

        self.scales = [_scale(low, high, tuning.far_from_zero) for low, high in data.ranges]
        inputs = self.scales[:-1]
        self.shifts = np.array([scale.shift for scale in inputs])
        self.units = np.array([scale.unit for scale in inputs])
        self.origins = [_origin(scale.low, scale.high) for scale in inputs]
        self.is_shifted = bool(self.shifts.any())
        self.ranges = np.array([(s.low - s.shift, s.high - s.shift) for s in inputs])
        self.atoms = [
            Atom("positive" if low >= 0 else "input", index)
            for index, (low, _) in enumerate(self.ranges.tolist())
        ]
        self.columns = [  # as the table has them
            terms.add(terms.of_atom(atom), terms.ONE, shift)
            for atom, shift in zip(self.atoms, self.shifts.tolist(), strict=True)
        ]
        self.shape = data.known.shape
        self.varying = np.flatnonzero(self.ranges[:, 0] < self.ranges[:, 1])
        self.positive = self.varying[self.ranges[self.varying, 0] > 0]

        count = min(tuning.sample_rows, SAMPLE_CELLS // len(inputs))
        self.rows, self.sample = self.draw(data, count)
        self.size = self.sample.size
        self.distinct = len(np.unique(self._keys(self.sample.columns[:, : self.size].T)))
        self.y = self.sample.y[: self.size]
        self.tolerances = exact_tolerances(self.y, data.spread)
        self.noises = self.loss.noises(self.y)
        self.stretched = [self.sample.under(noise) for noise in self.noises]
        self.weighted = [self.sample.weighted_as(noise) for noise in self.noises]
        self.node_price = 2 * tuning.node_nats / self.size

    def draw(self, data: Data, count: int) -> tuple[Indices, Sample]:
        """Random rows, without copies. A longer table's extreme rows come too, weighed as the
        rarities that they are."""
        rng = np.random.default_rng(self.settings.seed)
        rows = rng.choice(len(data.y), min(count, len(data.y)), replace=False)
        weights = np.ones(len(rows))
        if len(rows) < len(data.y):
            extremes = data.extreme_rows(self.tuning.extreme_rows)
            rows = np.r_[extremes, rows[~np.isin(rows, extremes)]][:count]
            weights[: len(extremes)] = count / len(data.y)
        weights *= 1 if data.weights is None else data.weights[rows]
        X, y = data.X[rows] - self.shifts, data.y[rows]
        kept, copies, weights = _without_copies(self._keys(X), y, weights)
        weights *= 1 if self.loss.learns else copies
        absolute = self.loss.penalty == Penalty.ABSOLUTE
        sample = Sample.of(X[kept].T, y[kept], weights, absolute)
        # Error bars may weigh the largest values least, and their rounding with them.
        share = np.square(sample.y * sample.scales).sum() / (np.square(y[kept]).sum() or 1)
        return rows[kept], sample._replace(floor=max(sample.floor * min(share, 1), 1e-290))

    def price(self, rng: np.random.Generator, most: float) -> float:
        """A price for each node, in cost, drawn evenly over the scales that matter."""
        least = max(self.node_price / 2, most / 100)
        return least * (max(most, least) / least) ** rng.random()

    def rows_to_show(self, gain: float) -> int:
        """How many rows, in whole blocks, show a gain of that size."""
        tuning, rows = self.tuning, self.tuning.least_rows
        while rows * gain < tuning.evidence and rows < tuning.most_rows:
            rows *= 2
        return min(rows, len(self.sample.y))

    def form(self, tape: Tape) -> Sum:
        return to_sum(tape, self.atoms)

    def normalised(self, tape: Tape) -> Tape:
        return to_tape(self.form(tape))

    def printed(self, form: Sum) -> Expression:
        return to_expression(self.unshifted(form))

    def unshifted(self, form: Sum) -> Sum:
        return terms.substitute(form, self._unshifted) if self.is_shifted else form

    def known(self, form: Sum) -> Expression:
        """As `printed`, but in the form that people know."""
        return with_extremes(from_origins(as_known(self.unshifted(form)), self.origins))

    def given(self, printed: Expression) -> list[float]:
        """The numbers in a formula that were not fitted: shifts, and exponentials' origins."""
        lines = (node.args[0] for node in printed.walk() if node.op == "exp")
        sums = (node for line in lines for node in line.walk() if node.op == "add")
        inside = {arg.value for node in sums for arg in node.args if arg.op == "number"}
        pairs = zip(self.origins, self.shifts.tolist(), strict=True)
        return [-origin for origin, shift in pairs if shift or -origin in inside]

    def searched(self, form: Sum) -> Expression:
        """The formula from scaled inputs to the scaled target."""
        scaled = terms.substitute(
            form, lambda i: terms.of_atom(self.atoms[i], 1, self.scales[i].unit)
        )
        target = self.scales[-1]
        scaled = terms.scale(terms.add(scaled, terms.ONE, -target.shift), 1 / target.unit)
        return balanced(scaled, self.scaled[:, :BALANCE_ROWS])

    @cached_property
    def scaled(self) -> Floats:
        return self.sample.columns[:, : self.size] / self.units[:, None]

    def _unshifted(self, index: int) -> Sum:
        shift = self.scales[index].shift
        atom = Atom("input", index) if shift else self.atoms[index]
        return Sum(terms.of_atom(atom).terms, -shift)

    def _keys(self, X: Floats) -> Floats:
        """A number for each row, which only rows with the same inputs share."""
        return np.einsum("rc,c->r", X, np.sqrt(np.arange(X.shape[1]) + np.pi) / self.units)


def _without_copies(keys: Floats, y: Floats, weights: Floats) -> tuple[Indices, Floats, Floats]:
    """The rows to keep, how many each stands for, and their mean weight.

    Measurements repeated at the same inputs may agree by chance, and all count. But if each value
    there occurs a multiple of k times, the rows were copied, and one in k counts.
    """
    if len(np.unique(keys)) == len(keys):
        return np.arange(len(keys)), np.ones(len(keys)), weights
    order = np.lexsort((y, keys))
    new_inputs = np.r_[True, np.diff(keys[order]) != 0]
    firsts = np.flatnonzero(new_inputs | np.r_[True, np.diff(y[order]) != 0])
    counts, inputs = np.diff(np.r_[firsts, len(y)]), np.cumsum(new_inputs[firsts]) - 1
    copies = np.gcd.reduceat(counts, np.flatnonzero(new_inputs[firsts]))[inputs].repeat(counts)
    means = (np.add.reduceat(weights[order], firsts) / counts).repeat(counts)
    kept = np.flatnonzero((np.arange(len(y)) - firsts.repeat(counts)) % copies == 0)
    kept = kept[np.argsort(order[kept])]
    return order[kept], copies[kept], np.where(copies > 1, means, weights[order])[kept]


def _origin(low: float, high: float) -> float:
    """A round number at or just below a column's range."""
    step = 10.0 ** math.floor(math.log10(high - low)) if 0 < high - low < math.inf else 1.0
    return float(f"{math.floor(low / step) * step:.15g}")


def _scale(low: float, high: float, far_from_zero: float) -> Scale:
    """The unit is a power of two that brings the column to between 2 and 4 in size, or 1 if that is
    near enough."""
    far = 0 < (high - low) * far_from_zero < min(abs(low), abs(high))
    shift = _origin(low, high) if far else 0.0
    largest = max(abs(low - shift), abs(high - shift))
    unit = 1.0 if largest == 0 or 1 <= largest <= 10 else 2.0 ** (math.frexp(largest)[1] - 2)
    return Scale(low, high, shift, unit)
