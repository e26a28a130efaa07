"""The score stage: which noise a formula's residuals show, and what the formula is worth."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cocgp.arrays import Floats
from cocgp.circuits.program import lower
from cocgp.fitting import evidence, screening, views
from cocgp.fitting.minimax import fit_worst
from cocgp.fitting.poles import is_bounded
from cocgp.fitting.sample import Sample
from cocgp.fitting.tape import FREE, OP, POWER, STATE, VALUE, Tape, to_tape
from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression
from cocgp.formula.printed import node_count
from cocgp.formula.terms import Sum
from cocgp.objectives import Penalty
from cocgp.objectives.textbook import is_textbook_curve
from cocgp.search.auto.front import Entry
from cocgp.search.auto.sample import Space
from cocgp.search.auto.tuning import Pair
from cocgp.search.auto.wildness import Wildness, has_unseen_peak, has_unseen_wave, waves_of

FEWEST_ROWS_FOR_OUTLIERS = 10
LEAST_OUTLIER = 1e4  # exact tolerances; a law that cancels digits may be off by less
EXACT_BONUS = 1.0  # in cost, over an approximation that is as close on average
ROWS_PER_EXACT_CONSTANT, SPARE_EXACT_ROWS = 4, 12  # with fewer, an exact fit proves no law
MOST_POLE_CONSTANTS, FEWEST_POLE_ROWS, POLE_UNEXPLAINED = 3, 50, 0.003  # of a noisy law with a pole
WHOLE = 1e-7
_NO_SITES = np.zeros(0, np.int64)


class Verdict(NamedTuple):
    cost: float
    unexplained: float
    noise: int
    outliers: tuple[int, ...]
    exact: bool


class Judge:
    def __init__(self, space: Space) -> None:
        self.space, tuning, size = space, space.tuning, space.size
        self._wildness = Wildness(space.sample, space.ranges, space.varying)
        self._exact_cost = 2 * float(np.log(space.tolerances * space.sample.scales[:size]).mean())
        # Enough constants would pass through any rows at all.
        self._most_constants = min(max(2 * (size - 1) // 3, 2), space.distinct - 1)
        self._spreads = list(map(robust_spread, space.stretched))
        self._digits = size / (size + tuning.digit_rows)
        levels = (_level(space.sample), float(np.median(space.y)))[: 1 + space.loss.learns]
        constants = filter(None, (self.entry(Sum((), level)) for level in levels))
        self.constant = min(constants, key=lambda entry: entry.merit)

    def most_outliers(self, rows: int) -> int:
        allowed = self.space.loss.learns and rows >= FEWEST_ROWS_FOR_OUTLIERS
        return math.ceil(self.space.tuning.outlier_share * rows) if allowed else 0

    def misfit(
        self, predicted: Floats, view: Sample, spread: float, among: int
    ) -> tuple[float, float, Floats]:
        """As `evidence.misfit`, for some rows `among` a table's. What a rough fit leaves has long
        tails, so a row must then be further off to be called wrong."""
        most, nats = self.most_outliers(view.size), self.space.tuning.outlier_nats
        found = evidence.misfit(predicted, view, most, math.log(among) + nats[1], spread)
        if found[1] < math.inf and (roughness := self._roughness(found[0] - math.log(spread))):
            price = math.log(among) + _blend(nats, roughness)
            return evidence.misfit(predicted, view, most, price, spread)
        return found

    def slope(self, entry: Entry) -> float:
        """What an entry's nodes have taken off the cost, on average."""
        return max(self.constant.cost - entry.cost, 0) / entry.size

    def view(self, judged: Entry | Verdict) -> Sample:
        """The sample as that formula's noise model weighs it."""
        return self.space.stretched[judged.noise].without(judged.outliers)

    def verdict(self, predicted: Floats) -> Verdict:
        """The likeliest noise model for some predictions of the sample."""
        space, tuning, best = self.space, self.space.tuning, None
        for index, (view, spread) in enumerate(zip(space.stretched, self._spreads, strict=True)):
            cost, cut, squares = self.misfit(predicted, view, spread, space.size)
            if not math.isfinite(cost):
                return Verdict(math.inf, 1.0, 0, (), False)
            unexplained = math.exp(min(cost - math.log(spread), 0))
            if index:
                doubt = min(tuning.misfit_doubt * unexplained, tuning.most_doubt)
                cost += doubt + 2 * space.noises[index].nats / space.size
            if not best or cost < best[0]:
                best = cost, unexplained, index, cut, squares
        assert best
        cost, unexplained, index, cut, squares = best
        outliers = np.flatnonzero(squares > cut) if cut < math.inf else _NO_SITES
        if unexplained < 1e-6 or len(outliers) or cost < self._exact_cost + 10:
            misses = np.abs(predicted[: space.size] - space.y) / space.tolerances
            wrong = outliers[misses[outliers] > LEAST_OUTLIER]
            misses[outliers] = 0
            if np.square(misses).mean() <= 1:
                # An outlier must cost what naming it would, or a constant would beat a rare law.
                nats = math.log(space.size) + tuning.outlier_nats[1] + tuning.most_digits
                cost = self._exact_cost - EXACT_BONUS + 2 * len(wrong) * nats / space.size
                return Verdict(cost, unexplained, index, tuple(wrong.tolist()), True)
            outliers = wrong
        cost = max(cost, self._exact_cost)
        return Verdict(cost, unexplained, index, tuple(outliers.tolist()), False)

    def predictions(self, tape: Tape) -> Floats:
        sample = self.space.sample
        return views.values(tape, sample.columns, len(sample.y), np.array([len(tape) - 1]))[0]

    def nears_the_goal(self, entry: Entry) -> bool:
        """Whether an entry is within the user's tolerance on the sample, or will be once fitted
        for its worst row."""
        space, (tolerance, share) = self.space, self.space.settings.goal
        if tolerance is None:
            return False
        errors = np.abs(self.predictions(entry.tape)[: space.size] - space.y)
        if space.loss.penalty == Penalty.WORST and errors.mean() < tolerance <= errors.max():
            errors = np.abs(
                self.predictions(fit_worst(entry.tape, space.sample, tolerance))[: space.size]
                - space.y
            )
        return bool((errors < tolerance).mean() >= share)

    def entry(
        self, form: Sum, wanted: Callable[[int, float, float], bool] | None = None
    ) -> Entry | None:
        """Scores a form. Gives None if it may not be printed, or isn't `wanted`, which is asked
        with its size, its cost and the least that its merit could be."""
        space, tuning = self.space, self.space.tuning
        tape, printed = to_tape(form), space.printed(form)
        size, constants = node_count(printed), tape[tape[:, STATE] == FREE, VALUE]
        if form.terms and (size > space.max_size or len(constants) > self._most_constants):
            return None
        verdict = self.verdict(self.predictions(tape))
        roughness = self._roughness(math.log(verdict.unexplained + 1e-300))
        nats = tuning.prior.nats(form, len(space.varying), roughness)
        nats += tuning.exact_node_nats * size * verdict.exact
        waves = roughness and roughness * self._price_of_waves(form, tape)
        least = verdict.cost + waves + self._price(nats + self._digits * len(constants), roughness)
        if not math.isfinite(least) or (wanted and not wanted(size, verdict.cost, least)):
            return None
        if not space.vocabulary.admits(form):
            return None
        if not verdict.exact and has_unseen_wave(tape, space.sample):
            return None
        if roughness and has_unseen_peak(form, space.sample):
            return None
        if not is_bounded(tape, space.ranges):
            if not (self._shows_its_poles(size, len(constants), verdict) and self._is_finite(tape)):
                return None
            nats += tuning.pole_nats * (not verdict.exact)
        if form.terms and space.shape and not space.shape.holds(form, space.atoms, space.ranges):
            return None
        digits, leaning = self._evidence_of_constants(tape, constants, verdict)
        stray = self._wildness.stray(tape) if form.terms and not verdict.exact else 0.0
        risk = _blend(tuning.leaning, roughness) * leaning
        risk += _blend(tuning.wild_nats, roughness * _between(size, *tuning.growth_sizes)) * stray
        merit = verdict.cost
        if form.terms and (space.is_shifted or space.format):
            merit = max(merit, self._cost_in_use(form, printed))
        merit += self._price(nats + digits, roughness) + waves + 2 * risk / space.size
        merit += tuning.wild_cost * stray * _between(size, *tuning.law_sizes)
        return Entry(tape, size, verdict.cost, merit, *verdict[1:]) if merit < math.inf else None

    def _roughness(self, log_unexplained: float) -> float:
        """From 0 for a close fit, to 1 for one that leaves too much to be a law."""
        return _between(log_unexplained, *map(math.log, self.space.tuning.rough))

    def _price_of_waves(self, form: Sum, tape: Tape) -> float:
        tuning, count = self.space.tuning, len(waves_of(tape))
        if not count or is_textbook_curve(form):
            return 0.0
        return count * (tuning.wave_cost + 2 * tuning.wave_nats / self.space.size)

    def _is_finite(self, tape: Tape) -> bool:
        """At every row, and all the way through: 1/(1 + 1/0) is no value to print."""
        sample, powers = self.space.sample, np.flatnonzero(tape[:, OP] == POWER)
        return bool(np.isfinite(views.values(tape, sample.columns, len(sample.y), powers)).all())

    def _price(self, nats: float, roughness: float) -> float:
        """A description's price in cost. The full price suits a search for the one true formula.
        Where there is none, a short table is predicted better with some doubtful terms kept."""
        tuning, rows = self.space.tuning, self.space.size
        first = min(nats, tuning.first_nats)
        more = min(tuning.rough_rows, tuning.rough_share * rows) * roughness
        return 2 * (first / rows + (nats - first) / (rows + more))

    def _shows_its_poles(self, size: int, constants: int, verdict: Verdict) -> bool:
        """A law such as 1/(a − b) has a pole of its own. It fits many rows exactly, or else closely
        over decades, on both sides of the pole."""
        space = self.space
        if verdict.exact:
            return space.distinct >= ROWS_PER_EXACT_CONSTANT * constants + SPARE_EXACT_ROWS
        if (
            size > space.tuning.law_sizes[1]
            or verdict.unexplained > POLE_UNEXPLAINED
            or not verdict.noise
        ):
            return False
        # Several columns may never meet where the law is undefined. One column must cross it.
        shows = len(space.varying) > 1 or np.abs(space.y).max() > 20 * np.median(np.abs(space.y))
        return shows and constants <= MOST_POLE_CONSTANTS and space.distinct >= FEWEST_POLE_ROWS

    def _evidence_of_constants(
        self, tape: Tape, constants: Floats, verdict: Verdict
    ) -> tuple[float, float]:
        """The nats of their digits, and those for resting on single rows."""
        if not len(constants):
            return 0.0, 0.0
        view, tuning = self.view(verdict), self.space.tuning
        jacobian = views.linearise(tape, view, len(view.y), _NO_SITES)[0]
        variance = float(np.einsum("r,r", jacobian[-1], jacobian[-1])) / view.size + view.floor
        if verdict.exact:  # a small whole number has no digits to pay for
            constants = constants * (abs(constants - np.rint(constants).clip(-9, 9)) > WHOLE)
        nats = self._digits * evidence.digits(jacobian, constants, variance, tuning.most_digits)
        screening.extend(jacobian[:-1], 0)
        return nats, evidence.leaning(jacobian[:-1])

    def _cost_in_use(self, form: Sum, printed: Expression) -> float:
        """The cost as a fixed-point device computes it, or with the shifts written out."""
        space, target, outputs = self.space, self.space.scales[-1], []
        if space.is_shifted:
            outputs.append(evaluate(printed, space.sample.columns.T + space.shifts))
        if space.format:
            values, saturated = lower(space.searched(form), space.format).run(space.scaled)
            if saturated:
                return math.inf
            outputs.append(np.resize(values * target.unit + target.shift, len(space.sample.y)))
        return max(self.verdict(output).cost for output in outputs)


def robust_spread(view: Sample) -> float:
    """The target's mean square about its middle, which a few wild values don't inflate."""
    y, scales = view.y[: view.size], view.scales[: view.size]
    below = np.cumsum(scales[order := np.argsort(y)] ** 2)
    middle = y[order[np.searchsorted(below, below[-1] / 2, "right") % len(y)]]
    squares = np.sort(np.square((y - middle) * scales))
    return (
        float(np.minimum(squares, squares[9 * (len(y) - 1) // 10] * 10 or np.inf).mean())
        + view.floor
    )


def _level(sample: Sample) -> float:
    y = sample.y[: sample.size]
    if sample.absolute or (y == y[0]).all():
        return float(np.median(y))
    return float(np.average(y, weights=sample.scales[: sample.size] ** 2))


def _between(value: float, low: float, high: float) -> float:
    """From 0 at `low` to 1 at `high`."""
    return float(min(max((value - low) / (high - low), 0), 1))


def _blend(rough_and_close: Pair, roughness: float) -> float:
    return roughness * rough_and_close[0] + (1 - roughness) * rough_and_close[1]
