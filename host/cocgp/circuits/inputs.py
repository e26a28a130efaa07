"""The inputs that a circuit must serve, and the ports that carry them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cocgp.arrays import Floats

EDGE_SHARE = 0.3  # of a sample's values lie at or near an end, where errors most often peak
ZERO_SHARE = 0.05  # and at zero, or as near to it as the range goes


class Span(NamedTuple):
    """A column's range in the table."""

    low: float
    high: float
    whole: bool  # it holds only whole numbers


class Port(NamedTuple):
    """A word from `least` to `most` stands for shift + step × word."""

    bits: int
    signed: bool
    shift: float
    step: float
    least: int
    most: int

    def encode(self, values: Any) -> Any:
        words = np.rint((values - self.shift) / self.step)
        return np.clip(words, self.least, self.most).astype(np.int64)

    def decode(self, words: Any) -> Any:
        return self.shift + self.step * words


def sample(spans: Mapping[int, Span], count: int, seed: int = 0) -> dict[int, Floats]:
    """Random inputs within the spans, for each column."""
    rng, columns = np.random.default_rng(seed), {}
    for column, (low, high, whole) in spans.items():
        shares, kinds = rng.random((2, count))
        near = np.where(kinds < EDGE_SHARE / 2, 0, 2 ** (-16 * shares))
        shares = np.where(kinds < EDGE_SHARE, np.abs(rng.integers(2, size=count) - near), shares)
        drawn = (low + (high - low) * shares).clip(low, high)
        drawn[kinds > 1 - ZERO_SHARE] = min(max(low, 0), high)
        columns[column] = np.rint(drawn) if whole else drawn
    return columns
