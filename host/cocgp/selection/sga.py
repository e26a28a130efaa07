"""The simple genetic algorithm: tournaments of two, and one elite."""

from cocgp.numerics.jit import pointed_to
from cocgp.selection.pool import Pool, Strategy, mate_by_tournament


@pointed_to
def mate(pool: Pool) -> None:
    mate_by_tournament(pool, pool.errors)


@pointed_to
def survive(pool: Pool) -> None:
    """Children replace all but the best member, which yields only to a child at least as good."""
    population = len(pool.heirs)
    elite = 0
    for member in range(population):
        if pool.errors[member] < pool.errors[elite]:
            elite = member
    for member in range(population):
        child = population + member
        if member != elite or pool.errors[child] <= pool.errors[elite]:
            pool.heirs[member] = child


SGA = Strategy(mate, survive, generational=True)
