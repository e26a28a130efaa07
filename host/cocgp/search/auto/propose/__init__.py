"""The propose stage: the host's own moves. Each yields proposals, most of them edits of a base."""

from collections.abc import Callable, Iterator

import numpy as np

from cocgp.search.auto.front import Entry
from cocgp.search.auto.graft import Outlook, Proposal
from cocgp.search.auto.propose import asked, factors, products, ratios, shapes, variations
from cocgp.search.auto.sample import Space

Move = Callable[[Space, Entry, Outlook, np.random.Generator], Iterator[Proposal]]


def moves(space: Space) -> dict[Move, tuple[float, float]]:
    """Each move, and its odds on a rough table and on a lawful one."""
    tuning = space.tuning
    return asked.moves(space) | {
        products.added: tuning.products,
        products.straightened: tuning.straightened,
        ratios.divided: tuning.ratios,
        shapes.added: tuning.shapes,
        factors.multiplied: tuning.factors,
        variations.bent: tuning.bends,
        variations.freed: tuning.freedom,
        variations.pruned: tuning.prunings,
        variations.rewritten: tuning.rewrites,
    }
