"""The epoch loop that every preset runs in: budgets, lag, checkpoints and progress."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from cocgp import interruption
from cocgp.errors import DeviceError, InputError
from cocgp.model import Model
from cocgp.search.method import Method
from cocgp.search.result import Result, Step
from cocgp.specification import Specification

PROGRESS_SECONDS = 0.25
PROGRESS_SHARE = 0.05  # of the search's time, at most
MAX_TRACE = 1024
SAMPLE_ROWS = 256


@dataclass
class Counters:
    rounds: int = 0
    generations: int = 0
    node_evaluations: int = 0
    point_evaluations: int = 0
    nominal_point_evaluations: int = 0


class Loop:
    def __init__(self, method: Method, target: str = "y") -> None:
        self._method, self._clock, self._target = method, method.clock, target
        self._budget = method.settings.generations or math.inf
        self._counters = Counters()
        self._in_flight: deque[int] = deque()  # each epoch's generations
        self._checkpoint: dict[str, Any] = {}
        self._swayed_by_budget = False
        self._trace: list[Step] = []
        self._wait = 0.0  # for the last epoch; no more is started than there is time to wait for
        self._last_end = self._clock.seconds
        self._epochs, self._trace_period = 0, 1
        self._next_progress = PROGRESS_SECONDS

    def resume(self, checkpoint: dict[str, Any], warm: bool) -> None:
        try:
            counters = Counters(**{name: int(n) for name, n in checkpoint["counters"].items()})
            if min(asdict(counters).values()) < 0:
                raise ValueError("a negative count")
            self._counters = Counters(counters.rounds + 1) if warm else counters
            self._method.restore(checkpoint["state"])
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"the saved search is damaged, or is another's: {error}") from error

    def run(self, progress: Callable[[Result], object] | None) -> Result:
        stopped = None
        self._save()
        try:
            with interruption.deferred():
                self.search(progress)
        except KeyboardInterrupt:  # a second Ctrl-C, or `progress` asking to stop
            stopped = "interrupted"
        except DeviceError as error:
            stopped = str(error)
        with interruption.deferred():
            return self._result(final=True, stopped=stopped)

    def search(self, progress: Callable[[Result], object] | None = None) -> Counters:
        while not self._finished():
            self._round(progress)
        return self._counters

    def state(self) -> dict[str, Any]:
        return {"counters": asdict(self._counters), "state": self._method.state()}

    def _save(self) -> None:
        # A longer run would not have cut an epoch short, so it can't go on from after that.
        if not self._swayed_by_budget:
            self._checkpoint = self.state()

    def _finished(self) -> bool:
        spent = self._counters.generations >= self._budget
        return (
            self._method.solved
            or self._method.exhausted
            or spent
            or self._clock.expired(self._wait)
        )

    def _round(self, progress: Callable[[Result], object] | None) -> None:
        self._method.begin_round(self._counters.rounds)
        unstarted = self._method.epochs_in_round
        while unstarted or self._in_flight:
            while unstarted and len(self._in_flight) <= self._method.lag and self._start():
                unstarted -= 1
            self._finish()
            if self._finished():
                return
            if progress and (before := self._clock.seconds) >= self._next_progress:
                progress(self._result(final=False))
                now = self._last_end = self._clock.seconds
                # The first call pays for imports, so it says little about the next.
                cost = now - before if self._next_progress > PROGRESS_SECONDS else 0
                self._next_progress = now + max(PROGRESS_SECONDS, cost / PROGRESS_SHARE)
        self._method.end_round()
        self._counters.rounds += 1
        self._save()

    def _start(self) -> bool:
        left = self._budget - self._counters.generations - sum(self._in_flight)
        if left <= 0:
            self._swayed_by_budget = True
            return False
        if self._in_flight and self._clock.expired():
            return False
        epoch = self._method.plan()
        if left < epoch.generations:
            self._swayed_by_budget = True
            epoch = epoch._replace(generations=int(left))
        self._method.start(epoch)
        self._in_flight.append(epoch.generations)
        return True

    def _finish(self) -> None:
        method, counters = self._method, self._counters
        reports = method.finish()
        planned = self._in_flight.popleft()
        now = self._clock.seconds
        self._wait, self._last_end = 0.0 if method.stops_midway else now - self._last_end, now
        counters.generations += max((report.generations for report, _ in reports), default=planned)
        for report, rows in reports:
            counters.node_evaluations += report.node_evaluations
            counters.point_evaluations += report.evaluations * rows
            counters.nominal_point_evaluations += report.generations * method.offspring * rows
        if self._epochs % self._trace_period == 0 or method.solved:
            self._trace.append(self._step())
        self._epochs += 1
        if len(self._trace) > MAX_TRACE and not method.solved:
            self._trace, self._trace_period = self._trace[::2], self._trace_period * 2

    def _step(self) -> Step:
        errors = float(self._method.best_error), float(self._method.predicted_error)
        return Step(self._last_end, self._counters.generations, *errors)

    def _result(self, final: bool, stopped: str | None = None) -> Result:
        method, counters = self._method, self._counters
        front, chosen = method.formulas(final)
        X, known = method.data.X, method.data.known
        outliers = method.outliers(front[chosen]) if final else ()
        front[chosen] = method.data.with_bars(front[chosen], outliers)
        extremes = method.data.extreme_rows(SAMPLE_ROWS // 2)
        spaced = np.linspace(0, len(X) - 1, SAMPLE_ROWS - len(extremes)).astype(int)
        sample = X if len(X) <= SAMPLE_ROWS else X[np.union1d(extremes, spaced)]
        settings = method.settings
        max_error = settings.max_error or (settings.tolerance if settings.hit_share == 1 else None)
        model = Model(
            method.data.features,
            self._target,
            tuple(front),
            chosen,
            tuple(method.scales[:-1]),
            method.scales[-1],
            method.format,
            tuple(map(tuple, sample.tolist())),
            Specification.measure(X, method.data.y, front[chosen].expression, max_error),
            known.groups,
            known.classes,
            known.rate,
        )
        if final and settings.cost == "area":
            from cocgp.circuits.cost import ranked_by_area

            model = ranked_by_area(model)
            measured = Specification.measure(X, method.data.y, model.formula.expression, max_error)
            model = replace(model, specification=measured)
        return Result(
            model=model,
            # A device's rounding can hide from it that the printed formula is close enough.
            solved=method.solved or (final and method.data.accepts(model.formula.expression)),
            seed=method.settings.seed,
            generations=counters.generations,
            search_seconds=self._clock.seconds,
            node_evaluations=counters.node_evaluations,
            point_evaluations=counters.point_evaluations,
            nominal_point_evaluations=counters.nominal_point_evaluations,
            cycles=method.device.cycles,
            trace=tuple(self._trace or [self._step()]),  # a first guess may have solved it
            predictor_rows=tuple(method.predictor_rows.tolist()),
            checkpoint=self._checkpoint,
            stopped=stopped,
            outliers=outliers,
            warm_state=self.state() if final else None,
        )
