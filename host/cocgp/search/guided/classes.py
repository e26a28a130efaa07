"""A guided search for a class. Each class has a score that is a sum of terms, and its probability
is in proportion to exp(score). The terms are columns, and what `auto` finds the scores to lack."""

import math
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from cocgp.arrays import Floats
from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression, call, column, number
from cocgp.formula.printed import node_count, to_form
from cocgp.knowledge.known import Known
from cocgp.model import Formula, probabilities
from cocgp.numerics.clock import Clock
from cocgp.objectives import LOSSES
from cocgp.search.auto.finish import front_with
from cocgp.search.auto.score import Judge
from cocgp.search.data import Data
from cocgp.search.guided.inquiry import Answer, Inquiry, Question

RIDGE = 0.8  # on coefficients of standardised terms; it keeps separable classes' scores finite
TERM_RIDGE = 0.25  # one term that was searched for may do the work of several columns
COLUMN_NATS = 0.45  # for a plain column; a column that helps a little makes predictions steadier
TERM_NATS = 3.0  # for any other term, beside its form's own
MOST_COLUMNS = 160  # pairs of a class and a column that the first scores have
MOST_ASKED = 3  # classes in a round
NEWTON_STEPS, DIGITS = 25, 4
FARTHEST_STEP = 4.0  # that a question asks of a score at one row

Term = tuple[int, Expression]  # a class, and a term of its score
_TERMS = TypeAdapter(list[list[Term]])


class Scores(NamedTuple):
    terms: list[Term]
    coefficients: Floats  # of the standardised terms, and then an offset for each class
    variances: Floats
    loss: float  # minus the log of the posterior
    merit: float


