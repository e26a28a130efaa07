"""The cocgp command with one more selection strategy, in which the family's best child replaces the
population's worst member. Other processes wouldn't know it, so pass --jobs 1."""

import sys

import numba

from cocgp.cli import main
from cocgp.selection.pool import Strategy, mate_one_pair
from cocgp.selection.strategies import STRATEGIES


@numba.njit
def survive(pool):
    population = len(pool.heirs)
    worst = pool.errors[:population].argmax()
    pool.heirs[worst] = population + pool.errors[population:].argmin()


STRATEGIES["greedy"] = Strategy(mate_one_pair, survive)
sys.exit(main())
