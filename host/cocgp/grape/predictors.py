"""Fitness predictors: small sets of examples that stand in for all of them."""

import numpy as np
from numpy.typing import NDArray

from cocgp.arrays import Floats

POPULATION = 16
GENERATIONS = 4
MUTATION = 0.2


def coevolve(
    predictor: NDArray[np.int64], errors: Floats, rng: np.random.Generator
) -> NDArray[np.int64]:
    """Evolves a predictor so that its mean error for each trainer is near the true mean.

    `errors` has a row for each trainer and a column for each example.
    """
    truth = errors.mean(axis=1, keepdims=True)
    shape = POPULATION, len(predictor)
    for _ in range(GENERATIONS):
        others = rng.integers(errors.shape[1], size=shape)
        brood = np.vstack([np.where(rng.random(shape) < MUTATION, others, predictor), predictor])
        predictor = brood[np.abs(errors[:, brood].mean(axis=2) - truth).mean(axis=0).argmin()]
    return predictor