class Classification(Inquiry):
    def __init__(self, data: Data, judge: Judge, clock: Clock, rng: np.random.Generator) -> None:
        self._data, self._space, self._count = data, judge.space, len(data.known.classes)
        rows = rng.permutation(len(data.y))[: self._space.tuning.sample_rows]
        self._X, self._y = data.X[rows], data.y[rows] == np.arange(self._count)[:, None]
        weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
        self._weights = weights / weights.mean()
        self._columns: dict[Expression, tuple[Floats, float, float, float]] = {}
        self._kept: dict[int, Scores] = {}  # by size
        self._asked = range(self._count == 2, self._count)  # one score tells two classes apart
        terms = [(k, column(c)) for c in self._space.varying.tolist() for k in self._asked]
        terms = [term for term in terms if self._column(term[1])[2] > 0]
        wants = self._y - self._y.mean(axis=1, keepdims=True)
        terms.sort(key=lambda term: -abs(wants[term[0]] @ self._column(term[1])[0]))
        self._prune(terms[:MOST_COLUMNS])

    @property
    def _best(self) -> Scores:
        return min(self._kept.values(), key=lambda scores: scores.merit)

    @property
    def cost(self) -> float:
        return 2 * math.log(self._best.loss / len(self._X) + 1e-300)

    def questions(self, number: int, rng: np.random.Generator) -> list[Question]:
        """Newton's step for a class's score; or at times the class itself, as a fresh look."""
        best, asked = self._best, []
        scores = self._scores(best.terms, best.coefficients)
        chances = probabilities(scores.T).T
        for k in sorted(rng.permutation(self._asked)[:MOST_ASKED].tolist()):
            weights = np.maximum(chances[k] * (1 - chances[k]), 1e-3)
            y = scores[k] + np.clip(
                (self._y[k] - chances[k]) / weights, -FARTHEST_STEP, FARTHEST_STEP
            )
            if number % 3 == 2:
                y, weights = 2.0 * self._y[k] - 1, np.ones(len(y))
            weights *= self._weights
            known = Known(defined=self._data.known.defined)
            table = Data(
                self._X,
                y,
                weights / weights.max(),
                LOSSES["squared"],
                self._data.settings,
                known=known,
            )
            asked.append(Question(f"class {k}", table, lambda answer, k=k: self._hear(k, answer)))  # type: ignore[misc]
        return asked

    def _hear(self, k: int, answer: Answer) -> None:
        whole, best = answer.expression, self._best
        found = [(k, _bare(term)) for term in (whole.args if whole.op == "add" else [whole])]
        new = [t for t in dict.fromkeys(found) if t not in best.terms and self._column(t[1])[2] > 0]
        if new:
            self._prune([*best.terms, *new])

    def _prune(self, terms: list[Term]) -> None:
        """Drops the term that earns least, again and again, and keeps the best of each size."""
        coefficients, least = np.zeros(len(terms) + self._count), math.inf
        is_first = not self._kept
        while True:
            scores = self._fitted(terms, coefficients)
            self._keep(scores)
            least = min(least, scores.merit)
            if not terms or (scores.merit > least and not is_first):
                return
            gains = scores.coefficients**2 / scores.variances / 2
            weakest = int(np.argmin(gains[: len(terms)] - [self._column(t)[3] for _, t in terms]))
            terms = terms[:weakest] + terms[weakest + 1 :]
            coefficients = np.delete(scores.coefficients, weakest)

    def _keep(self, scores: Scores) -> None:
        size = node_count(self._written(scores))
        rival = self._kept.get(size)
        fits = size <= self._space.max_size * len(self._asked) or not scores.terms
        if fits and (not rival or scores.merit < rival.merit - 1e-6):
            self._kept[size] = scores

    def _fitted(self, terms: list[Term], coefficients: Floats) -> Scores:
        owners = np.array([*(k for k, _ in terms), *range(self._count)])
        table = np.vstack(
            [*(self._column(t)[0] for _, t in terms), np.ones((self._count, len(self._X)))]
        )
        ridge = np.r_[
            [TERM_RIDGE if term.args else RIDGE for _, term in terms], [1e-3] * self._count
        ]

        def loss_at(values: Floats) -> tuple[float, Floats]:
            chances = probabilities(self._scores(terms, values).T).T
            own = np.maximum((chances * self._y).sum(axis=0), 1e-300)
            return float(ridge @ values**2 / 2 - self._weights @ np.log(own)), chances

        loss, chances = loss_at(coefficients)
        for _ in range(NEWTON_STEPS):
            weighted = table * chances[owners]
            hessian = (weighted * self._weights) @ table.T * (owners == owners[:, None])
            hessian += np.diag(ridge) - (weighted * self._weights) @ weighted.T
            slope = (table * (self._y - chances)[owners]) @ self._weights - ridge * coefficients
            move = np.linalg.solve(hessian, slope)
            if move @ slope < 1e-8:
                break
            while (trial := loss_at(coefficients + move))[0] > loss + 1e-9:
                move /= 2
            coefficients, (loss, chances) = coefficients + move, trial
        merit = loss + sum(self._column(term)[3] for _, term in terms)
        return Scores(terms, coefficients, np.linalg.inv(hessian).diagonal(), loss, merit)

    def _scores(self, terms: list[Term], coefficients: Floats) -> Floats:
        scores = np.repeat(coefficients[len(terms) :, None], len(self._X), axis=1)
        for (k, term), coefficient in zip(terms, coefficients, strict=False):
            scores[k] += coefficient * self._column(term)[0]
        return scores

    def _column(self, term: Expression) -> tuple[Floats, float, float, float]:
        """A term's standardised values, mean, spread (0 if it is of no use) and nats."""
        if term not in self._columns:
            space, values = self._space, evaluate(term, self._X)
            mean, spread = float(values.mean()), float(values.std())
            is_sound = (
                spread > 1e-12 * abs(mean) and np.isfinite(evaluate(term, self._data.X)).all()
            )
            nats = COLUMN_NATS
            if term.args and is_sound:
                nats = TERM_NATS + space.tuning.prior.nats(
                    to_form(term, space.columns), len(space.varying), roughness=1
                )
            self._columns[term] = (values - mean) / spread, mean, spread if is_sound else 0.0, nats
        return self._columns[term]

    def _written(self, scores: Scores) -> Expression:
        sums: list[list[Expression]] = [[] for _ in range(self._count)]
        offsets = scores.coefficients[len(scores.terms) :].copy()
        for (k, term), coefficient in zip(scores.terms, scores.coefficients, strict=False):
            _, mean, spread, _ = self._column(term)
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
        return front_with(self._formula(best), [*map(self._formula, others)])

    def _formula(self, scores: Scores) -> Formula:
        data, expression = self._data, self._written(scores)
        table = np.column_stack([evaluate(score, data.X) for score in expression.args])
        classes = data.y.astype(int)
        own = probabilities(table)[np.arange(len(table)), classes]
        shares = np.bincount(classes, data.weights, self._count)
        loss, guessing = (
            -np.average(np.log(np.maximum(chances, 1e-300)), weights=data.weights)
            for chances in (own, (shares / shares.sum())[classes])
        )
        wrong = np.average(table.argmax(axis=1) != classes, weights=data.weights)
        return Formula(
            expression, expression, float(1 - loss / guessing) if guessing else 1.0, float(wrong)
        )

    def state(self) -> dict[str, Any]:
        return {
            "kept": _TERMS.dump_python([each.terms for each in self._kept.values()], mode="json")
        }

    def restore(self, state: dict[str, Any]) -> None:
        for terms in _TERMS.validate_python(state["kept"]):
            terms = [term for term in terms if self._column(term[1])[2] > 0]
            self._keep(self._fitted(terms, np.zeros(len(terms) + self._count)))


def _bare(term: Expression) -> Expression:
    """Without its coefficient."""
    if term.op != "mul" or term.args[0].op != "number":
        return term
    return call("mul", *term.args[1:]) if len(term.args) > 2 else term.args[1]
