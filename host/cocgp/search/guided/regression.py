"""A guided search for a number: its first formulas, its restarts and its state."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from cocgp.errors import InputError
from cocgp.formula.expression import Expression, call, column, number
from cocgp.formula.printed import to_form
from cocgp.knowledge.reader import Part, Template, constant
from cocgp.model import Formula
from cocgp.numerics.clock import Clock
from cocgp.search.auto.sample import UNUSABLE
from cocgp.search.auto.score import Judge
from cocgp.search.data import Data
from cocgp.search.guided.descent import Restarts
from cocgp.search.guided.finish import Finisher
from cocgp.search.guided.fits import Fit
from cocgp.search.guided.inquiry import Answer, Inquiry, Question
from cocgp.search.guided.polynomials import sparse_polynomials
from cocgp.search.guided.questions import Asker, assembled
from cocgp.search.guided.referee import Referee
from cocgp.search.guided.rows import Rows

PLAIN_PRODUCTS = 8  # of columns that have the target's unit, which are tried at once
RESTART_ROWS = 512
PATIENCE = 12  # restarts with no gain, times the square of the constants that are guessed
FIRST_RESTARTS, MOST_FIRST_RESTARTS = 4, 60  # for each such constant; and to find any formula
STAND_IN_TERMS, STAND_IN_NATS = 16, 3.0  # of the polynomial that a part begins as; and for each
_FITS = TypeAdapter(list[Fit])


class Regression(Inquiry):
    def __init__(
        self,
        data: Data,
        judge: Judge,
        clock: Clock,
        rng: np.random.Generator,
        finisher: Callable[[Data, Judge, Referee, Clock], Finisher] = Finisher,
    ) -> None:
        self._data, self._noises, known = data, judge.space.noises, data.known
        self._referee = referee = Referee(data, judge)
        self._asker = Asker(data, judge.space, referee)
        self._finisher = finisher(data, judge, referee, clock)
        self._leaders: list[Fit] = []  # the best values of the user's formula, for each label
        self._restarted = self._gained = 0  # restarts in all, and at the last gain
        if not known.template:
            referee.consider(Fit(constant(0), ((float(np.median(data.y)) or 1.0,),)))
            nats = 1 + math.log(len(self._asker.bases) + 1)
            for basis in self._asker.bases[:PLAIN_PRODUCTS]:
                scale = np.prod(referee.sample.X**basis.scale, axis=1)
                level = float(np.nanmedian(referee.sample.y / scale))
                self._asker.hear_of_groups(basis, Answer(number(level), nats, ()))
        if known.rate and not known.template:
            columns = [k for k in range(referee.sample.X.shape[1]) if k != known.rate.against]
            for polynomial in sparse_polynomials(referee.rows, columns):
                with suppress(*UNUSABLE):
                    form = to_form(polynomial, judge.space.columns)
                    nats = judge.space.tuning.prior.nats(form, len(columns), roughness=0)
                    referee.consider(Fit.of(polynomial, nats))
        if given := known.template or known.start:
            self._begin(given, judge, rng)
        if not referee.kept:
            shape = " and has the shape that was asked for" * bool(known.shape)
            raise InputError(
                f"found no constants for which the formula is defined on every row{shape}"
            )

    def _begin(self, given: Template, judge: Judge, rng: np.random.Generator) -> None:
        referee, named = self._referee, ((1.0,),) * len(given.constants)
        fit = assembled(given, named, [self._stand_in(part, given) for part in given.parts])
        if given is self._data.known.start:
            fit = replace(
                fit, nats=judge.space.tuning.node_nats * len([*fit.expression.walk()]) / 2
            )
            if not fit.values:
                fit = Fit.of(fit.expression, fit.nats)
        if filling := self._data.known.filling:
            parts = [Fit.of(part, STAND_IN_NATS) for part in filling.parts]
            named = tuple((value,) for value in filling.values)
            referee.consider(filled := assembled(given, named, parts))
            fit = filled if referee.kept else fit
        self._leaders, self._restarts = [fit] * referee.labels, Restarts(fit, referee.sample)
        wanted = FIRST_RESTARTS * len(self._restarts.guessed)
        is_searched = given.parts or given is self._data.known.start
        for count in range(MOST_FIRST_RESTARTS):
            if count and referee.kept and not (is_searched and count < wanted):
                break
            self._restart(rng)
            if given.parts:  # a polynomial may lack the shape that was asked for
                level = Fit(constant(0), ((1.0,),), STAND_IN_NATS)
                values = self._leaders[0].values[: len(named)]
                referee.consider_once(assembled(given, values, [level] * len(given.parts)))
        if given is self._data.known.start:
            self._asker.start = self._leaders[0] if given.constants else fit

    def _stand_in(self, part: Part, template: Template) -> Fit:
        """A polynomial, at first 1, beside which the template's own constants can be fitted."""
        rows, inputs = self._referee.sample, []
        for place, arg in enumerate(part.args):
            values = Fit(arg, ((1.0,),) * len(template.constants)).predict(rows.X, rows.codes)
            middle = float(f"{np.nan_to_num(values.mean()):.2g}")
            inputs.append(call("add", column(place), number(-middle)) if middle else column(place))
        terms: list[tuple[Expression, ...]] = [()]
        for degree in (1, 2, 3):
            if math.comb(len(inputs) + degree, degree) <= min(STAND_IN_TERMS, len(rows.y) / 4):
                terms += combinations_with_replacement(inputs, degree)
        products = [call("mul", constant(k), *term) for k, term in enumerate(terms) if term]
        expression = call("add", constant(0), *products) if products else constant(0)
        return Fit(expression, ((1.0,), *[(0.0,)] * len(products)), STAND_IN_NATS * len(terms))

    @property
    def cost(self) -> float:
        return self._referee.best.cost

    @property
    def solved(self) -> bool:  # type: ignore[override]
        return self._finisher.solution() is not None

    def questions(self, number: int, rng: np.random.Generator) -> list[Question]:
        return self._asker.questions(number, rng)

    def ponder(self, rng: np.random.Generator) -> None:
        template, labels = self._data.known.template, self._referee.labels
        self.settled = not template or bool(template.parts)
        if not self.settled:
            self._restart(rng)
            patience = max(PATIENCE * len(self._restarts.guessed) ** 2, 3 * labels)
            self.settled = self._restarted - self._gained > patience

    def _restart(self, rng: np.random.Generator) -> None:
        """On one label's rows. The referee sees the result once every label has had a turn."""
        referee, leaders = self._referee, self._leaders
        label = self._restarted % referee.labels
        rows = self._rows_of(label, rng)
        before = rows.total(leaders[label].predict(rows.X, rows.codes))
        total, fit = self._restarts.best([leaders[label], *leaders], rows, rng)
        values = [leader.typical for leader in leaders[: self._restarted]]
        values = [*values, *[fit.typical] * (len(leaders) - len(values))]
        values[label] = fit.typical
        merit = referee.best.merit if referee.kept else math.inf
        is_gain, is_last = not total > 0.999 * before, label == referee.labels - 1
        if (is_gain and referee.labels == 1) or not referee.kept or (is_last and self._is_fresh):
            referee.consider(replace(fit, values=tuple(zip(*values, strict=True))))
        # A leader must not be one that the referee refused, or that suits only another noise model.
        if referee.labels == 1 and referee.kept and self._data.known.template:
            fit, is_gain = referee.best.fit, referee.best.merit < merit - 1e-3
        self._leaders = [fit.shared(own) for own in values] if referee.labels > 1 else [fit]
        self._restarted += 1
        self._gained = self._restarted if is_gain else self._gained

    @property
    def _is_fresh(self) -> bool:
        return self._restarted - self._gained <= self._referee.labels > 1

    def _rows_of(self, label: int, rng: np.random.Generator) -> Rows:
        """Mostly under the best formula's noise model, which a poor formula may have wrong."""
        referee = self._referee
        rows = referee.best.rows if referee.kept else referee.sample
        if type(rows) is not Rows:
            rows = referee.sample
        elif referee.labels == 1 and rng.random() < 0.25:
            rows = replace(
                referee.sample, noise=self._noises[rng.integers(min(len(self._noises), 2))]
            )
        own = np.flatnonzero(rows.codes == label)
        return rows.take(
            own[:RESTART_ROWS] if len(own) else np.arange(min(len(rows.y), RESTART_ROWS))
        )

    def formulas(self, final: bool) -> tuple[list[Formula], int]:
        return self._finisher.front(final)

    def outliers(self, formula: Formula) -> tuple[int, ...]:
        return tuple(self._data.rows_given(self._finisher.outliers).tolist())

    def state(self) -> dict[str, Any]:
        kept = [candidate.fit for candidate in self._referee.kept.values()]
        return {
            "kept": _FITS.dump_python(kept, mode="json"),
            "leaders": _FITS.dump_python(self._leaders, mode="json"),
            "tried": sorted(self._referee.tried),
            "restarts": [self._restarted, self._gained],
        }

    def restore(self, state: dict[str, Any]) -> None:
        referee = self._referee
        for fit in _FITS.validate_python(state["kept"]):
            referee.keep(referee.scored(fit))
        referee.tried = set(map(int, state["tried"]))
        self._leaders = _FITS.validate_python(state["leaders"]) or self._leaders
        self._restarted, self._gained = map(int, state["restarts"])
