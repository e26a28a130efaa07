"""Refits a referee's best formula on all rows, and gives its constants names and errors."""

from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.formula.constants import Places
from cocgp.formula.expression import Expression, call, column, number, substituted
from cocgp.formula.printed import to_form
from cocgp.model import Formula
from cocgp.numerics.clock import Clock
from cocgp.search.auto import finish
from cocgp.search.auto.sample import UNUSABLE, Space
from cocgp.search.auto.score import Judge
from cocgp.search.data import Data
from cocgp.search.guided.descent import Descent
from cocgp.search.guided.fits import Fit
from cocgp.search.guided.referee import Candidate, Referee, rows_of, scored_rows
from cocgp.search.guided.rows import Drawn, Integrated, Joint, Rows
from cocgp.selection.pareto import undominated
from cocgp.uncertainty import Constant, Kind, Uncertainty

REFIT_CELLS = 2_000_000  # rows times fitted numbers
STEPS, PRECISION = 200, 1e-13
NOTHING = 1e-28  # of the squares of a target that has 15 digits
EXACT_DIGITS = (3, 6, 9, 12)


class Finisher:
    def __init__(self, data: Data, judge: Judge, referee: Referee, clock: Clock) -> None:
        self._data, self._space, self._referee = data, judge.space, referee
        self._plain = finish.Finisher(data, judge, clock)
        self._width = referee.sample.X.shape[1]
        self._meets_goal: dict[int, tuple[Fit, bool]] = {}  # by size
        self.outliers: Indices = np.zeros(0, np.int64)  # of the last formula that was polished

    def solution(self) -> Candidate | None:
        """The shortest formula that is within the tolerance; or with none, an exact one."""
        referee = self._referee
        if self._data.settings.goal[0] is None:
            # A template's other constants may yet suit the rows that these leave out.
            is_whole = referee.best.rows.scales.all() or not referee.best.fit.names
            return referee.best if referee.best.exact and is_whole else None
        for size, candidate in sorted(referee.kept.items()):
            if self._meets_goal.get(size, (None,))[0] is not candidate.fit:
                accepted = self._data.accepts(candidate.fit.written(self._width)[0])
                self._meets_goal[size] = candidate.fit, accepted
            if self._meets_goal[size][1]:
                return candidate
        return None

    def front(self, final: bool) -> tuple[list[Formula], int]:
        chosen, kept = self.solution() or self._referee.best, self._referee.kept.values()
        wanted = self._polished(chosen) if final else None
        others = undominated(kept, lambda each: (each.size, each.cost)) if final else []
        formulas = [self._formula(each.fit) for each in [chosen, *others]]
        wanted = wanted or formulas[0]
        rest = (f for f, each in zip(formulas[1:], others, strict=True) if each is not chosen)
        return finish.front_with(wanted, [formula for formula in rest if formula])

    def _written(self, fit: Fit) -> tuple[Expression, list[Places]]:
        return fit.written(self._width)

    def _formula(self, fit: Fit) -> Formula | None:
        expression = self._written(fit)[0]
        return self._data.formula(expression, searched(self._space, expression))

    def _polished(self, chosen: Candidate) -> Formula | None:
        data, fit, rows = self._data, chosen.fit, chosen.rows
        share, most = 1.0, max(REFIT_CELLS // max(len(fit.vector), 1), self._space.size)
        if series := data.known.series:
            self.outliers = series.outliers
        elif not isinstance(rows, Joint):
            whole = replace(rows_of(data), noise=rows.noise)
            if type(rows) is Rows:
                self.outliers = self._plain.outliers_of(fit.written(self._width)[0], rows.noise)
            kept = np.setdiff1d(np.arange(len(data.y)), self.outliers)
            share = min(most / len(kept), 1)
            if share < 1:
                kept = np.random.default_rng(0).choice(kept, most, replace=False)
            rows = scored_rows(data, whole.take(kept))
        steps = (
            STEPS if isinstance(rows, Joint) or len(rows.y) <= self._space.tuning.sample_rows else 4
        )
        refitted = Descent(fit, rows).run(fit, steps, PRECISION)[1]
        before, after = (data.accepts(self._written(each)[0]) for each in (fit, refitted))
        if after >= before and self._referee.admits(chosen._replace(fit=refitted)):
            fit = refitted
        fit = self._shortened(chosen._replace(fit=fit)) if chosen.exact else fit
        fit = _unsigned(fit, rows)

        if not isinstance(rows, Joint):  # under any loss, errors are those of least squares
            scales = rows.scales / np.sqrt(np.square(rows.scales).mean())
            rows = Rows(rows.X, rows.codes, rows.y, scales, rows.noise)
        found = self._uncertainty(fit, rows, share)
        found = replace(found, kind="exact") if chosen.exact else found
        if data.loss.learns and not (fit.names or chosen.exact or data.settings.goal[0]):
            fit, found = self._rounded(chosen._replace(fit=fit), rows, found)
        formula = self._formula(fit)
        return formula and replace(formula, uncertainty=self._named(fit, found))

    def _uncertainty(self, fit: Fit, rows: Rows, share: float) -> Uncertainty:
        """`rows` are a `share` of those that the table has."""
        places, count = self._written(fit)[1], len(rows.y)
        linearised = fit.linearised(rows.X, rows.codes)

        def measured(residuals: Floats, slopes: Floats, count: int) -> Uncertainty:
            system = residuals, slopes, count
            return Uncertainty.of_system(
                fit.vector.tolist(), places, rows.noise, rows.y, system, share
            )

        if isinstance(rows, Drawn):  # their variance is known, as that of error bars is
            return replace(measured(np.ones(1), rows.linearised(*linearised)[1], 0), kind="classes")
        if not isinstance(rows, Integrated):
            return measured(*rows.linearised(*linearised), count)
        series, sigma = rows.series, self._data.sigma
        count = int(np.count_nonzero(rows.scales)) - len(series.windows)
        scales = rows.scales / (1 if series.is_relative else np.sqrt(np.square(rows.scales).mean()))
        scales = scales if sigma is None else (scales > 0) / sigma[series.order]
        plain = replace(rows, measured=Rows(rows.X, rows.codes, rows.y, scales))
        residuals, slopes = plain.linearised(*linearised)
        if sigma is None:
            kind: Kind = "relative series" if series.is_relative else "series"
            return replace(measured(residuals, slopes, count), kind=kind)
        chi_squared = float(residuals @ residuals), count - len(places)
        return replace(measured(np.ones(1), slopes, 0), kind="series", chi_squared=chi_squared)

    def _shortened(self, exact: Candidate) -> Fit:
        """With the fewest digits that keep it exact."""
        rows = self._referee.sample

        def total(fit: Fit) -> float:
            return rows.total(fit.predict(rows.X, rows.codes))

        # The user's own constants stay at their least squares, unless nothing is left to lose.
        floor = NOTHING * rows.total(np.zeros(len(rows.y)))
        allowed = total(exact.fit) + floor if exact.fit.names else np.inf
        for digits in EXACT_DIGITS:
            short = np.array([float(f"{value:.{digits}g}") for value in exact.fit.vector])
            trial = self._referee.scored(exact.fit.moved_to(short))
            if (
                trial
                and trial.exact
                and total(trial.fit) <= allowed
                and self._referee.admits(trial)
            ):
                return trial.fit
        return exact.fit

    def _rounded(
        self, chosen: Candidate, rows: Rows, found: Uncertainty
    ) -> tuple[Fit, Uncertainty]:
        fit = chosen.fit
        with suppress(*UNUSABLE):
            its = found.rounded(fit.written(self._width)[0])[1]
            short = fit.moved_to(np.array([each.value for each in its.constants]))
            before, after = (rows.total(each.predict(rows.X, rows.codes)) for each in (fit, short))
            is_slight = after - before < 0.1 * len(its.constants) * before / len(rows.y)
            if is_slight and self._referee.admits(chosen._replace(fit=short)):
                return short, its
        return fit, found

    def _named(self, fit: Fit, found: Uncertainty) -> Uncertainty:
        known, taken = self._data.known, {*self._data.features, *fit.names}
        unused = (name for k in range(10**6) if (name := f"c{k}") not in taken)
        units = known.units.of_constants(fit.expression, fit.typical) if known.units else None
        errors, constants = (each.error for each in found.constants), []
        for index, own in enumerate(fit.values):
            is_named, unit = index < len(fit.names), units[index] if units else ""
            name = fit.names[index] if is_named else next(unused)
            if known.groups and len(own) > 1:
                pairs = zip(known.groups.labels, own, strict=True)
                constants += [Constant(f"{name}[{at}]", v, next(errors), unit) for at, v in pairs]
            else:
                constants.append(
                    Constant(name, own[0] if is_named else abs(own[0]), next(errors), unit)
                )
        return replace(found, constants=(*constants,))


def _unsigned(fit: Fit, rows: Rows) -> Fit:
    """Makes positive the named constants whose signs, alone or in pairs, make no difference."""
    predicted, named = fit.predict(rows.X, rows.codes), range(len(fit.names))
    for flipped in (*combinations(named, 1), *combinations(named, 2)):
        if all(max(fit.values[index]) < 0 for index in flipped):
            own = (
                tuple(-v if k in flipped else v for v in own) for k, own in enumerate(fit.values)
            )
            trial = replace(fit, values=(*own,))
            if np.allclose(trial.predict(rows.X, rows.codes), predicted, rtol=1e-12, atol=0):
                fit = trial
    return fit


def searched(space: Space, expression: Expression) -> Expression:
    """The formula from scaled inputs to the scaled target."""
    with suppress(*UNUSABLE):
        return space.searched(to_form(expression, space.columns))
    *inputs, target = space.scales
    columns = {
        k: call("add", call("mul", number(scale.unit), column(k)), number(scale.shift))
        for k, scale in enumerate(inputs)
    }
    shifted = call("add", substituted(expression, columns), number(-target.shift))
    return call("mul", number(1 / target.unit), shifted)
