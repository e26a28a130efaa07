"""Fits formulas to the user's own rows, finds which constants labels share, and keeps the best."""

import math
import zlib
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cocgp.arrays import Floats
from cocgp.circuits.program import lower
from cocgp.fitting import evidence, screening
from cocgp.fitting.poles import is_bounded
from cocgp.fitting.tape import to_tape
from cocgp.formula import scores
from cocgp.formula.expression import Expression, inputs_of
from cocgp.formula.printed import node_count, to_form
from cocgp.objectives import Loss
from cocgp.search.auto.sample import UNUSABLE
from cocgp.search.auto.score import Judge
from cocgp.search.data import Data
from cocgp.search.guided.descent import Descent
from cocgp.search.guided.fits import Fit
from cocgp.search.guided.holding import Holder
from cocgp.search.guided.rows import Drawn, Integrated, Joint, Penalised, Rows
from cocgp_hdl.number import Format

STEPS = 12
MOST_NUMBERS = 400  # that are fitted at once
ROWS_PER_OWN_CONSTANT = 3  # with fewer in a label, fitting all of its constants alone misleads
OWN_NATS = 2.0  # for saying that a constant differs between labels
FIRST_UNIT_NATS, UNIT_NATS = 4.0, 3.0  # for any constant with units, and for each
ROOT_NATS = 1.0  # a dimensionless group may hide roots of columns, which few laws add up
TIME_NATS = 10.0  # one series can be written in time alone, but few laws of change depend on it
CURVE_NATS = 4.0  # most laws of change are polynomials, which one arch of a sine can mimic
SURE = 0.05  # rows' worth of doubt in the classes, which keeps the odds finite if they separate


class Candidate(NamedTuple):
    fit: Fit
    size: int  # in which a constant that differs between labels counts as two
    cost: float
    merit: float
    exact: bool
    rows: Rows  # as its noise model weighs them


