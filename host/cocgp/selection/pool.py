"""All that a strategy sees of a search, and what a strategy is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cocgp.arrays import Floats
from cocgp.numerics.jit import pointed_to
from cocgp.selection.chance import Chance, below
from cocgp.selection.inline import inlined

STAYS = -1


class Pool(NamedTuple):
    """The population, then one generation's children, as members numbered from 0."""

    sizes: NDArray[np.int64]
    errors: Floats  # 1 − fitness, so lower is better and 1 is the worst
    notes: Floats  # the strategy's own; a child's note moves with it
    parents: NDArray[np.int64]  # for each child; children 2k and 2k + 1 are bred together
    heirs: NDArray[np.int64]  # for each place in the population: the child to take it, or STAYS
    chance: Chance

    @classmethod
    def empty(cls, population: int, children: int, chance: Chance) -> "Pool":
        members = population + children
        return cls(
            sizes=np.zeros(members, np.int64),
            errors=np.ones(members),
            notes=np.zeros(members),
            parents=np.zeros(children, np.int64),
            heirs=np.full(population, STAYS),
            chance=chance,
        )


class Strategy(NamedTuple):
    """Two Numba functions of a `Pool`, which the compiled generation loop calls in turn."""

    mate: Callable[[Pool], None]  # fills `parents`
    survive: Callable[[Pool], None]  # sets `heirs`, once the children have sizes and errors
    generational: bool = False  # whether a generation is a whole population, or one family
    # Whether `survive` draws nothing at random and never favours a child for having more error.
    # It is then shown lower bounds first, and only the children that it picks are run to the end.
    lazy: bool = False


@pointed_to
def mate_one_pair(pool: Pool) -> None:
    """Makes two random members the parents of every child."""
    population = len(pool.heirs)
    mother = below(pool.chance, population)
    father = (mother + 1 + below(pool.chance, population - 1)) % population
    for child in range(len(pool.parents)):
        pool.parents[child] = father if child & 1 else mother


@inlined
def mate_by_tournament(pool: Pool, scores: Floats) -> None:
    """Makes each parent the lower scoring of two random members."""
    for child in range(len(pool.parents)):
        one = below(pool.chance, len(pool.heirs))
        other = below(pool.chance, len(pool.heirs))
        pool.parents[child] = one if scores[one] <= scores[other] else other


@inlined
def relative(pool: Pool, index: int) -> int:
    """The family in order: the two parents, then the children."""
    return pool.parents[index] if index < 2 else len(pool.heirs) + index - 2


@inlined
def replace_parents(pool: Pool, one: int, other: int) -> None:
    """Gives the two parents' places to two members of the family."""
    mother, father = pool.parents[0], pool.parents[1]
    if one == father or other == mother:
        one, other = other, one
    if one != mother:
        pool.heirs[mother] = one
    if other != father:
        pool.heirs[father] = other
