"""A guided search for a class. Each class has a score that is a sum of terms, and its probability
is in proportion to exp(score). The terms are columns, and what `auto` finds the scores to lack."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from cocgp.arrays import Floats
from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression, call, column, number, substituted
from cocgp.formula.familiar import familiar
from cocgp.formula.printed import node_count, to_form
from cocgp.formula.terms import scale
from cocgp.knowledge.known import Known
from cocgp.knowledge.reader import Template
from cocgp.model import Formula, probabilities
from cocgp.numerics.clock import Clock
from cocgp.objectives import LOSSES
from cocgp.search.auto.finish import front_with
from cocgp.search.auto.sample import UNUSABLE
from cocgp.search.auto.score import Judge
from cocgp.search.data import Data
from cocgp.search.guided.descent import Restarts
from cocgp.search.guided.fits import Fit
from cocgp.search.guided.inquiry import Answer, Inquiry, Question
from cocgp.search.guided.logistic import Fitted, Logistic, newtons_step
from cocgp.search.guided.rows import Rows
from cocgp.search.guided.scaling_laws import product_of

# The ridge on standardised columns keeps separable classes' scores finite. It grows as the square
# of their number, since each of many explains less; this many have a ridge of 1.
RIDGE_COLUMNS, RIDGES = 14, (0.03, 1.5)
TERM_RIDGE = 0.25  # at most; one term that was searched for may do the work of several columns
COPY_RIDGE = 0.01  # of a sum that copies another, which has had its ridge
# A column that helps a little makes predictions steadier, so it is cheap. Where the classes overlap
# by far, a useless column gains more by chance, and costs this share of the loss.
COLUMN_NATS, COLUMN_SHARE = 0.15, 1 / 150
TERM_NATS = 3.0  # for any other term, beside its form's own
UNIT_NATS = 1.5  # for a term that needs a constant with units
SCATTER, SCATTERED_ROWS = 0.5, 900  # of the spread within a class; and the fewest rows so made
MOST_COLUMNS = 320  # pairs of a class and a column that the first scores have
MOST_ASKED = 3  # classes in a round
START_RESTARTS = 8
DIGITS = 4

Term = tuple[int, Expression]  # a class, and a term of its score
_TERMS = TypeAdapter(list[list[Term]])


class Scores(NamedTuple):
    terms: list[Term]
    coefficients: Floats  # of the standardised terms, and then an offset for each class
    loss: float  # minus the log of the posterior
    merit: float


class Feature(NamedTuple):
    """What is known of a term, whichever class has it."""

    values: Floats  # standardised
    mean: float
    spread: float
    nats: float  # beside a column's
    sign: int  # that its coefficient needs for the shape, or 0


class Classification(Inquiry):
    def __init__(self, data: Data, judge: Judge, clock: Clock, rng: np.random.Generator) -> None:
        self._data, self._space, self._count = data, judge.space, len(data.known.classes)
        rows = rng.permutation(len(data.y))[: self._space.tuning.sample_rows]
        self._X, self._y = data.X[rows], 1.0 * (data.y[rows] == np.arange(self._count)[:, None])
        weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
        self._weights = weights / weights.mean()
        self._features: dict[Expression, Feature | None] = {}
        self._kept: dict[int, Scores] = {}  # by size
        self._asked = range(self._count == 2, self._count)  # one score tells two classes apart
        self._column_nats = 0.0
        columns, self._ratios = [*map(column, self._space.varying.tolist())], self._dimensionless()
        logs = [call("log", r) if evaluate(r, data.X).min() > 0 else r for r in self._ratios]
        self._plain = {term: _ridge(len(own)) for own in (logs, columns) for term in own}
        self._term_ridge = min(_ridge(len(columns)), TERM_RIDGE)
        self._shorten(columns, rng)
        if logs:
            self._shorten(logs, rng)
        for k in self._asked if data.known.start else ():
            self._hear(k, (), Answer(self._started(k, data.known.start, rng), 0, ()))  # type: ignore[arg-type]

    @property
    def _best(self) -> Scores:
        return min(self._kept.values(), key=lambda scores: scores.merit)

    @property
    def cost(self) -> float:
        return 2 * math.log(self._best.loss / len(self._X) + 1e-300)

    def questions(self, number: int, rng: np.random.Generator) -> list[Question]:
        """Newton's step for a class's score; or at times the class itself, as a fresh look."""
        best, known, asked = self._best, self._data.known, []
        scores = self._problem(best.terms).scores(np.arange(len(best.terms)), best.coefficients)
        moves, counts = newtons_step(self._y, probabilities(scores.T).T)
        for k in sorted(rng.permutation(self._asked)[:MOST_ASKED].tolist()):
            y, weights = scores[k] + moves[k], counts[k] * self._weights
            if number % 3 == 2:
                y, weights = 2 * self._y[k] - 1, self._weights
            own = Known(defined=known.defined, start=known.start, shape=known.shape)
            settings = replace(self._data.settings, cost="nodes")
            table = Data(
                self._X, y, weights / weights.max(), LOSSES["squared"], settings, known=own
            )
            asked.append(Question(f"class {k}", table, partial(self._hear, k, ())))
            if ratios := self._ratios:
                X = np.column_stack([evaluate(ratio, self._X) for ratio in ratios])
                table = replace(table, X=X, known=replace(own, shape=None))
                asked.append(Question(f"ratios {k}", table, partial(self._hear, k, ratios)))
        return asked

    def _dimensionless(self) -> list[Expression]:
        """The plainest groups of the columns that have no unit, and the labels' columns."""
        known, width = self._data.known, self._X.shape[1]
        labels = range(width - len(known.groups.labels if known.groups else ()), width)
        bases = known.units.bases(self._data.X[:, : labels.start]) if known.units else []
        products = (product_of(g if g.sum() >= 0 else -g) for g in bases[0].groups) if bases else ()
        ratios = [familiar(to_form(product, self._space.columns)) for product in products]
        return ratios and [*ratios, *map(column, labels)]

    def _started(self, k: int, start: Template, rng: np.random.Generator) -> Expression:
        """With values for its named constants, under which it tells that class from the rest."""
        fit = Fit(start.expression, ((1.0,),) * len(start.constants), names=start.constants)
        rows = Rows(self._X, np.zeros(len(self._X), int), 4 * self._y[k] - 2, self._weights**0.5)
        for _ in range(START_RESTARTS * bool(fit.names)):
            fit = Restarts(fit, rows).best([fit], rows, rng)[1]
        return fit.at([float(f"{value:.{DIGITS}g}") for value in fit.typical])

    def _hear(self, k: int, inputs: Sequence[Expression], answer: Answer) -> None:
        """The answer is of those inputs, or with none of the columns."""
        whole, best = answer.expression, self._best
        found = [_bare(term) for term in (whole.args if whole.op == "add" else [whole])]
        with suppress(*UNUSABLE):
            if inputs:
                inner = (substituted(term, dict(enumerate(inputs))) for term in found)
                found = [_bare(familiar(to_form(term, self._space.columns))) for term in inner]
            terms = [(k, term) for term in dict.fromkeys(found) if self._feature(term)]
            if any(term not in best.terms and term[1] not in self._plain for term in terms):
                self._prune([*dict.fromkeys([*best.terms, *terms])])

    def _prune(self, terms: list[Term]) -> None:
        """Drops one term after another while that pays, and keeps the best of each size. A term
        that columns can partly stand in for looks weak beside them, so they also go first."""
        prices, signs = self._prices_and_signs(terms)
        for own in (prices, prices * [term in self._plain for _, term in terms]):
            least = math.inf
            for fit in self._problem(terms).shrinking(own, signs):
                scores = self._scores(terms, fit, fit.loss)
                if scores.merit > least or all(term in self._plain for _, term in scores.terms):
                    break
                least = scores.merit
                self._keep(scores)

    def _shorten(self, columns: list[Expression], rng: np.random.Generator) -> None:
        """Fits all the columns, and then ever fewer to the probabilities that all of them give, on
        rows scattered about the table's. That predicts better than fitting a few to the classes
        themselves (Piironen and Vehtari's projection)."""
        terms = [(k, term) for term in columns if self._feature(term) for k in self._asked]
        wants = self._y - self._y.mean(axis=1, keepdims=True)
        order = np.argsort([-abs(wants[k] @ self._of(term).values) for k, term in terms])
        terms = [terms[place] for place in order[:MOST_COLUMNS]]
        problem = self._problem(terms)
        full = next(problem.shrinking(*self._prices_and_signs(terms)))
        self._column_nats = self._column_nats or max(
            COLUMN_NATS,
            min(COLUMN_SHARE * full.loss, math.log(len(self._X) ** 0.5 * len(columns) + 1)),
        )
        terms, table = [terms[place] for place in full.kept], problem.table[full.kept]
        copies, every = -(-SCATTERED_ROWS // len(self._X)), np.arange(len(terms))
        within = table - table @ self._y.T / np.maximum(self._y.sum(axis=1), 1) @ self._y
        mixture = np.asarray(np.linalg.qr(within.T, mode="r")).T / math.sqrt(len(self._X))
        scatter = mixture @ rng.normal(0, SCATTER, (mixture.shape[1], copies * len(self._X)))
        problem = self._problem(terms)._replace(
            table=np.tile(table, copies) + scatter,
            ridge=np.full(len(terms), COPY_RIDGE),
            weights=np.tile(self._weights, copies) / copies,
        )
        shares = probabilities(problem.scores(every, full.coefficients).T).T
        fits = [*problem._replace(shares=shares).shrinking(*self._prices_and_signs(terms))]
        for fit in fits:
            self._keep(self._scores(terms, fit, full.loss + fit.loss - fits[0].loss))

    def _problem(self, terms: list[Term]) -> Logistic:
        table = np.reshape([self._of(term).values for _, term in terms], (-1, len(self._X)))
        ridge = np.array([self._plain.get(term, self._term_ridge) for _, term in terms])
        return Logistic(table, np.array([k for k, _ in terms], int), ridge, self._y, self._weights)

    def _prices_and_signs(self, terms: list[Term]) -> tuple[Floats, Floats]:
        features = [self._of(term) for _, term in terms]
        prices = np.array([each.nats for each in features]) + self._column_nats
        return prices, np.array([each.sign for each in features])

    def _scores(self, terms: list[Term], fit: Fitted, loss: float) -> Scores:
        kept = [terms[place] for place in fit.kept]
        return Scores(kept, fit.coefficients, loss, loss + self._prices_and_signs(kept)[0].sum())

    def _keep(self, scores: Scores) -> None:
        size = node_count(self._written(scores))
        rival = self._kept.get(size)
        fits = size <= self._space.max_size * len(self._asked) or not scores.terms
        if fits and (not rival or scores.merit < rival.merit - 1e-3):
            self._kept[size] = scores

    def _feature(self, term: Expression) -> Feature | None:
        """None if the term is of no use."""
        if term not in self._features:
            self._features[term] = None
            with suppress(*UNUSABLE):
                self._features[term] = self._measured(term)
        return self._features[term]

    def _of(self, term: Expression) -> Feature:
        feature = self._features[term]
        assert feature
        return feature

    def _measured(self, term: Expression) -> Feature | None:
        space, known, values = self._space, self._data.known, evaluate(term, self._X)
        mean, spread = float(values.mean()), float(values.std())
        if not (spread > 1e-12 * abs(mean) and np.isfinite(evaluate(term, self._data.X)).all()):
            return None
        form, nats, signs = to_form(term, space.columns), 0.0, [1, -1]
        if term not in self._plain:
            nats = TERM_NATS + space.tuning.prior.nats(form, len(space.varying), roughness=1)
        if known.units:
            fit = Fit.of(call("mul", number(math.e), term), 0)
            labels = len(known.groups.labels) if known.groups else 0
            needed = known.units.with_plain(labels).dimensional(fit.expression, fit.typical)
            nats += UNIT_NATS * (needed != 0)
        if shape := known.shape:  # a sum has it if each term does
            signs = [s for s in signs if shape.holds(scale(form, s), space.atoms, space.ranges)]
        return Feature((values - mean) / spread, mean, spread, nats, sum(signs)) if signs else None

    def _written(self, scores: Scores) -> Expression:
        sums: list[list[Expression]] = [[] for _ in range(self._count)]
        offsets = scores.coefficients[len(scores.terms) :].copy()
        for (k, term), coefficient in zip(scores.terms, scores.coefficients, strict=False):
            _, mean, spread, *_ = self._of(term)
            factor = float(f"{coefficient / spread:.{DIGITS}g}")
            sums[k].append(
                call("mul", number(factor), *(term.args if term.op == "mul" else [term]))
            )
            offsets[k] -= factor * mean
        for own, offset in zip(sums, (offsets - offsets[0]).round(DIGITS - 1), strict=True):
            own += [number(offset)] * bool(offset or not own)
        return call("argmax", *(call("add", *own) if len(own) > 1 else own[0] for own in sums))

    def formulas(self, final: bool) -> tuple[list[Formula], int]:
        best = self._best
        others = [scores for scores in self._kept.values() if final and scores is not best]
        wanted, *rest = (scored(self._data, self._written(each)) for each in (best, *others))
        return front_with(wanted, [*filter(None, rest)])

    def state(self) -> dict[str, Any]:
        return {
            "kept": _TERMS.dump_python([each.terms for each in self._kept.values()], mode="json")
        }

    def restore(self, state: dict[str, Any]) -> None:
        """The sums of plain columns are there from the start."""
        for terms in _TERMS.validate_python(state["kept"]):
            terms = [term for term in terms if self._feature(term[1])]
            if any(term not in self._plain for _, term in terms):
                fit = next(self._problem(terms).shrinking(*self._prices_and_signs(terms)))
                self._keep(self._scores(terms, fit, fit.loss))


def scored(data: Data, expression: Expression) -> Formula | None:
    """Its R² is McFadden's, and its error the share of wrong classes. None if it is undefined."""
    table = np.column_stack([evaluate(score, data.X) for score in expression.args])
    if not np.isfinite(table).all():
        return None
    classes = data.y.astype(int)
    own = probabilities(table)[np.arange(len(table)), classes]
    shares = np.bincount(classes, data.weights, len(expression.args))
    loss, guessing = (
        -np.average(np.log(np.maximum(chances, 1e-300)), weights=data.weights)
        for chances in (own, (shares / shares.sum())[classes])
    )
    wrong = np.average(table.argmax(axis=1) != classes, weights=data.weights)
    explained = float(1 - loss / guessing) if guessing else 1.0
    return Formula(expression, expression, explained, float(wrong))


def _ridge(columns: int) -> float:
    return float(np.clip((columns / RIDGE_COLUMNS) ** 2, *RIDGES))


def _bare(term: Expression) -> Expression:
    """Without its coefficient."""
    if term.op != "mul" or term.args[0].op != "number":
        return term
    return call("mul", *term.args[1:]) if len(term.args) > 2 else term.args[1]
