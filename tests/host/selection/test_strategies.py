import math
from collections import Counter

import numpy as np
import pytest

from cocgp.selection.chance import seeded
from cocgp.selection.eacp import niche_fitness
from cocgp.selection.niches import best_of_size
from cocgp.selection.pool import STAYS, Pool
from cocgp.selection.strategies import STRATEGIES


def random_pool(seed, population, children, sizes=5, errors=6):
    """Few distinct values, so that ties abound."""
    rng, pool = np.random.default_rng(seed), Pool.empty(population, children, seeded(seed))
    pool.sizes[:] = rng.integers(1, sizes + 1, len(pool.sizes))
    pool.errors[:] = rng.choice(rng.random(errors), len(pool.sizes))
    return pool


def next_population(name, pool):
    pool.heirs[:] = STAYS
    STRATEGIES[name].mate(pool)
    STRATEGIES[name].survive(pool)
    return [place if heir == STAYS else heir for place, heir in enumerate(pool.heirs.tolist())]


def family_of(pool):
    return [*pool.parents[:2].tolist(), *range(len(pool.heirs), len(pool.sizes))]


def test_the_cases_of_figure_3():
    #                 A        B     C
    sizes = np.array([4, 4, 4, 6, 6, 9, 9])
    errors = 1 - np.array([0.3, 0.5, 0.7, 0.6, 0.2, 0.8, 0.8])
    a, b, c = (niche_fitness(sizes[at], errors[at], sizes, errors) for at in (0, 3, 5))
    assert (round(a, 2), b, c) == (0.33, 1.0, 0.5)


def test_one_member_is_the_best_of_each_size():
    marks = best_of_size([1, 1, 2, 2, 2, 3], [2, 1, 5, 5, 6, math.nan])
    assert marks.tolist() == [False, True, True, False, False, False]


@pytest.mark.parametrize("sizes", [5, 70])
def test_eacp_follows_equations_1_and_2(sizes):
    for seed in range(100):
        pool = random_pool(seed, 40, 10, sizes)
        survivors = next_population("eacp", pool)
        rivals = (pool.sizes == pool.sizes[:, None]) & (pool.errors <= pool.errors[:, None])
        n = rivals.sum(axis=1) - 1
        best = sorted(family_of(pool), key=lambda at: (n[at], pool.errors[at], -at))[:2]
        others = set(range(40)) - set(pool.parents.tolist())
        assert sorted(survivors) == sorted([*others, *best])


def test_mgg_keeps_the_elite_and_spins_a_fair_wheel():
    pool = Pool.empty(2, 2, seeded(0))
    pool.errors[:] = 0.9, 0.7, 0.1, 0.4
    counts = Counter(each for _ in range(4000) for each in next_population("mgg", pool))
    assert counts[2] == 4000
    assert [counts[at] / 4000 for at in (0, 1, 3)] == pytest.approx([0.1, 0.3, 0.6], abs=0.03)


def test_sga_keeps_one_elite_and_holds_tournaments_of_two():
    pool = Pool.empty(2000, 2000, seeded(0))
    pool.errors[:2000] = np.linspace(0, 0.9, 2000)
    assert next_population("sga", pool) == [0, *range(2001, 4000)]
    assert (pool.parents < 1000).mean() == pytest.approx(0.75, abs=0.03)


def textbook_spea2(points, archive):
    """Each member's fitness, and the next archive's points, straight from the report."""
    members = range(len(points))

    def dominates(i, j):
        return points[i] != points[j] and all(np.less_equal(points[i], points[j]))

    def distances(i, among):
        return sorted(math.dist(points[i], points[j]) for j in among if j != i)

    strength = [sum(dominates(i, j) for j in members) for i in members]
    fitness = [
        sum(strength[j] for j in members if dominates(j, i))
        + 1 / (distances(i, members)[math.isqrt(len(points)) - 1] + 2)
        for i in members
    ]
    kept = [i for i in members if fitness[i] < 1]
    if len(kept) < archive:
        kept = sorted(members, key=fitness.__getitem__)[:archive]
    while len(kept) > archive:
        kept.remove(min(kept, key=lambda i: distances(i, kept)))
    return fitness, kept


@pytest.mark.parametrize("crowded_front", [False, True])
def test_spea2_agrees_with_a_textbook_implementation(crowded_front):
    for seed in range(30):
        pool = random_pool(seed, 12, 12, sizes=8, errors=12)
        if crowded_front:
            falling = np.sort(np.random.default_rng(seed).random(9))[::-1]
            pool.errors[2:] = falling[pool.sizes[2:]]
        points = list(zip(pool.sizes.tolist(), pool.errors.tolist(), strict=True))
        fitness, kept = textbook_spea2(points, 12)
        survivors = next_population("spea2", pool)
        assert pool.notes.tolist() == pytest.approx(fitness)
        assert len(set(survivors)) == 12
        identity = points if crowded_front and max(fitness[at] for at in kept) < 1 else fitness
        assert sorted(identity[at] for at in survivors) == sorted(identity[at] for at in kept)
