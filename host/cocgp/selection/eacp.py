"""The Evolutionary Algorithm Considering Program Size (Shirakawa and Nagao, 2008)."""

import numpy as np
from numpy.typing import NDArray

from cocgp.arrays import Floats
from cocgp.numerics.jit import kernel
from cocgp.selection.inline import inlined
from cocgp.selection.niches import crowds
from cocgp.selection.pool import Pool, Strategy, mate_one_pair, relative, replace_parents

BINS = 32


@inlined
def niche_fitness(size: int, error: float, sizes: NDArray[np.int64], errors: Floats) -> float:
    """Equations 1 and 2. A member is among its own rivals, which supplies the 1 in 1 / (n + 1)."""
    crowd = 0
    for rival in range(len(sizes)):
        crowd += crowds(sizes[rival], errors[rival], size, error)
    return 1 / crowd


@kernel(no_cfunc_wrapper=False)  # as `pointed_to`, but it allocates
def survive(pool: Pool) -> None:
    """Keeps the family's two best by niche fitness, then by error. Children win ties."""
    # Sorted into bins by size, a member need only be compared with its own bin.
    members = len(pool.sizes)
    filled = np.zeros(BINS, np.int64)
    sizes, errors = np.empty((BINS, members), np.int64), np.empty((BINS, members))
    for member in range(members):
        home = pool.sizes[member] & BINS - 1
        place = np.uint64(filled[home])
        sizes[home, place], errors[home, place] = pool.sizes[member], pool.errors[member]
        filled[home] += 1

    best = second = (0.0, 0.0, 0)
    for index in range(len(pool.parents) + 2):
        member = relative(pool, index)
        size, error = pool.sizes[member], pool.errors[member]
        home = size & BINS - 1
        fitness = niche_fitness(size, error, sizes[home, : filled[home]], errors[home])
        rank = fitness, -error, member
        if rank > best:
            best, second = rank, best
        elif rank > second:
            second = rank
    replace_parents(pool, best[2], second[2])


EACP = Strategy(mate_one_pair, survive, lazy=True)
