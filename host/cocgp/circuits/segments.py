"""Cuts a word's range into segments, on each of which one polynomial stays within a band."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.circuits import netlist as net
from cocgp.circuits.netlist import Node

MOST_SEGMENTS = 2048
BLOCK = 1 << 15  # cells at a time, so that every node's values stay in the cache
NODES = 17  # Chebyshev points on which a segment is fitted: nearly the least worst error
EVEN_SHARE = 0.95  # of the band that a fit may take; rounding has the rest
UNEVEN_SHARES = 0.85, 0.6, 0.35  # fewer segments, or narrower words
RIDGE = 1e-7  # keeps the coefficients tame on a segment with only a few words in it

_CHEBYSHEV = (1 - np.cos(np.linspace(0, np.pi, NODES))) / 2


@dataclass(frozen=True)
class Band:
    """`limits(first, last)` gives the least and greatest result that suits every word of each run.

    They are infinite where any result will do.
    """

    low: int  # the words that occur
    high: int
    limits: Callable[[Indices, Indices], tuple[Floats, Floats]]

    @classmethod
    def listed(cls, low: int, lows: Floats, highs: Floats) -> "Band":
        """From the limits of each word, counted from `low`."""
        floors, ceilings = np.append(lows, 0), np.append(highs, 0)

        def limits(first: Indices, last: Indices) -> tuple[Floats, Floats]:
            if first is last:
                return lows[first - low], highs[first - low]
            runs = np.column_stack([first, last + 1]).ravel() - low
            return np.maximum.reduceat(floors, runs)[::2], np.minimum.reduceat(ceilings, runs)[::2]

        return cls(low, low + len(lows) - 1, limits)


@dataclass(frozen=True)
class Segments:
    """Each is 2^size words long and starts at a multiple of that, so its offset is low bits."""

    band: Band
    starts: Indices
    sizes: Indices

    @cached_property
    def samples(self) -> tuple[Floats, Floats, Floats]:
        """For each segment: places from −½ to ½, and the band's middle and half-width there."""
        first, last = (end[:, None] for end in self._ends)
        words = first + np.rint((last - first) * _CHEBYSHEV).astype(np.int64)
        flat = words.ravel()
        lows, highs = (limit.reshape(words.shape) for limit in self.band.limits(flat, flat))
        bounded = np.isfinite(lows) & np.isfinite(highs)
        middles = (np.where(bounded, lows, 0) + np.where(bounded, highs, 0)) / 2
        usual = middles.sum(1, keepdims=True) / np.maximum(bounded.sum(1, keepdims=True), 1)
        places = (words - self.starts[:, None]) / (1 << self.sizes)[:, None] - 0.5
        return places, np.where(bounded, middles, usual), (highs - lows) / 2

    def fitter(self, degree: int) -> Floats:
        """For each segment, the matrix from values at its samples to coefficients, lowest first."""
        powers = self.samples[0][:, :, None] ** np.arange(degree + 1)
        ridge = RIDGE**2 * np.diag(np.arange(degree + 1) > 0) + np.zeros((len(powers), 1, 1))
        across = powers.transpose(0, 2, 1)
        return np.linalg.pinv(across @ powers + ridge, rcond=1e-13, hermitian=True) @ across

    def shares(self, degree: int) -> Floats:
        """How much of the band a polynomial's own error takes, on each segment."""
        places, middles, room = self.samples
        middles = middles - middles[:, :1]
        coefficients = self.fitter(degree) @ middles[:, :, None]
        errors = middles - (places[:, :, None] ** np.arange(degree + 1) @ coefficients)[:, :, 0]
        errors -= (errors.max(1, keepdims=True) + errors.min(1, keepdims=True)) / 2
        return (np.abs(errors) / np.maximum(room, 1e-300)).max(1)

    def cell_counts(self, kept: int) -> Indices:
        """A cell is a run of words that `kept` bits of offset can't tell apart."""
        dropped = np.maximum(self.sizes - kept, 0)
        first, last = self._ends
        return (last >> dropped) - (first >> dropped) + 1

    def all_cells(self, kept: int) -> Iterator[tuple[Indices, Indices]]:
        """The first and last word of each, a block at a time."""
        counts = self.cell_counts(kept)
        ends = np.cumsum(counts)
        for start in range(0, ends[-1], BLOCK):
            cells = np.arange(start, min(start + BLOCK, ends[-1]))
            segment = np.searchsorted(ends, cells, side="right")
            yield self._words(kept, segment, cells - (ends - counts)[segment])

    def some_cells(self, kept: int, about: int) -> tuple[Indices, Indices, Indices]:
        """Where each segment's cells begin, and their first and last words. They are spread
        unevenly, so that their low bits take all values."""
        counts = self.cell_counts(kept)
        taken = np.minimum(counts, max(about // len(counts), NODES))
        begins, segment = np.cumsum(taken) - taken, np.repeat(np.arange(len(counts)), taken)
        place = np.arange(len(segment)) - begins[segment]
        stride = ((counts - 1) / np.maximum(taken - 1, 1))[segment]
        jitter = np.random.default_rng(0).random(len(place)) * (stride - 1) * (place > 0)
        cells = np.minimum(np.rint(place * stride + jitter).astype(np.int64), counts[segment] - 1)
        return begins, *self._words(kept, segment, cells)

    def _words(self, kept: int, segment: Indices, cell: Indices) -> tuple[Indices, Indices]:
        dropped = np.maximum(self.sizes - kept, 0)[segment]
        begin = (self._ends[0][segment] >> dropped) + cell << dropped
        first = np.maximum(begin, self.band.low)
        return first, np.minimum(
            begin + (1 << dropped) - 1, self.band.high
        ) if dropped.any() else first

    @cached_property
    def _ends(self) -> tuple[Indices, Indices]:
        last = self.starts + (1 << self.sizes) - 1
        return np.maximum(self.starts, self.band.low), np.minimum(last, self.band.high)

    def decoders(self, word: Node, kept: int) -> Iterator[tuple[Node, Node]]:
        """Ways to get a word's segment, and the top `kept` bits of its offset from the middle."""
        least, most = int(self.sizes.min()), int(self.sizes.max())
        if least == most:
            yield net.shift(word, -most), net.field(net.shift(word, kept - most), kept, True)
            return
        aligned = net.shift(word, kept - least)
        index = net.rank(word, self.starts[1:].tolist())
        offset = net.window(aligned, net.rom(index, (self.sizes - least).tolist()), kept)
        yield index, net.field(offset, kept, True)

        # With many segments it is cheaper to find only the zone of equal ones, and count within it.
        firsts = np.flatnonzero(np.diff(self.sizes, prepend=-1))
        bits = (len(self.sizes) - 1).bit_length()
        zone = net.rank(word, self.starts[firsts[1:]].tolist())
        both = net.window(
            aligned, net.rom(zone, (self.sizes[firsts] - least).tolist()), kept + bits
        )
        skips = (firsts - (self.starts >> self.sizes)[firsts]) % (1 << bits)
        index = net.field(net.add(net.shift(both, -kept), net.rom(zone, skips.tolist())), bits)
        yield replace(index, low=0, high=len(self.sizes) - 1), net.field(both, kept, True)


def segmentations(band: Band, degree: int, most: int) -> list[Segments]:
    """Even and uneven ways to cut the band for polynomials of one degree."""
    levels = _levels(band, degree, most)
    found = {}
    for share, skipped in product(UNEVEN_SHARES, range(3)):
        if segments := _uneven(levels, share, skipped):
            found[segments.sizes.tobytes()] = segments
    fitting = [level.sizes[0] for level, shares in levels if shares.max() <= EVEN_SHARE]
    for size in (fitting[0], fitting[0] - 1) if fitting else ():
        if size >= 0 and (band.high >> size) - (band.low >> size) < most:
            starts = np.arange(band.low >> size, (band.high >> size) + 1) << size
            even = Segments(band, starts, np.full(len(starts), size))
            found[even.sizes.tobytes()] = even
    return [segments for segments in found.values() if len(segments.starts) <= most]


def _levels(band: Band, degree: int, most: int) -> list[tuple[Segments, Floats]]:
    """Halves each segment until it fits with room to spare."""
    size = (band.high - band.low).bit_length()
    starts = np.arange(band.low >> size, (band.high >> size) + 1) << size
    levels = []
    while 0 < len(starts) <= 2 * most and size >= 0:
        level = Segments(band, starts, np.full(len(starts), size))
        levels.append((level, shares := level.shares(degree)))
        size -= 1
        starts = (
            starts[shares > min(UNEVEN_SHARES), None] + np.array([0, 1 << max(size, 0)])
        ).ravel()
        starts = starts[(starts <= band.high) & (starts + (1 << max(size, 0)) > band.low)]
    return levels


def _uneven(levels: list[tuple[Segments, Floats]], share: float, skipped: int) -> Segments | None:
    """The longest segments that fit. A shifter is smaller with fewer lengths to tell apart, so
    the `skipped` longest are halved."""
    band, leaves, unsettled = levels[0][0].band, [], levels[0][0].starts
    for level, shares in levels:
        size, here = int(level.sizes[0]), np.isin(level.starts, unsettled)
        leaves += [(int(start), size) for start in level.starts[here & (shares <= share)]]
        halves = np.array([0, 1 << size >> 1])
        unsettled = np.add.outer(level.starts[here & (shares > share)], halves).ravel()
    if len(unsettled):
        return None
    largest = max(size for _, size in leaves) - skipped
    if largest <= min(size for _, size in leaves):
        return None
    cut = [
        (start + (piece << min(size, largest)), min(size, largest))
        for start, size in sorted(leaves)
        for piece in range(1 << max(size - largest, 0))
    ]
    starts, sizes = np.array(cut).T
    inside = (starts <= band.high) & (starts + (1 << sizes) > band.low)
    return Segments(band, starts[inside], sizes[inside])
