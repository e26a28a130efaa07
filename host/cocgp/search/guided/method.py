"""A guided search's epochs. Each round asks its questions anew, and ends by hearing the answers."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cocgp.devices import Device, Epoch, Report
from cocgp.model import Formula
from cocgp.numerics.clock import Clock
from cocgp.search.auto import Auto, Tuning
from cocgp.search.auto.sample import Space
from cocgp.search.auto.score import Judge
from cocgp.search.data import Data
from cocgp.search.guided.classes import Classification
from cocgp.search.guided.inquiry import Answer, Inquiry, Question
from cocgp.search.guided.odds import odds
from cocgp.search.guided.regression import Regression
from cocgp.search.method import Method, draw_seed

FIRST_ROUND, LONGEST_ROUND = 12, 512  # epochs; the first questions are the roughest
PONDERING = 20  # generations that an epoch with no question counts as
MOST_ANSWERS = 8  # to one question in one round
TEMPLATE_OUTLIER_NATS = 20.0  # a known formula is fitted to every row but a plainly wrong one
RESERVE = 0.04  # of the time limit, to hear the last answers in


class Guided(Method):
    stops_midway = True
    offspring = 0

    def __init__(
        self, data: Data, device: Device, clock: Clock, tuning: Tuning, auto: Callable[[Data], Auto]
    ) -> None:
        """`auto` starts a plain search."""
        super().__init__(data, device, clock)
        # A named format can't pick a class, so those go on to the automatic one.
        self.format = self.format if self.settings.format and not data.known.classes else None
        if data.known.template and not data.known.template.parts:
            tuning = replace(tuning, outlier_nats=(TEMPLATE_OUTLIER_NATS,) * 2)
        space = Space(data, tuning, self.format)
        self.scales, self._auto = space.scales, auto
        kind = (
            (odds if data.known.template else Classification) if data.known.classes else Regression
        )
        self._inquiry: Inquiry = kind(data, Judge(space), clock, self.rng)
        self._asked: list[tuple[Question, Auto]] = []
        self._states: dict[str, Any] = {}  # of the last round's searches
        self._in_flight: deque[tuple[Question, Auto] | None] = deque()
        self._turn = 0
        # An exact formula may be a long way to write a law, until a search has had its say.
        known = data.known
        self._may_stop = bool(
            self.settings.tolerance or (known.template and not known.template.parts)
        )
        self._review()

    @property
    def lag(self) -> int:
        return max((auto.lag for _, auto in self._asked), default=0)

    def begin_round(self, number: int) -> None:
        super().begin_round(number)
        self.epochs_in_round = min(FIRST_ROUND << min(number, 16), LONGEST_ROUND)
        self._asked, self._turn = [], 0
        for question in self._inquiry.questions(number, self.rng):
            auto = self._auto(question.data)
            if question.key in self._states:
                auto.restore(self._states[question.key])
            if question.hint:
                auto.suggest(question.hint)
            auto.begin_round(number)
            self._asked.append((question, auto))
            self.offspring = auto.offspring
        for question, auto in self._asked:
            if auto.exhausted:
                self._hear(question, auto)

    def end_round(self) -> None:
        self._may_stop |= self._inquiry.solved
        for question, auto in self._asked:
            self._hear(question, auto)
        self._states = {question.key: auto.state() for question, auto in self._asked}
        self._asked = []

    def plan(self) -> Epoch:
        turns = [
            pair for pair in self._asked for _ in range(pair[0].turns) if not pair[1].exhausted
        ]
        self._turn += 1
        self._next = turns[self._turn % len(turns)] if turns else None
        return self._next[1].plan() if self._next else Epoch(draw_seed(self.rng), PONDERING)

    def start(self, epoch: Epoch) -> None:
        self._in_flight.append(self._next)
        if self._next:
            self._next[1].start(epoch)

    def finish(self) -> list[tuple[Report, int]]:
        if not (asked := self._in_flight.popleft()):
            self._inquiry.ponder(self.rng)
            self._review()
            # A question that was answered exactly may be put better in the next round.
            self.exhausted = self._inquiry.settled and (not self._asked or not self.data.spread)
            return []
        question, auto = asked
        reports = auto.finish()
        if auto.exhausted:
            self._hear(question, auto)
        self._review()
        return reports

    def formulas(self, final: bool) -> tuple[list[Formula], int]:
        if final and not self.solved:
            clock = self.clock
            answers = [(question, self._answers(auto)) for question, auto in self._asked]
            for rank in range(MOST_ANSWERS):
                for question, own in answers:
                    if rank < len(own) and (not rank or clock.seconds < clock.limit):
                        question.hear(own[rank])
            self._may_stop = True
            self._review()
        front, chosen = self._inquiry.formulas(final)
        if final and (allowed := self.settings.max_error):
            self.solved = (front[chosen].worst_error or 0) <= allowed
        return front, chosen

    def outliers(self, formula: Formula) -> tuple[int, ...]:
        return self._inquiry.outliers(formula)

    def state(self) -> dict[str, Any]:
        states = self._states | {question.key: auto.state() for question, auto in self._asked}
        return {"knowledge": self._knowledge, "searches": states, **self._inquiry.state()}

    def restore(self, state: dict[str, Any]) -> None:
        """A warm start that knows something else begins afresh."""
        if state.get("knowledge") == self._knowledge:
            self._states = dict(state["searches"])
            self._inquiry.restore(state)
            self._review()

    @property
    def _knowledge(self) -> str:
        settings, known = self.settings, self.data.known
        return repr((settings.template, settings.units, known.rate, known.groups, known.classes))

    def _hear(self, question: Question, auto: Auto) -> None:
        for answer in self._answers(auto):
            question.hear(answer)
        self._may_stop |= auto.exhausted and self._inquiry.solved
        self._review()

    def _answers(self, auto: Auto) -> list[Answer]:
        return [Answer(*found) for found in auto.findings(MOST_ANSWERS)]

    def _review(self) -> None:
        self.solved = self._may_stop and self._inquiry.solved
        self.best_error = math.exp(self._inquiry.cost / 2)
        self.clock.reserve = RESERVE * self.clock.limit if self.settings.seconds else 0.0
