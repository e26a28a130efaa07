"""The finish stage: refits and rounds entries, and scores them on all rows as they will print."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.fitting import views
from cocgp.fitting.least_squares import fit
from cocgp.fitting.minimax import fit_worst
from cocgp.fitting.sample import Sample
from cocgp.fitting.tape import FREE, RESTING, STATE, TIED, VALUE, Tape, to_tape
from cocgp.formula.constants import find_constants
from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression
from cocgp.formula.familiar import (
    as_known,
    with_known_constants,
    with_widths,
)
from cocgp.formula.numbers import nearest_simple, simple_form
from cocgp.formula.printed import node_count, to_form
from cocgp.formula.terms import Sum
from cocgp.model import Formula
from cocgp.numerics.clock import Clock
from cocgp.objectives import Noise, Penalty
from cocgp.objectives.rounding import exact_tolerances, rounding_errors
from cocgp.search.auto.choose import Chooser
from cocgp.search.auto.front import Entry
from cocgp.search.auto.sample import UNUSABLE
from cocgp.search.auto.score import LEAST_OUTLIER, Judge, robust_spread
from cocgp.search.data import Data
from cocgp.selection.pareto import undominated
from cocgp.uncertainty import Uncertainty

REFIT_CELLS, REFIT_ROWS = 1_000_000, 2**17
NEARLY = 0.005  # only a constant this close to a simple one is tried at it
PLAIN_LAW_COST = 1.4  # which doubles an error that is numerical in any case
SCORED_NODE_ROWS = 100_000_000  # a long table's front is thinned to cost about this
SECONDS_PER_NODE = 2e-5  # to round and write an entry, apart from its scoring
TIMED_ROWS = 8192
GRACE = 0.02  # of the time limit, past which entries are left off the front
ONLY_ROUNDING = 1.3  # residuals within this of what rounding gives are just that


class Finisher:
    def __init__(self, data: Data, judge: Judge, clock: Clock) -> None:
        self._data, self._judge, self._space, self._clock = data, judge, judge.space, clock
        self._latest: tuple[Entry, Formula | None] | None = None

    def seconds(self, entries: list[Entry], chosen: Entry) -> float:
        """About how long `front` will take. A long table is timed on its first rows."""
        space, X = self._space, self._data.X
        nodes = sum(entry.size for entry in self._thinned(entries, chosen))
        if len(X) <= TIMED_ROWS:
            return nodes * SECONDS_PER_NODE
        printed, start = space.printed(space.form(chosen.tape)), self._clock.now()
        evaluate(printed, X[:TIMED_ROWS])
        per_row = (self._clock.now() - start) / TIMED_ROWS
        rows = len(X) * nodes / max(chosen.size, 10) + 15 * self._refit_rows
        return min(nodes * SECONDS_PER_NODE + per_row * rows, self._clock.limit / 2)

    def front(self, entries: list[Entry], chosen: Entry) -> tuple[list[Formula], int]:
        """The chosen formula, among those that none beats in both size and error; and its place."""
        wanted, clock = self.formula(chosen), self._clock
        others = [self.plain(self._judge.constant)]
        for entry in self._thinned(entries, chosen)[1:]:
            if not wanted or clock.seconds < clock.limit * (1 + GRACE) + GRACE:
                others.append(self.plain(entry))
        return front_with(wanted, [formula for formula in others if formula])

    def formula(self, entry: Entry) -> Formula | None:
        """An entry as it would be reported if it were chosen."""
        if not self._latest or self._latest[0] is not entry:
            formula = None
            with suppress(*UNUSABLE):
                formula = self._polished(entry)
            self._latest = entry, formula or self.plain(entry)
        return self._latest[1]

    def is_exact(self, entry: Entry) -> bool:
        """On every row, and not only on the sample."""
        data, formula = self._data, self.formula(entry)
        if not formula or len(data.y) <= self._space.size:
            return bool(formula)
        misses = np.abs(data.y - evaluate(formula.expression, data.X)) / self._tolerances
        return bool(np.count_nonzero(misses > LEAST_OUTLIER) <= self._most_wrong(entry))

    def outliers(self, formula: Formula) -> Indices:
        """The table's rows that the noise can't explain."""
        found = formula.uncertainty
        return self.outliers_of(formula.expression, found.noise) if found else np.zeros(0, np.int64)

    def outliers_of(self, expression: Expression, noise: Noise) -> Indices:
        data, found = self._data, [np.zeros(0, np.int64)]
        blocks = -(-len(data.y) // REFIT_ROWS) if self._judge.most_outliers(len(data.y)) else 0
        for first in range(blocks):  # every nth row, so that each block is a fair sample
            rows = slice(first, None, blocks)
            y, predicted = data.y[rows], evaluate(expression, data.X[rows])
            weights = None if data.weights is None else data.weights[rows]
            view = Sample.of(np.empty((0, len(y))), y, weights, False).under(noise)
            wrong = self._outliers(np.resize(predicted, len(view.y)), view, len(data.y))
            if len(wrong):
                least = LEAST_OUTLIER * exact_tolerances(y, data.spread)[wrong]
                found.append(first + blocks * wrong[np.abs(y - predicted)[wrong] > least])
        return np.sort(np.concatenate(found))

    def _most_wrong(self, entry: Entry) -> float:
        return 2 * len(entry.outliers) * len(self._data.y) / self._space.size

    @cached_property
    def _tolerances(self) -> Floats:
        return exact_tolerances(self._data.y, self._data.spread)

    def _outliers(self, predicted: Floats, view: Sample, among: int) -> Indices:
        _, cut, squares = self._judge.misfit(predicted, view, robust_spread(view), among)
        return np.flatnonzero(squares > cut)

    def plain(self, entry: Entry) -> Formula | None:
        space = self._space
        with suppress(*UNUSABLE):
            form = space.form(entry.tape)
            if space.loss.penalty == Penalty.WORST:
                form = self._checked(fit_worst(entry.tape, space.sample), entry)
            return self._data.formula(space.printed(form), space.searched(form))
        return None

    def _polished(self, entry: Entry) -> Formula | None:
        space, data, tape = self._space, self._data, entry.tape.copy()
        noise, sample = space.noises[entry.noise], self._large_sample
        view = self._judge.view(entry)
        if sample is not space.sample:
            predicted = views.values(tape, sample.columns, len(sample.y), np.array([len(tape) - 1]))
            view = sample.under(noise)
            view = view.without(tuple(self._outliers(predicted[0], view, view.size).tolist()))
        if not entry.is_constant or noise.link or entry.outliers:
            tape = self._plain_law(entry)
            form = space.form(tape := self._simplified(tape, view, entry.exact))
            if (known := with_known_constants(form)) != form:  # its constants need rounding too
                tape = self._simplified(to_tape(known), view, entry.exact)
        if space.loss.penalty == Penalty.WORST and not entry.exact:
            tape = fit_worst(tape, sample)
        form = self._checked(tape, entry)

        expression = space.known(form)
        if node_count(expression) > space.max_size:
            expression = space.printed(form)
        expression = with_widths(expression)
        rows = min(sample.size, space.tuning.sample_rows)
        X, y = sample.columns.T[:rows] + space.shifts, sample.y[:rows]
        scales = (sample.scales * (view.scales > 0))[:rows] ** (0.5 if sample.absolute else 1)
        places = find_constants(expression, space.given(expression))
        found = Uncertainty.measure(expression, places, noise, (X, y, scales), rows / sample.size)
        predicted = evaluate(expression, X)
        if entry.exact:
            found = replace(found, kind="exact")
        elif np.square((y - predicted) * scales / rounding_errors(y)).mean() < ONLY_ROUNDING**2:
            found = replace(found, kind="rounding")
        if space.loss.learns and not (entry.exact or space.settings.goal[0]):
            short, its = found.rounded(expression)
            moved = (evaluate(short, X) - predicted) / found.of_measurement(predicted) * scales
            # Rounding may move the fit by a fraction of its own error, and no more.
            is_slight = np.square(moved).sum() * sample.size / rows < 0.1 * len(places)
            if is_slight and self._judge.entry(rounded := to_form(short, space.columns)):
                expression, found, form = short, its, rounded
        formula = data.formula(expression, space.searched(form))
        return formula and replace(formula, uncertainty=found.as_printed(data.features))

    def _checked(self, tape: Tape, entry: Entry) -> Sum:
        """A refitted entry, unless refitting has given it a pole."""
        form = self._space.form(tape)
        return form if self._judge.entry(form) else self._space.form(entry.tape)

    @property
    def _refit_rows(self) -> int:
        space = self._space
        if space.loss.penalty == Penalty.WORST:
            return space.size  # its sample holds the hardest rows
        most = max(REFIT_CELLS // len(space.atoms), space.size)
        return min(len(self._data.y), most, REFIT_ROWS)

    @cached_property
    def _large_sample(self) -> Sample:
        space, rows = self._space, self._refit_rows
        return space.sample if rows <= space.tuning.sample_rows else space.draw(self._data, rows)[1]

    def _plain_law(self, entry: Entry) -> Tape:
        """A smooth error, such as that of finite differences, moves constants by many standard
        errors. If every one is then close to a simple value, those values are the law."""
        space = self._space
        tape = to_tape(as_known(space.form(entry.tape)))
        fitted = (tape[:, STATE] == FREE) | (tape[:, STATE] == TIED)
        plain = np.array([_familiar(value) for value in tape[fitted, VALUE].tolist()])
        is_near = np.abs(plain - tape[fitted, VALUE]) <= NEARLY * np.minimum(np.abs(plain), 1)
        if len(plain) and is_near.all() and space.loss.learns and not space.settings.goal[0]:
            tape[fitted, VALUE], tape[fitted, STATE] = plain, RESTING
            view = space.sample.without(entry.outliers)
            after, before = (fit(each, view, view.size, 0, 0.0)[0] for each in (tape, entry.tape))
            if after < before + PLAIN_LAW_COST and Chooser(self._judge).is_smooth(entry):
                return tape
        return entry.tape.copy()

    def _simplified(self, tape: Tape, view: Sample, exact: bool) -> Tape:
        """Fits to the end, and gives each constant a simple value if that fits as well."""
        cost, _ = fit(tape, view, view.size, 8, math.inf)
        allowed = max(cost + (4 if exact else 2) / view.size, math.log(1.5 * view.floor))
        for rounding in (nearest_simple, *map(_digits, (3, 6, 12))) if exact else (_familiar,):
            for place in np.flatnonzero(tape[:, STATE] == FREE).tolist():
                value, simple = tape[place, VALUE], rounding(tape[place, VALUE])
                if abs(simple - value) <= NEARLY * min(abs(value), 1):
                    trial = tape.copy()
                    same = (np.abs(tape[:, VALUE]) == abs(value)) & (tape[:, STATE] == TIED)
                    same[place] = True
                    trial[same, VALUE] = np.copysign(simple, tape[same, VALUE])
                    trial[same, STATE] = RESTING
                    if fit(trial, view, view.size, 3, allowed)[0] <= allowed:
                        tape = trial
        return tape

    def _thinned(self, entries: list[Entry], chosen: Entry) -> list[Entry]:
        """The chosen entry, and then those that fit better than any shorter one."""
        useful = undominated([self._judge.constant, *entries], lambda e: (e.size, e.cost))
        step = 1 + sum(entry.size for entry in useful) * len(self._data.y) // SCORED_NODE_ROWS
        return [chosen, *(entry for entry in useful[1::step] if entry is not chosen)]


def front_with(wanted: Formula | None, others: list[Formula]) -> tuple[list[Formula], int]:
    if wanted:
        # Under unequal noise or with outliers, a worse formula may have the smaller error.
        size, error = _size_and_error(wanted)
        others = [
            wanted,
            *(f for f in others if node_count(f.expression) > size or f.error > error),
        ]
    front = undominated(others, _size_and_error)
    return front, front.index(wanted) if wanted else len(front) - 1


def _size_and_error(formula: Formula) -> tuple[int, float]:
    return node_count(formula.expression), formula.error


def _familiar(value: float) -> float:
    """Noise can't tell 7/8 or 3/(8π) from their neighbours, so offer only the plainest values."""
    simple = nearest_simple(value)
    numerator, denominator, pi_power = simple_form(simple) or (0, 1, 0)
    plain = abs(numerator) * denominator <= 4 and pi_power >= 0
    return simple if plain or simple * 2 % 1 == 0 else math.inf


def _digits(count: int) -> Callable[[float], float]:
    return lambda value: float(f"{value:.{count}g}")
