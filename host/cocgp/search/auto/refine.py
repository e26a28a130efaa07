"""The refine stage: fits a proposal's constants, sheds what it doesn't need, and offers it."""

from contextlib import suppress

import numpy as np

from cocgp.fitting import views
from cocgp.fitting.least_squares import fit
from cocgp.fitting.sample import Sample
from cocgp.fitting.snapping import tighten
from cocgp.fitting.tape import FREE, STATE, Tape, to_tape
from cocgp.search.auto import edits
from cocgp.search.auto.front import Entry, Front
from cocgp.search.auto.graft import Proposal
from cocgp.search.auto.sample import UNUSABLE
from cocgp.search.auto.score import Judge

LEAST_ROWS = 128
CHEAP = 16  # a graft on a base below this size is fitted however little it promises
LEAP = 0.3  # a gain after which the noise, and every resting constant, deserve another look
FEW_CONSTANTS = 8
HIGHEST_PRICE = 0.5


class Refiner:
    def __init__(self, judge: Judge, fronts: list[Front], rng: np.random.Generator) -> None:
        """Results go to each of `fronts`. The first is the one being built on."""
        self._judge, self._space, self._tuning = judge, judge.space, judge.space.tuning
        self._fronts, self._rng = fronts, rng
        self.kept: list[Entry] = []

    def develop(self, proposal: Proposal, base: Entry) -> Entry | None:
        """Gives what became of the proposal, if a front took it."""
        with suppress(*UNUSABLE):
            if proposal.view is None:
                return self._polish(proposal.tape, base, proposal.gain)
            if gain := self._trial(proposal, base):
                return self._polish(self._space.normalised(proposal.tape), base, gain)
        return None

    def refitted(self, tape: Tape, base: Entry) -> Entry | None:
        """An edit of `base` with its constants fitted again, whether or not a front takes it."""
        with suppress(*UNUSABLE):
            tape, view = self._space.normalised(tape), self._judge.view(base)
            fit(tape, view, self._rows_for(tape, 3 * self._judge.slope(base)), 8, base.cost + 0.5)
            return self._offer(self._judge.entry(self._space.form(tape)))
        return None

    def _trial(self, proposal: Proposal, base: Entry) -> float:
        """What a few steps of fitting gain, or zero if that is too little."""
        (tape, view, gain), least = proposal, self._space.node_price
        # Fitting may double a linear gain.
        hopeful = base.cost - 2 * gain < self._fronts[0].cost_at(base.size + 3)
        if gain < least or not (hopeful or base.size < CHEAP):
            return 0.0
        rows = self._rows_for(tape, gain)
        before = fit(base.tape, view, rows, 0, 0.0)[0]
        goal = before - max(2 * least, self._tuning.trial_share * self._judge.slope(base))
        cost, _ = fit(tape, view, rows, self._tuning.trial_steps, goal)
        return before - cost if cost < goal else 0.0

    def _polish(self, tape: Tape, base: Entry, gain: float) -> Entry | None:
        judge, space, rng, tuning = self._judge, self._space, self._rng, self._tuning
        view = judge.view(judge.verdict(judge.predictions(tape)) if gain > LEAP else base)
        rows, free = self._rows_for(tape, gain), np.count_nonzero(tape[:, STATE] == FREE)
        leaps = gain > LEAP and free < FEW_CONSTANTS
        if rng.random() < (space.chances.loosen_leap if leaps else space.chances.loosen):
            tape = self._loosened(tape)
        fitted = fit(tape, view, rows, tuning.full_steps, base.cost)
        if not fitted[0] < np.inf:
            return None
        price = max(
            space.price(rng, min(gain / 5, HIGHEST_PRICE)), space.node_price * space.size / rows / 2
        )
        if tuning.snapping:
            tape = tighten(tape, view, rows, fitted, price)[0]
        return self._settle(tape, view, rows, base)

    def _loosened(self, tape: Tape) -> Tape:
        vocabulary = self._space.vocabulary
        unsign = vocabulary.real_powers and vocabulary.has_abs
        unsign = unsign and self._rng.random() < self._space.chances.unsign
        tape = edits.loosened(tape, unsign)
        views.use_signs(tape, self._space.sample, vocabulary.real_powers)
        return tape

    def _rows_for(self, tape: Tape, gain: float) -> int:
        """Enough rows that the constants' noise is small beside the gain that is hoped for."""
        constants = np.count_nonzero(tape[:, STATE] == FREE) + 4
        rows = int(self._tuning.rows_per_constant * constants / min(max(gain, 1e-3), 1))
        return (
            self._space.size
            if 1.6 * max(rows, LEAST_ROWS) > self._space.size
            else max(rows, LEAST_ROWS)
        )

    def _settle(self, tape: Tape, view: Sample, rows: int, base: Entry) -> Entry | None:
        """Offers a tape that was fitted on `rows`, refitted on all if that could count."""
        space, size = self._space, views.outline(tape)[1][-1]
        cost, _ = fit(tape, view, space.size, 0, np.inf)
        # The view's cost lacks the prices of unequal noise and of outliers, so it errs low.
        hope = 3 * (np.count_nonzero(tape[:, STATE] == FREE) + 2) * (1 / rows - 1 / space.size)
        if not base.exact and cost - hope > self._fronts[0].cost_at(0.75 * size) + space.node_price:
            return None
        form = space.form(tape)
        if rows < space.size:
            fit(tape := to_tape(form), view, space.size, 2, np.inf)
            form = space.form(tape)
        return self._offer(self._judge.entry(form, self._wanted))

    def _wanted(self, size: int, cost: float, least_merit: float) -> bool:
        def wants(front: Front) -> bool:
            rival = front.niches.get(size)
            is_repeat = (
                rival and not rival.exact and abs(rival.cost - cost) < 0.02 / self._space.size
            )
            return not is_repeat and front.would_take(size, least_merit)

        return any(map(wants, self._fronts))

    def _offer(self, entry: Entry | None) -> Entry | None:
        if entry and not entry.is_constant and any([front.offer(entry) for front in self._fronts]):  # noqa: C419
            self.kept.append(entry)
        return entry
