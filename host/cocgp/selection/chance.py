"""SplitMix64: random draws that inline into kernels, with the state in a one-word array."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cocgp.selection.inline import inlined

Chance = NDArray[np.uint64]


def seeded(seed: int | Sequence[int]) -> Chance:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64).astype(np.uint64)


@inlined
def bits(chance: Chance) -> int:
    """32 random bits."""
    chance[0] += np.uint64(0x9E3779B97F4A7C15)
    word = chance[0]
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64(word >> np.uint64(32))  # type: ignore[return-value]


@inlined
def below(chance: Chance, limit: int) -> int:
    return bits(chance) * limit >> 32 & 0x7FFFFFFF


@inlined
def uniform(chance: Chance) -> float:
    return bits(chance) / 2.0**32
