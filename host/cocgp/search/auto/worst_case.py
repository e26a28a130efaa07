"""`auto` under the `max` loss: it judges a formula by its worst row, in the whole table."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.devices import Device, Epoch
from cocgp.fitting.minimax import fit_worst
from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression, call
from cocgp.model import Formula
from cocgp.numerics.clock import Clock
from cocgp.parallel import Pool
from cocgp.search.auto.finish import front_with
from cocgp.search.auto.front import Entry
from cocgp.search.auto.hard_rows import HardRows, patches
from cocgp.search.auto.method import Auto
from cocgp.search.auto.mistyped import mended
from cocgp.search.auto.sample import Space
from cocgp.search.auto.subsets import Subsets
from cocgp.search.auto.tuning import Tuning
from cocgp.search.data import Data

FIRST_TRAINER = 16  # steps; a trial on all rows costs about as much as these
TRAINER_SPACING = 1.3  # times the steps so far, so that trials take an ever smaller share
PATCHED_LENGTH = 10  # subsets; a shorter table hides no region, and a patch only bloats a circuit
BREVITY_SHARE = 0.25  # of the room that the closest formula leaves may go to a shorter one
NEAR_MISS = 1.1  # if none meets the specification, the shortest within this of the closest wins


class WorstCase(Auto):
    """A long table is seen through a subset of its rows, which changes between tasks."""

    _predictor: HardRows | None = None
    _next_trainer: float = FIRST_TRAINER
    _fooling: Expression | None = None  # a formula that did worse on all rows than on the subset
    _found_at = 0  # the steps when the solution last got shorter

    def __init__(
        self, data: Data, device: Device, clock: Clock, pool: Pool, islands: int, tuning: Tuning
    ) -> None:
        """The search sees mistyped rows mended, but its formulas are scored on them as they are."""
        allowed, self._mended = data.settings.max_error, data
        if allowed and data.settings.loss != "max" and len(data.y) <= tuning.sample_rows:
            self._mended = replace(data, y=mended(data.X, data.y, allowed))
        self._mistyped = np.flatnonzero(self._mended.y != data.y)
        super().__init__(self._mended, device, clock, pool, islands, tuning)
        self.data = data

    def _new_space(self) -> Space:
        data, count = self.data, self._tuning.sample_rows
        if self.settings.subset == "all":
            return Space(data, replace(self._tuning, sample_rows=len(data.y)), self.format)
        if len(data.y) <= count:
            return super()._new_space()
        self._predictor = self._predictor or HardRows(data, count, self.rng)
        rows = self._predictor.rows
        space = Space(data.take(rows), self._tuning, self.format)
        space.rows = rows[space.rows]
        return space

    @property
    def lag(self) -> int:
        """Tasks must end before their rows change."""
        return 0 if self._trainer_is_due else super().lag

    @property
    def _trainer_is_due(self) -> bool:
        due = self._fooling is not None or self._steps >= self._next_trainer
        return due and len(self.data.y) > self._tuning.sample_rows

    def start(self, epoch: Epoch) -> None:
        if self._trainer_is_due and not self._in_flight:
            self._train()
        super().start(epoch)

    def _train(self) -> None:
        best = self._space.printed(self._space.form(self._archive.main.best().tape))
        trainer, self._fooling = self._fooling or best, None
        self._next_trainer = max(self._steps * TRAINER_SPACING, self._steps + FIRST_TRAINER)
        if (predictor := self._predictor) and self.settings.subset == "random":
            self._see(predictor, predictor.random(self.rng))
        elif predictor and predictor.is_fooled(errors := self._errors(trainer)):
            self._see(predictor, predictor.bred(errors, self.rng))
        if len(self.data.y) < PATCHED_LENGTH * self._tuning.sample_rows:
            return
        X = self.data.X[rows := self._space.rows]
        for patch in patches(X, np.nan_to_num(self.data.y[rows] - evaluate(trainer, X))):
            self.suggest(call("add", trainer, patch))

    def _see(self, predictor: HardRows, rows: Indices) -> None:
        predictor.rows, solution = rows, self._solution
        self._look_at(self._new_space())
        self._archive.rescore(self._judge)
        self._subsets = Subsets(self.settings, self._islands.pool, self._islands.most_rows)
        self._solution = solution and self._judge.entry(self._space.form(solution.tape))

    def _errors(self, expression: Expression) -> Floats:
        errors = np.abs(self.data.y - evaluate(expression, self.data.X))
        return np.nan_to_num(errors, nan=1e100, posinf=1e100, copy=False)

    def _check_goal(self) -> None:
        """A long formula that meets a specification must last, as a short law may be near. One
        that a shorter one outranks has only followed the noise, and does not count."""
        main = self._archive.main
        entries = main.niches.values() if self.settings.tolerance else main.undominated
        for entry in sorted(entries, key=lambda entry: entry.size):
            if self._fooling is not None or (self._solution and entry.size >= self._solution.size):
                break
            if self._may_be_enough(entry) and (formula := self._finisher.formula(entry)):
                if self._mended.accepts(formula.expression):
                    self._solution, self._found_at = entry, self._steps
                else:
                    self._suspect(formula)
        if self._solution:
            patience = 0 if self.settings.tolerance else self._patience(self._solution)
            self.solved = self._steps - self._found_at >= patience

    def _is_exact(self, entry: Entry) -> bool:
        if self._fooling is not None or not (formula := self._finisher.formula(entry)):
            return False
        if not (exact := super()._is_exact(entry)):
            self._suspect(formula)
        return exact

    def _suspect(self, formula: Formula) -> None:
        if self._predictor and self._predictor.is_fooled(self._errors(formula.expression)):
            self._fooling = formula.expression

    def formulas(self, final: bool) -> tuple[list[Formula], int]:
        front, chosen = super().formulas(final)
        if len(self._mistyped):
            scored = [self.data.formula(each.expression, each.searched) or each for each in front]
            wanted = replace(scored.pop(chosen), uncertainty=front[chosen].uncertainty)
            front, chosen = front_with(wanted, scored)
        if final and self.settings.max_error:
            self.solved = front[chosen].error <= self.settings.max_error
        return front, chosen

    def outliers(self, formula: Formula) -> tuple[int, ...]:
        return tuple(self.data.rows_given(self._mistyped).tolist())

    def _chosen(self, final: bool) -> Entry:
        """The shortest formula that leaves an export nearly as much room as any."""
        usual, allowed = super()._chosen(final), self.settings.max_error
        if not (final and allowed) or self.settings.tolerance or (self._solution and usual.exact):
            return usual
        errors, least, enough = {}, math.inf, math.inf
        for place, entry in reversed(list(enumerate(self._archive.main.undominated))):
            if (formula := self._plain_if_within(entry, enough)) is not None:
                errors[place], least = formula.error, min(least, formula.error)
                room = allowed - least
                enough = least + BREVITY_SHARE * room if room > 0 else NEAR_MISS * least
        fit = [place for place, error in errors.items() if error <= enough]
        if not fit or (self._solution and least > self.settings.goal[0]):  # type: ignore[operator]
            return usual
        shortest = self._archive.main.undominated[min(fit)]
        return shortest if least <= allowed else self._outranked_within(allowed) or shortest

    def _outranked_within(self, allowed: float) -> Entry | None:
        """The shortest formula of all that meets the specification, however it ranks."""
        for _, entry in sorted(self._archive.main.niches.items()):
            if (formula := self._plain_if_within(entry, allowed)) and formula.error <= allowed:
                return entry
        return None

    def _plain_if_within(self, entry: Entry, error: float) -> Formula | None:
        """Scored on all rows, unless the subset already shows a larger error."""
        space = self._space
        tape = fit_worst(entry.tape, space.sample, error)
        if np.abs(self._judge.predictions(tape)[: space.size] - space.y).max() > error:
            return None
        return self._finisher.plain(entry)

    def state(self) -> dict[str, Any]:
        rows = self._predictor.rows.tolist() if self._predictor else []
        return super().state() | {"rows": rows, "next_trainer": self._next_trainer}

    def restore(self, state: dict[str, Any]) -> None:
        rows, predictor = np.array(state.get("rows", []), np.int64), self._predictor
        # A warm start may have another table.
        if (
            predictor
            and len(rows) > len(predictor.rows) / 2
            and 0 <= rows.min() <= rows.max() < len(self.data.y)
        ):
            self._see(predictor, np.r_[np.setdiff1d(predictor.extremes, rows), rows])
        self._next_trainer = float(state.get("next_trainer", FIRST_TRAINER))
        self._solution, self._found_at = None, 0
        super().restore(state)
