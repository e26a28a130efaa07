import numpy as np

from cocgp.selection.predictors import Predictors, Trainers


def test_a_new_trainer_replaces_the_oldest_of_its_half():
    trainers = Trainers(8, 5)
    slots = [trainers.add(np.ones(5), random) for random in [False] * 5 + [True] * 5]
    assert slots == [0, 1, 2, 3, 0, 4, 5, 6, 7, 4]


def test_predictors_evolve_to_beat_random_subsets_by_equation_6():
    rng = np.random.default_rng(0)
    results, trainers = rng.exponential(size=(8, 200)), Trainers(8, 200)
    for slot, row in enumerate(results):
        trainers.put(slot, row)

    def error(rows):
        return np.abs(results.mean(1) - results[:, rows].mean(1)).mean()

    first = rng.integers(200, size=(32, 12))
    predictors = Predictors(first.copy(), 0.2)
    errors = [
        error(predictors.evolve(trainers, int(seed))) for seed in rng.integers(2**32, size=80)
    ]
    assert errors[0] == min(map(error, first))
    assert np.all(np.diff(errors) < 1e-6)
    assert errors[-1] < 0.3 * np.median([error(rows) for rows in first])
