"""The plain tables that a regression's knowledge leads to."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from itertools import count

import numpy as np

from cocgp.arrays import Floats
from cocgp.formula import terms
from cocgp.formula.expression import Expression, call, inputs_of, number, substituted
from cocgp.formula.familiar import familiar
from cocgp.formula.printed import node_count, to_form
from cocgp.formula.terms import Atom, Sum, of_atom
from cocgp.knowledge.known import Known
from cocgp.knowledge.reader import FIRST_PART, Template, constant
from cocgp.knowledge.shape import Shape
from cocgp.knowledge.units import Basis, Units
from cocgp.objectives import LOSSES, Loss
from cocgp.objectives.noise import equal
from cocgp.search.auto.sample import UNUSABLE, Space
from cocgp.search.data import MAX_MAGNITUDE, Data
from cocgp.search.guided.fits import Fit
from cocgp.search.guided.inquiry import Answer, Question
from cocgp.search.guided.referee import Referee
from cocgp.search.guided.scaling_laws import product_of, scaling_laws

NEWTON_STEPS = 6
MOST_FACTORS = 16  # places where one is tried
SCALING_ROUND = 1  # in which scaling laws are tried, as the noise is then roughly known
PRICED_BASES = 8  # the plainest, in whose groups a formula is priced
# Prices that differ in dimensionless groups. These need no constant before them; the scale bends a
# textbook's curve by any power; and a distance makes such powers as (1 + g²)^(3/2) common.
IN_GROUPS = {"lone_one": 0, "unscaled": 0, "lone_unscaled": 0, "unfamiliar": 0, "odd_base": 1.5}
STEADY_BASES = 2  # that are asked about in every round, beside one that changes


class Asker:
    def __init__(self, data: Data, space: Space, referee: Referee) -> None:
        self._data, self._known, self._referee = data, data.known, referee
        self.start: Fit | None = None  # the user's, with values for its constants
        self._vocabulary = space.vocabulary
        self._prior = replace(space.tuning.prior, **IN_GROUPS)
        self._rows = rows = referee.sample
        self.bases = self._known.units.bases(rows.X) if self._known.units else []
        lows = [low for low, _ in data.ranges]
        self._columns = [
            of_atom(Atom("input" if low < 0 else "positive", k)) for k, low in enumerate(lows)
        ]
        self._loss = LOSSES["auto"] if data.loss.function else data.loss

    def questions(self, number: int, rng: np.random.Generator) -> list[Question]:
        if template := self._known.template:
            asked = [self._of_part(template, place) for place in range(len(template.parts))]
            return [question for question in asked if question]
        rows, (y, weights) = self._rows, self._pooled()
        if self.bases and number == SCALING_ROUND:
            self._try_scaling_laws(y, weights)
        fit = self._referee.best.fit
        bases = dict(enumerate(self.bases[:STEADY_BASES]))
        if len(self.bases) > STEADY_BASES:
            place = STEADY_BASES + int((len(self.bases) - STEADY_BASES) * rng.random() ** 2)
            bases[place] = self.bases[place]
        asked = [self._of_groups(place, basis, y, weights) for place, basis in bases.items()]
        if table := self._table(rows.X, y, weights, shape=self._known.shape):
            units = self._known.units
            turns = 3 if units and units.dimensional(fit.expression, fit.typical) != 0 else 1
            hint = self.start if self.start and number % 2 == 0 else fit
            asked.append(Question("whole", table, self._hear, hint.at(hint.typical), turns))
        if self._known.shape and (table := self._table(rows.X, y, weights)):
            asked.append(Question("shapeless", table, self._hear))  # the referee gives it the shape
        if rate := self._known.rate:
            timeless = rows.X * (np.arange(rows.X.shape[1]) != rate.against)
            if table := self._table(timeless, y, weights):
                asked.append(Question("timeless", table, self._hear, turns=3))
        if self._referee.labels > 1:
            counts = np.bincount(rows.codes)
            label = np.argsort(-counts, kind="stable")[number % np.count_nonzero(counts)]
            own = rows.take(np.flatnonzero(rows.codes == label))
            if table := self._table(own.X, own.y, own.scales**2):
                asked.append(Question("label", table, self._hear, fit.at(fit.for_label(label))))
        return [question for question in asked if question]

    def _pooled(self) -> tuple[Floats, Floats]:
        """The target as if every row had the same label, and the rows' weights."""
        rows, best = self._rows, self._referee.best
        own, weights = best.fit.predict(rows.X, rows.codes), self._referee.aims()[1]
        if self._referee.labels == 1:
            return rows.y, weights
        common = best.fit.shared(best.fit.typical).predict(rows.X, rows.codes)
        ratios = common / own
        if not 0 < ratios.min() <= ratios.max() < np.inf:
            return rows.y + common - own, weights
        return rows.y * ratios, weights if best.rows.noise.link else weights / ratios**2

    def _table(
        self,
        X: Floats,
        y: Floats,
        weights: Floats,
        loss: Loss | None = None,
        shape: Shape | None = None,
    ) -> Data | None:
        sound = (
            (np.abs(np.c_[X, y]).max(axis=1) < MAX_MAGNITUDE) & np.isfinite(weights) & (weights > 0)
        )
        if np.count_nonzero(sound) < 2 or not X.size:
            return None
        settings = replace(self._data.settings, tolerance=None, max_error=None)
        weights = weights[sound] / weights[sound].max()
        own = Known(defined=self._known.defined, start=self._known.start, shape=shape)
        return Data(X[sound], y[sound], weights, loss or self._loss, settings, known=own)

    def _hear(self, answer: Answer) -> None:
        units = self._known.units
        self._referee.consider_once(self._in_units(answer, units) if units else Fit.of(*answer))

    def _in_units(self, answer: Answer, units: Units) -> Fit:
        written = answer.expression
        with suppress(*UNUSABLE):
            cleared = familiar(_cleared(to_form(written, self._columns)))
            written = min(written, cleared, key=node_count)
        fit = _consistent(Fit.of(written, answer.nats, answer.given), units)
        if units.dimensional(fit.expression, fit.typical) == 0:
            return replace(fit, nats=min(fit.nats, self._nats_in_groups(written)))
        return fit

    def _try_scaling_laws(self, y: Floats, weights: Floats) -> None:
        weights = weights * np.square(y * self._referee.best.rows.noise.slope(y))
        for law in scaling_laws(self.bases[0], self._rows.X, y, weights):
            with suppress(*UNUSABLE):
                if self._vocabulary.admits(form := to_form(law, self._columns)):
                    self._hear(Answer(familiar(form), math.inf, ()))  # priced when heard

    def _nats_in_groups(self, expression: Expression) -> float:
        """Of a formula whose constants have no unit, as a function of the groups that suit it best.
        Its repeating columns then say nothing, and are set to 1."""
        prior, least = self._prior, math.inf
        for basis in self.bases[:PRICED_BASES]:
            with suppress(*UNUSABLE):
                bare = substituted(expression, dict.fromkeys(basis.repeating, number(1)))
                least = min(least, prior.nats(to_form(bare, self._columns), len(basis.groups), 0))
        return least

    def _of_groups(self, place: int, basis: Basis, y: Floats, weights: Floats) -> Question | None:
        """The target over its scale, as a function of the dimensionless groups."""
        X = self._rows.X
        scale, *groups = (np.prod(X**powers, axis=1) for powers in (basis.scale, *basis.groups))
        best = self._referee.best
        if not best.rows.noise.link and best.fit.expression.args:
            weights = weights * (scale / np.abs(scale).max()) ** 2
        table = self._table(np.array(groups).reshape(-1, len(X)).T, y / scale, weights)
        hear = partial(self.hear_of_groups, basis)
        return Question(f"basis {place}", table, hear) if table else None

    def hear_of_groups(self, basis: Basis, answer: Answer) -> None:
        inner = substituted(answer.expression, dict(enumerate(map(product_of, basis.groups))))
        try:
            form = to_form(call("mul", product_of(basis.scale), inner), self._columns)
        except UNUSABLE:
            return
        exponents = np.r_[basis.scale, basis.groups.ravel()].tolist()
        self._hear(Answer(familiar(form), answer.nats, [*answer.given, *exponents]))

    def _of_part(self, template: Template, place: int) -> Question | None:
        """What the part would have to be at each row for the formula to be right there."""
        rows, best = self._rows, self._referee.best
        fit, parts, (aims, weights) = best.fit, parts_of(best.fit), self._referee.aims()
        named = fit.values[: len(fit.names)]
        args = [replace(fit, expression=arg) for arg in template.parts[place].args]
        X = np.column_stack([arg.predict(rows.X, rows.codes) for arg in args])
        # With a constant in the part's place, whose value differs from row to row
        own = parts[place].predict(X, rows.codes)
        parts[place] = Fit(constant(0), ((0.0,),))
        opened, each = assembled(template, named, parts), np.arange(len(X))
        index = len(named) + sum(len(part.values) for part in parts[:place])
        by_row = [np.array(values)[rows.codes % len(values)] for values in opened.values]

        def at(values: Floats) -> Floats:
            by_row[index] = values
            return replace(opened, values=tuple(map(tuple, by_row))).predict(rows.X, each)

        wanted, step = own, 1e-6 * (np.abs(own) + np.abs(own).mean()) + 1e-30
        for _ in range(NEWTON_STEPS):
            misses, slopes = (
                aims - at(wanted),
                (at(wanted + step) - at(wanted - step)) / (2 * step),
            )
            for share in (1, 0.3, 0.05):
                trial = wanted + share * misses / slopes
                gains = np.abs(aims - at(trial)) < np.abs(misses)
                wanted, misses = np.where(gains, trial, wanted), misses * ~gains
        typical = fit.parts[place].shared(parts_of(fit)[place].typical)
        wanted = wanted + typical.predict(X, rows.codes) - own
        weights = weights * np.square(slopes * best.rows.noise.slope(aims))
        loss = self._loss if self._loss.learns else replace(self._loss, noises=equal)
        table = self._table(X, wanted, weights, loss)
        hear, filling = partial(self._hear_part, template, place), self._known.filling
        hint = filling.parts[place] if filling else None
        return Question(f"part {place}", table, hear, hint) if table else None

    def _hear_part(self, template: Template, place: int, answer: Answer) -> None:
        fit = self._referee.best.fit
        parts = parts_of(fit)
        parts[place] = Fit.of(*answer)
        self._referee.consider_once(assembled(template, fit.values[: len(fit.names)], parts))


