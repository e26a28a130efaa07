"""The Minimal Generation Gap model (Satoh, Yamamura and Kobayashi, 1996)."""

from cocgp.numerics.jit import pointed_to
from cocgp.selection.chance import uniform
from cocgp.selection.pool import Pool, Strategy, mate_one_pair, relative, replace_parents

# Gives every member a sliver of the wheel, so that a family of zero fitness still has a winner.
SLIVER = 1e-12


@pointed_to
def survive(pool: Pool) -> None:
    """Keeps the family's best, and one of the rest by roulette on fitness. Children win ties."""
    family = len(pool.parents) + 2
    elite = relative(pool, 0)
    for index in range(family):
        if pool.errors[relative(pool, index)] <= pool.errors[elite]:
            elite = relative(pool, index)

    lucky, wheel = elite, 0.0
    for index in range(family):
        member = relative(pool, index)
        if member != elite:
            share = 1 - pool.errors[member] + SLIVER
            wheel += share
            if uniform(pool.chance) * wheel < share:
                lucky = member
    replace_parents(pool, elite, lucky)


MGG = Strategy(mate_one_pair, survive)
