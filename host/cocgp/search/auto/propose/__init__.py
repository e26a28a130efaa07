"""The propose stage: the host's own moves. Each yields proposals, most of them edits of a base."""

from collections.abc import Callable, Iterator

import numpy as np

from cocgp.search.auto.front import Entry
from cocgp.search.auto.graft import Proposal
from cocgp.search.auto.propose import factors, products, shapes, variations
from cocgp.search.auto.sample import Space
from cocgp.search.auto.tuning import Tuning

# The number is what islands have lately gained on the base's front.
Move = Callable[[Space, Entry, float, np.random.Generator], Iterator[Proposal]]


def moves(tuning: Tuning) -> dict[Move, float]:
    """Each move, and how often it is made beside the others."""
    return {
        products.added: tuning.products,
        products.straightened: tuning.straightened,
        shapes.added: tuning.shapes,
        factors.multiplied: tuning.factors,
        variations.bent: tuning.bends,
        variations.freed: tuning.freedom,
        variations.pruned: tuning.prunings,
        variations.rewritten: tuning.rewrites,
    }
