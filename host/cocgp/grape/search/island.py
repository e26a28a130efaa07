"""One island of `auto`: a short search with its own functions, examples and limits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cocgp.grape.genotype.edits import line_genotype
from cocgp.grape.genotype.lines import COUNT, Lines
from cocgp.grape.genotype.vocabulary import draw_vocabulary
from cocgp.grape.interpreter.fitness import Cases, row_errors
from cocgp.grape.interpreter.nodes import WORDS, Graph
from cocgp.grape.search.evolution import Evolution
from cocgp.grape.search.shared import MAX_STEPS, Rows, Shared
from cocgp.selection.chance import seeded
from cocgp.selection.niches import best_of_size
from cocgp.selection.predictors import Predictors, Trainers

POPULATION = 96
FAMILY = 16
EPOCH = 8000  # evaluations between predictors
STEPS_PER_EVALUATION = 300  # these steps take about as long as breeding a child
HELD_SHARE = 0.25
MAX_WORKING = 96
PREDICTORS, PREDICTOR_GENERATIONS, PREDICTOR_MUTATION = 16, 5, 0.2  # for each renewal

# Each island draws one of each.
MAX_LINES = (5, 6, 7, 8, 10, 13)
PREDICTOR_ROWS = (6, 10, 16, 24)
LARGEST_COUNT = (16, 64, 256, 4096)  # how far a loop may count towards an integer input
STRICTNESS = (0.0, 0.3, 0.7)


class Outcome(NamedTuple):
    lines: Lines
    graph: Graph
    error: float  # on examples from across the whole problem
    checked: int  # unseen examples passed by a program that passes all; otherwise 0
    evaluations: int
    work: int  # evaluations, with the steps taken counted in too

    @property
    def size(self) -> int:
        return int(self.lines[COUNT])


class Island:
    """With a `rival`, it looks only for shorter programs, and may start from the rival's kin."""

    def __init__(self, shared: Shared, key: Sequence[int], rival: Lines | None = None) -> None:
        self.shared = shared
        self.rng = rng = np.random.default_rng([shared.settings.seed, *key])
        self.held = shared.set_aside.copy()
        if not self.held.any():
            count = max(int(len(self.held) * HELD_SHARE), 1)
            self.held[rng.choice(len(self.held), count, replace=False)] = True

        self.largest_count, self.nested = int(rng.choice(LARGEST_COUNT)), rng.random() < 0.5
        self.working = self._working_rows()
        self.pinned: list[int] = []  # examples that caught out a supposed solution
        size = len(self.working) if shared.settings.subset == "all" else rng.choice(PREDICTOR_ROWS)
        self.predictor = rng.permutation(len(self.working))[:size]
        self.working_cases = shared.limited(self.working, self.largest_count, self.nested)

        max_lines, ancestor = int(rng.choice(MAX_LINES)), np.zeros(WORDS, np.int64)
        if rival is not None:
            max_lines = int(rival[COUNT]) - 1
            ancestor = rival if key[-1] % 3 == 1 else ancestor
        vocabulary = draw_vocabulary(shared.roles, max_lines, ancestor, rng)
        self.strictness = float(rng.choice(STRICTNESS))
        self.evolution = Evolution(
            line_genotype(vocabulary),
            shared.settings.selection,
            self._cases(),
            seeded(int(rng.integers(2**63))),
            POPULATION,
            FAMILY,
            self.strictness,
        )

    def _working_rows(self) -> Rows:
        """Training examples for predictors to pick from, often just the smaller ones."""
        rows = np.flatnonzero(~self.held)
        countable = rows[self.shared.counts[rows] <= self.largest_count]
        rows = countable if len(countable) >= 8 else rows
        if self.rng.random() < 0.6:
            rows = rows[: max(len(rows) // 2, 16)]
        return np.sort(self.rng.permutation(rows)[:MAX_WORKING])

    def _cases(self) -> Cases:
        rows = np.union1d(self.working[self.predictor], self.pinned).astype(np.int64)
        largest = np.where(np.isin(rows, self.working), self.largest_count, MAX_STEPS)
        return self.shared.limited(rows, largest, self.nested)

    def run(self, work: int, evaluations: int) -> Outcome:
        """Searches until it has a solution, or either budget is spent."""
        evolution, checked, next_predictor = self.evolution, 0, EPOCH
        while True:
            best = evolution.best
            if evolution.pool.errors[best] < 0:
                wrong = self._counterexample(evolution.members.graphs[best])
                if wrong is None:
                    checked = int(self.held.sum())
                    break
                self.held[wrong] = False
                if wrong in self.pinned or not self.held.any():
                    break
                self.pinned.append(wrong)
                evolution.judge_on(self._cases())
            elif evolution.evaluations >= next_predictor:
                next_predictor += EPOCH
                self._renew_predictor()
            elif (
                self.work < work
                and evolution.evaluations < evaluations
                and not self.shared.expired()
            ):
                evolution.advance(min(next_predictor, evaluations) - evolution.evaluations)
            else:
                break

        lines, graph = evolution.members.genomes[best], evolution.members.graphs[best]
        error = 0.0 if checked else float(row_errors(graph, self.shared.sample).mean())
        return Outcome(lines.copy(), graph.copy(), error, checked, evolution.evaluations, self.work)

    @property
    def work(self) -> int:
        return self.evolution.evaluations + self.evolution.steps // STEPS_PER_EVALUATION

    def _counterexample(self, graph: Graph) -> int | None:
        """An example that the program fails. Held ones are touched only once it passes the rest."""
        return self.shared.first_wrong(graph, np.argsort(self.held, kind="stable"))

    def _renew_predictor(self) -> None:
        if len(self.predictor) == len(self.working):
            return
        if self.shared.settings.subset == "random":
            self.predictor = self.rng.permutation(len(self.working))[: len(self.predictor)]
        else:
            pool, graphs = self.evolution.pool, self.evolution.members.graphs
            living = slice(POPULATION)
            best = graphs[living][best_of_size(pool.sizes[living], pool.errors[living])]
            trainers = Trainers(len(best), len(self.working))
            for slot, graph in enumerate(best):
                trainers.put(slot, row_errors(graph, self.working_cases, self.strictness))
            predictors = Predictors(np.tile(self.predictor, (PREDICTORS, 1)), PREDICTOR_MUTATION)
            for seed in self.rng.integers(2**32, size=PREDICTOR_GENERATIONS).tolist():
                self.predictor = predictors.evolve(trainers, seed)
        self.evolution.judge_on(self._cases())
