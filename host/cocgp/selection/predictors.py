"""Fitness predictors: small subsets of rows, evolved to score a set of trainers as all rows do."""

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.cgp.evolve import xorshift
from cocgp.numerics.jit import leaf
from cocgp.numerics.simd import inlined

PAPER_ROWS = 12  # in each predictor


class Trainers:
    """The per-row results of recent programs from the search, and of random ones.

    A trainer's exact fitness is the mean of its results, so predictors are scored without
    evaluating anything. A new trainer replaces the oldest in its half.
    """

    def __init__(self, count: int, rows: int) -> None:
        self.deviations = np.zeros((rows, count), np.float32)  # from each trainer's mean
        self._halves = range(count // 2), range(count // 2, count)
        self.added = [0, 0]

    def add(self, results: Floats, random: bool) -> int:
        """Gives the slot that the trainer took."""
        half = self._halves[random]
        slot = half[self.added[random] % len(half)]
        self.added[random] += 1
        self.put(slot, results)
        return slot

    def put(self, slot: int, results: Floats) -> None:
        self.deviations[:, slot] = results - results.sum() / len(results)


class Predictors:
    """The paper's GA: 2-tournaments, one-point crossover, mutation and a random newcomer."""

    def __init__(self, population: Indices, mutation: float) -> None:
        self.population, self._mutation = population, mutation
        self._spare = np.empty_like(population)
        self._errors = np.empty(len(population))

    def evolve(self, trainers: Trainers, seed: int) -> Indices:
        """Scores this generation and breeds the next. Gives the best predictor, which is kept."""
        sums = np.empty(trainers.deviations.shape[1], np.float32)
        _score(self.population, trainers.deviations, sums, self._errors)
        rows, threshold = len(trainers.deviations), int(self._mutation * 2**32)
        _breed(self.population, self._errors, self._spare, rows, threshold, seed | 1)
        self.population, self._spare = self._spare, self.population
        return self.population[0].copy()


@leaf
def _score(population: Indices, deviations: Floats, sums: Floats, errors: Floats) -> None:
    """The paper's Equation 6, up to a constant factor."""
    for member in range(len(population)):
        for trainer in range(len(sums)):
            sums[trainer] = 0
        for gene in range(population.shape[1]):
            row = np.uint64(population[member, gene])
            for trainer in range(len(sums)):
                sums[trainer] += deviations[row, trainer]
        errors[member] = 0
        for trainer in range(len(sums)):
            errors[member] += abs(sums[trainer])


@inlined
def _below(state: int, bound: int) -> tuple[int, int]:
    state = xorshift(state)
    return state, state * bound >> 32


@inlined
def _tournament(state: int, errors: Floats) -> tuple[int, int]:
    state, a = _below(state, len(errors))
    state, b = _below(state, len(errors))
    return state, a if errors[a] <= errors[b] else b


@leaf
def _breed(old: Indices, errors: Floats, new: Indices, rows: int, rate: int, state: int) -> None:
    count, genes = old.shape
    best = worst = 0
    for member in range(count):
        best = member if errors[member] < errors[best] else best
        worst = member if errors[member] >= errors[worst] else worst
    for gene in range(genes):
        new[0, gene] = old[best, gene]
        state, old[worst, gene] = _below(state, rows)
    errors[worst] = errors[best]  # not yet scored, so let the newcomer into the tournaments
    for child in range(1, count):
        state, mother = _tournament(state, errors)
        state, father = _tournament(state, errors)
        state, cut = _below(state, genes)
        for gene in range(genes):
            state, row = _below(state, rows)
            state = xorshift(state)
            new[child, gene] = row if state < rate else old[mother if gene <= cut else father, gene]
