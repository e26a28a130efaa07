"""Coevolved predictors of several lengths, over one set of trainers.

A trainer here is a program's match to its task's residuals, row by row. A program that fooled its
subset becomes a trainer, so later subsets evolve not to be fooled that way.
"""

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.search.method import draw_seed
from cocgp.selection.predictors import PAPER_ROWS, Predictors, Trainers
from cocgp.settings import Settings

LEAST_ROWS, MOST_ROWS = 64, 1024
EVIDENCE = 20  # rows × gain at which a real gain stands clear of the best of many chance ones


class Subsets:
    def __init__(self, settings: Settings, pool: int, most: int) -> None:
        """Subsets are of the first `pool` rows, and by default hold at most `most`."""
        self._settings, self._pool, self._most = settings, pool, most
        self.trainers = Trainers(settings.trainers, pool)
        self._predictors: dict[int, Predictors] = {}
        self.kind = settings.subset or "coevolved"

    def next(self, gain: float, rng: np.random.Generator) -> Indices:
        """A subset long enough to show a gain of that size."""
        settings, size = self._settings, LEAST_ROWS
        while size * gain < EVIDENCE and size < MOST_ROWS:
            size *= 2
        size = settings.predictor_rows or min(size, self._most)
        if self.kind == "all" or (size >= 0.7 * self._pool and self._pool <= self._most):
            return np.arange(min(self._pool, self._most))
        if self.kind == "random":
            return rng.integers(self._pool, size=size)
        if size not in self._predictors:
            population = rng.integers(self._pool, size=(settings.predictors, size))
            # As many genes mutate as in the paper's short predictors.
            mutation = settings.predictor_mutation * min(PAPER_ROWS / size, 1)
            self._predictors[size] = Predictors(population, mutation)
        return self._predictors[size].evolve(self.trainers, draw_seed(rng))

    def train(self, results: Floats, random: bool) -> None:
        self.trainers.add(results[: self._pool], random)