class Referee:
    def __init__(self, data: Data, judge: Judge) -> None:
        self._judge, self._space, self._known = judge, judge.space, data.known
        space, known = judge.space, data.known
        self.labels = len(known.groups.labels) if known.groups else 1
        self.sample = rows_of(data).take(space.rows)
        weights = space.sample.scales[: space.size] ** (1 if space.sample.absolute else 2)
        self.sample = replace(self.sample, scales=np.sqrt(weights))
        self.rows = scored_rows(data, self.sample)
        self._evidence = self.rows.evidence if isinstance(self.rows, Joint) else len(self.rows.y)
        ranges = data.ranges[: self.sample.X.shape[1]]
        self._holder = known.shape and Holder(known.shape, ranges, self.labels)
        self._sampled = space.rows
        self.kept: dict[int, Candidate] = {}  # by size
        self.tried: set[int] = set()

    @property
    def best(self) -> Candidate:
        price = self._space.tuning.size_cost
        return min(self.kept.values(), key=lambda c: (c.merit + price * c.size**2, c.size))

    def consider_once(self, fit: Fit) -> None:
        """Skips a form that has been tried from about the same values."""
        key = zlib.crc32(repr((fit.expression, [f"{v:.0e}" for v in fit.typical])).encode())
        if key not in self.tried:
            self.tried.add(key)
            self.consider(fit)

    def consider(self, fit: Fit) -> None:
        if node_count(fit.expression) <= self._space.max_size or fit.names:
            rows = self.best.rows if self.kept else self.rows
            self.keep(self._with_sharing(fit, rows) if self.labels > 1 else self._fitted(fit, rows))

    def keep(self, candidate: Candidate | None) -> None:
        if not (candidate and self._gains(candidate)):
            return
        if self.admits(candidate):
            self.kept[candidate.size] = candidate
        elif self._holder and self._leads(candidate):
            for fit in self._holder.fits(candidate.fit, candidate.rows):
                if not ((held := self.scored(fit)) and self._gains(held)):
                    break
                if self.admits(held):
                    self.kept[held.size] = held
                    break

    def aims(self) -> tuple[Floats, Floats]:
        """What the formula should give at the sample's rows, and their weights, under which least
        squares acts as the user's scoring does near the best formula."""
        sample, (fit, *_, rows) = self.sample, self.best
        if isinstance(rows, Drawn):
            aims, weights = rows.aims(fit.predict(rows.X, rows.codes))
            return aims[self._sampled], weights[self._sampled]
        if self._space.loss.function and isinstance(rows, Penalised):
            return sample.y, sample.scales**2 * rows.weights(fit.predict(sample.X, sample.codes))
        return sample.y, sample.scales**2

    def _gains(self, candidate: Candidate) -> bool:
        rival = self.kept.get(candidate.size)
        return not rival or candidate.merit < rival.merit

    def _leads(self, candidate: Candidate) -> bool:
        """Whether it beats every formula that is no longer."""
        return all(candidate.merit < c.merit for c in self.kept.values() if c.size < candidate.size)

    def scored(self, fit: Fit) -> Candidate | None:
        tuning, count = self._space.tuning, self.rows.y.shape[-1]
        predicted, slopes = fit.linearised(self.rows.X, self.rows.codes)
        cost, exact, rows = self._verdict(predicted)
        if not math.isfinite(cost) or (len(slopes) >= max(count, 2) and not fit.names):
            return None
        residuals, slopes = rows.linearised(predicted, np.nan_to_num(slopes))
        variance = 1.0 if isinstance(rows, Drawn) else float(np.square(residuals).mean()) + 1e-300
        own = sum(len(values) > 1 for values in fit.values)
        nats = fit.nats + OWN_NATS * own + self._unit_nats(fit)
        if rate := self._known.rate:
            nats += TIME_NATS * (rate.against in inputs_of(fit.expression))
            nats += CURVE_NATS * sum(map(_is_curve, fit.expression.walk()))
        nats += evidence.digits(slopes, fit.vector, variance, tuning.most_digits)
        basis = np.pad(slopes, ((0, 0), (0, -len(residuals) % 64)))
        screening.extend(basis, 0)
        nats += tuning.leaning[1] * evidence.leaning(basis)
        merit = cost + 2 * nats / self._evidence
        size = node_count(fit.expression) + own
        return Candidate(fit, size, cost, merit, exact, rows) if math.isfinite(merit) else None

    def admits(self, candidate: Candidate) -> bool:
        """It has the shape that was asked for, and no pole that the user didn't write. What was
        searched for also runs in the format, if there is one."""
        space, fit, shape = self._space, candidate.fit, self._known.shape
        if space.format and self.kept and not fit.names and not self._runs_in(space.format, fit):
            return False
        may_have_poles = candidate.exact or self._known.template or fit.names
        if may_have_poles and not shape:
            return True
        with suppress(*UNUSABLE):
            values = {tuple(fit.for_label(code)) for code in range(self.labels)}
            forms = [to_form(fit.at(own), space.columns) for own in values]
            if shape:
                return all(shape.holds(form, space.atoms, space.ranges, True) for form in forms)
            return all(is_bounded(to_tape(form), space.ranges) for form in forms)
        return False

    def _runs_in(self, format: Format, fit: Fit) -> bool:
        space = self._space
        with suppress(*UNUSABLE):
            form = to_form(fit.written(self.sample.X.shape[1])[0], space.columns)
            return not lower(space.searched(form), format).run(space.scaled)[1]
        return False

    def _verdict(self, predicted: Floats) -> tuple[float, bool, Rows]:
        space, rows = self._space, self.rows
        if isinstance(rows, Joint):
            return rows.cost(predicted), False, rows
        verdict = self._judge.verdict(np.resize(predicted, len(space.sample.y)))
        if isinstance(rows, Penalised):
            return rows.cost(predicted), verdict.exact, rows
        scales = self._judge.view(verdict).scales[: space.size]
        return (
            verdict.cost,
            verdict.exact,
            replace(rows, scales=scales, noise=space.noises[verdict.noise]),
        )

    def _fitted(self, fit: Fit, rows: Rows) -> Candidate | None:
        """Under the noise model of `rows`, and again if the result shows another."""
        if len(fit.vector) > MOST_NUMBERS:
            return None
        if isinstance(rows, Penalised):
            fit = Descent(fit, self.sample).run(fit, STEPS)[1]
        first = self.scored(Descent(fit, rows).run(fit, STEPS)[1])
        if not first or (
            first.rows.noise == rows.noise and (first.rows.scales == rows.scales).all()
        ):
            return first
        return _better(first, self.scored(Descent(fit, first.rows).run(first.fit, STEPS)[1]))

    def _with_sharing(self, fit: Fit, rows: Rows) -> Candidate | None:
        """Shares one constant after another while that pays; on few rows, also the reverse."""
        apart = replace(fit, values=tuple(own * (self.labels // len(own)) for own in fit.values))
        best = self._fitted(apart, rows)
        count = self.rows.y.shape[-1]
        if best and self.kept and best.cost + 2 * fit.nats / count > self.best.merit:
            return best  # sharing can't make it the best
        if best:
            spreads = [np.std(own) / (abs(np.mean(own)) + 1e-300) for own in best.fit.values]
            for index in np.argsort(spreads).tolist():
                best = self._toggled(best, index)
        if not best or count < ROWS_PER_OWN_CONSTANT * len(apart.vector):
            other = self._fitted(fit.shared(fit.typical), rows)
            for _ in fit.values:
                if other:
                    trials = [self._toggled(other, index) for index in range(len(fit.values))]
                    other, before = min(trials, key=lambda trial: trial.merit), other
                    if other is before:
                        break
            best = _better(best, other)
        return best

    def _toggled(self, candidate: Candidate, index: int) -> Candidate:
        fit, values = candidate.fit, [*candidate.fit.values]
        values[index] = (fit.typical[index],) * (self.labels // len(values[index]))
        trial = self._fitted(replace(fit, values=(*values,)), candidate.rows)
        return trial if trial and trial.merit < candidate.merit else candidate

    def _unit_nats(self, fit: Fit) -> float:
        if not (units := self._known.units):
            return 0.0
        count = units.dimensional(fit.expression, fit.typical)
        count = len(fit.values) + 2 if count is None else count
        roots = _inner_roots(fit.expression)
        return FIRST_UNIT_NATS * bool(count) + UNIT_NATS * count + ROOT_NATS * roots


def _inner_roots(node: Expression, is_inner: bool = False) -> int:
    """The roots of columns within sums and functions."""
    if node.op == "pow" and node.args[0].op == "input" and node.args[0].value >= 0:
        return is_inner and _is_curve(node)
    return sum(_inner_roots(arg, is_inner or node.op not in ("mul", "pow")) for arg in node.args)


def _is_curve(node: Expression) -> bool:
    """Whether no polynomial or ratio of two has such a node."""
    if node.op == "pow":
        return node.args[1].op != "number" or bool(node.args[1].value % 1)
    return bool(node.args) and node.op not in ("add", "mul")


def _better(first: Candidate | None, second: Candidate | None) -> Candidate | None:
    return min(filter(None, (first, second)), key=lambda each: each.merit, default=None)


def rows_of(data: Data) -> Rows:
    """The whole table, without the labels' columns."""
    X, width = data.X, data.X.shape[1] - len(data.known.groups.labels if data.known.groups else ())
    codes = X[:, width:].argmax(axis=1) if data.known.groups else np.zeros(len(X), np.int64)
    scales = np.ones(len(X)) if data.weights is None else np.sqrt(data.weights)
    return Rows(X[:, :width], codes, data.y, scales)


def scored_rows(data: Data, rows: Rows) -> Rows:
    """Some rows as the fit is to be judged on them. A series, or classes, are judged whole."""
    if series := data.known.series:
        whole = rows_of(data).take(series.order)
        scales = whole.scales * ~np.isin(series.order, series.outliers)
        if series.is_relative:
            scales /= np.hypot(series.levels, 1e-3 * np.median(np.abs(series.levels)))
        own = _under(series.loss, replace(whole, y=series.measured, scales=scales))
        X, codes = np.asfortranarray(series.between), whole.codes.repeat(2)
        return Integrated(X, codes, own.y, scales, series=series, measured=own)
    if count := len(data.known.classes):
        whole = rows_of(data)
        others = (whole.y > 0).reshape(count - 1, -1)
        doubt = SURE / others.shape[1]
        shares = np.vstack([~others.any(axis=0), others]) * (1 - count * doubt) + doubt
        scales = whole.scales.reshape(others.shape).max(axis=0)
        return Drawn(
            np.asfortranarray(whole.X),
            whole.codes,
            shares,
            scales / np.sqrt(np.square(scales).mean()),
        )
    return _under(data.loss, rows)


def _under(loss: Loss, rows: Rows) -> Rows:
    own = loss.of_rows(scores.spread(rows.y, rows.scales**2))
    return Penalised(rows.X, rows.codes, rows.y, rows.scales, loss=own) if own else rows