def _cleared(a: Sum) -> Sum:
    """Groups leave fractions in brackets. Each gives up the least power of every positive column,
    so that x/(1 + x/z) becomes x·z/(z + x)."""
    total = Sum((), a.offset)
    for product, coefficient in a.terms:
        term = Sum((), coefficient)
        for atom, exponent in product:
            base, inner = of_atom(atom), atom.arg
            if atom.op == "sum":
                powers = [dict(own) for own, _ in inner.terms] + [{}] * bool(inner.offset)
                columns = sorted({each for own in powers for each in own if each.op == "positive"})
                base = inner
                for each in columns:
                    if least := min(own.get(each, 0) for own in powers):
                        base = _times(base, of_atom(each, -least))
                        term = terms.multiply(term, of_atom(each, least * exponent))
            term = terms.multiply(term, terms.power(base, exponent))
        total = terms.add(total, term)
    return total


def _times(a: Sum, factor: Sum) -> Sum:
    """Multiplied out."""
    products = (terms.multiply(Sum((term,)), factor) for term in a.terms)
    return reduce(terms.add, products, terms.scale(factor, a.offset))


def _consistent(fit: Fit, units: Units) -> Fit:
    """A plain search rounds a factor near 1 away. Each that must carry a unit comes back."""

    def with_factors(places: list[int]) -> Fit:
        walk, new = count(), {p: constant(len(fit.values) + k) for k, p in enumerate(places)}

        def rebuilt(node: Expression) -> Expression:
            place, own = next(walk), node._replace(args=tuple(map(rebuilt, node.args)))
            return call("mul", new[place], own) if place in new else own

        values = (*fit.values, *[(1.0,)] * len(places))
        return replace(fit, expression=rebuilt(fit.expression), values=values)

    def is_consistent(fit: Fit) -> bool:
        return units.dimensional(fit.expression, fit.typical) is not None

    if is_consistent(fit):
        return fit
    if len(places := [0, *_operands(fit.expression, 0)]) > MOST_FACTORS:
        return fit
    for place in places:
        if is_consistent(with_factors(fewer := [other for other in places if other != place])):
            places = fewer
    return trial if is_consistent(trial := with_factors(places)) else fit


def _operands(node: Expression, place: int) -> Iterator[int]:
    """The places, in `walk`, of sums' terms and functions' arguments that read a column."""
    for arg in node.args:
        if node.op not in ("mul", "pow") and max(inputs_of(arg), default=-1) >= 0:
            yield place + 1
        yield from _operands(arg, place + 1)
        place += len([*arg.walk()])


def assembled(template: Template, named: tuple[tuple[float, ...], ...], parts: list[Fit]) -> Fit:
    """The template with those values of its own constants, and those parts."""
    values, inputs = named, {}
    for place, (part, (_, args)) in enumerate(zip(parts, template.parts, strict=True)):
        renumbered = {-1 - k: constant(len(values) + k) for k in range(len(part.values))}
        inputs[FIRST_PART + place] = substituted(
            part.expression, renumbered | dict(enumerate(args))
        )
        values += part.values
    nats = sum(part.nats for part in parts)
    return Fit(
        substituted(template.expression, inputs), values, nats, template.constants, (*parts,)
    )


def parts_of(fit: Fit) -> list[Fit]:
    """With the values that the whole now has."""
    values = iter(fit.values[len(fit.names) :])
    return [replace(part, values=tuple(next(values) for _ in part.values)) for part in fit.parts]
