"""Any function of one word, as a table of polynomials with the narrowest words that will do.

Each design is simulated bit for bit, and its constant terms are chosen last, so they absorb all
of the rounding that doesn't vary within a segment.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.circuits import netlist as net
from cocgp.circuits.area import LUT_ENTRIES, code_bytes, luts
from cocgp.circuits.arithmetic import product
from cocgp.circuits.netlist import Node, Unbuildable
from cocgp.circuits.segments import MOST_SEGMENTS, Band, Segments, segmentations

MOST_TABLE_DEGREE = 3
MOST_DEGREE = 6  # of one polynomial over the whole range
MOST_GUARD_BITS = 7
MOST_CELLS = 1 << 24  # that a design is checked on, which takes seconds
UNREAD_BITS = -2, 0, 1, 2, 3
TRIAL_CELLS = 4096  # that a design is tried on, before it is checked on all
TUNED = 4  # segmentations whose words are narrowed, of those that look smallest
BYTE_PRICE = 0.35  # in LUTs, of a byte of C, since one netlist serves both
SLACK_RISE = 0.1


class Table(NamedTuple):
    node: Node
    step: float  # the function's value is step × node
    slack: float  # the least distance from a result to the edge of the band
    longest_cell: int  # the most words that share a result


class _Draft(NamedTuple):
    """A table that stays within the band on the cells that it was tried on."""

    node: Node
    step: float
    slack: float
    segments: Segments
    kept: int  # bits of the offset


def tabulate(argument: Node, band: Band, unit: float) -> Table:
    """The smallest table found. Its step is `unit` times a power of two."""
    word = Node("input", (), (), argument.low, argument.high)  # so that trials stop short of it
    options = [
        _Trials(word, segments, degree, unit)
        for degree in range(MOST_DEGREE + 1)
        for segments in segmentations(
            band, degree, MOST_SEGMENTS if degree <= MOST_TABLE_DEGREE else 2
        )
    ]
    options.sort(key=_Trials.guess)
    workable = filter(None, (list(trials.drafts()) for trials in options[: 3 * TUNED]))
    drafts = [draft for found in islice(workable, TUNED) for draft in found]
    # Each bit of the result costs whatever reads it about a LUT.
    drafts.sort(
        key=lambda draft: (
            luts(draft.node, [word]) + draft.node.bits + BYTE_PRICE * code_bytes(draft.node)
        )
    )
    needed = 0.0  # of slack in a trial, in steps, for the cells that it doesn't see
    for draft in drafts:
        if draft.slack >= needed * draft.step:
            if table := _checked(draft, word):
                return table._replace(node=net.rebuilt(table.node, {word: argument}))
            needed = draft.slack / draft.step + SLACK_RISE
    raise Unbuildable("a part of it has a pole, or is too steep for a table with so small an error")


def _checked(draft: _Draft, word: Node) -> Table | None:
    """Runs every cell."""
    slack, longest, least, most = math.inf, 1, draft.node.high, draft.node.low
    for first, last in draft.segments.all_cells(draft.kept):
        results = net.evaluate(draft.node, {word: first})
        lows, highs = draft.segments.band.limits(first, last)
        found = results * draft.step
        if (slack := min(slack, (found - lows).min(), (highs - found).min())) < 0:
            return None
        longest = max(longest, int((last - first).max()) + 1)
        least, most = min(least, int(results.min())), max(most, int(results.max()))
    return Table(net.narrowed(draft.node, least, most), draft.step, slack, longest)


class _Trials:
    """Tries word widths for polynomials of one degree on one set of segments."""

    def __init__(self, word: Node, segments: Segments, degree: int, unit: float) -> None:
        self._word, self._segments, self._degree = word, segments, degree
        _, middles, room = segments.samples
        self._fitter = cache(segments.fitter)
        self._cells, self._decoder = cache(self._cells_of), cache(self._decoder_of)
        narrowest = room.min() if np.isfinite(room.min()) else 1.0
        if not narrowest > 0:
            raise Unbuildable("a part of it jumps, or has a pole, within its inputs' ranges")
        self._coarsest = unit * 2.0 ** math.floor(math.log2(2 * narrowest / unit))
        self._exact = (self._fitter(degree) @ middles[:, :, None])[:, :, 0]
        orders = np.arange(degree + 1)
        self._steepest = (np.abs(self._exact) * orders / 2.0 ** (orders - 1)).sum(1).max()

    def guess(self) -> float:
        """Roughly the area, before any trial."""
        segments, degree = self._segments, self._degree
        spare = max(1 - segments.shares(degree).max(), 0.02)
        step = self._coarsest * spare / (1 + 2 * degree)
        spans, sizes = np.ptp(self._exact, axis=0), np.abs(self._exact).max(0)
        stored, bits = (np.log2(1 + values / step) for values in (spans, sizes))
        rows = stored[1:] if len(segments.starts) > 2 else 0.7 * bits[1:]
        area = stored.sum() * max(len(segments.starts) / LUT_ENTRIES, 1) + bits[:-1].sum()
        area += (rows * (bits[1:] - rows / 2 + 2)).sum()
        decoder = net.add(*self._decoder(self._kept(step, 0)))
        size = len(segments.starts) * np.ceil(bits / 8).sum() + 50 * degree + code_bytes(decoder)
        return area + luts(decoder, [self._word]) + BYTE_PRICE * size

    def drafts(self) -> Iterator[_Draft]:
        """From the coarsest steps that work, with ever fewer bits of slope and of offset."""
        steps = (self._coarsest / 2**guard for guard in range(MOST_GUARD_BITS + 1))
        workable = (step for step in steps if self._draft(step, 0, UNREAD_BITS[0]))
        for step in islice(workable, 3):
            for coarser in range(4 if self._degree else 1):
                attempts = (self._draft(step, coarser, unread) for unread in UNREAD_BITS)
                found = list(takewhile(bool, islice(attempts, None if self._degree else 1)))
                yield from filter(None, found)
                if not found:
                    break

    def _draft(self, step: float, coarser: int, unread: int) -> _Draft | None:
        """The slope's last bit is worth 2^coarser steps, and the offset's up to 2^unread."""
        kept = self._kept(step, unread)
        if self._segments.cell_counts(kept).sum() > MOST_CELLS:
            return None
        index, offset = self._decoder(kept)
        begins, lows, highs, given = self._cells(kept)
        grains = [0, *(coarser + order for order in range(self._degree))]
        coefficients = self._rounded(step, grains, kept)

        def simulate() -> tuple[Node, Floats, Floats]:
            """All but the constant term, by Horner's rule, and the limits on that term."""
            node = net.constant(0)
            for order in range(self._degree, 0, -1):
                factor = net.add(node, net.rom(index, coefficients[order].tolist()))
                node = product(offset, factor, grains[order] - grains[order - 1] - kept).node
            values = net.evaluate(node, given)
            floors = np.maximum.reduceat(lows / step - values, begins)
            return node, floors, np.minimum.reduceat(highs / step - values, begins)

        node, floors, ceilings = simulate()
        for nudge in (1, -2) if self._degree else ():
            failing = np.ceil(floors) > ceilings
            if not 0 < failing.mean() <= 0.5:
                break
            slopes = coefficients[1]
            coefficients[1] = np.clip(slopes + nudge * failing, slopes.min(), slopes.max())
            node, floors, ceilings = simulate()
        if (np.ceil(floors) > ceilings).any():
            return None
        bases = _bases(floors, ceilings)
        slack = min((bases - floors).min(), (ceilings - bases).min()) * step
        node = net.add(node, net.rom(index, bases.tolist()))
        return _Draft(node, step, slack, self._segments, kept)

    def _kept(self, step: float, unread: int) -> int:
        wanted = math.ceil(math.log2(1 + self._steepest / step)) - unread
        return min(max(wanted, 1), int(self._segments.sizes.max())) if self._degree else 0

    def _rounded(self, step: float, grains: list[int], kept: int) -> dict[int, Indices]:
        """Each coefficient is rounded in turn, from the highest, and the others make up for it."""
        places, rest, _ = self._segments.samples
        # A cell's result is computed at its first word, but should suit its middle.
        places = places - np.maximum(2.0**-kept - 2.0**-self._segments.sizes, 0)[:, None] / 2
        coefficients = {}
        for order in range(self._degree, 0, -1):
            grain = step * 2 ** grains[order]
            exact = (self._fitter(order)[:, order] * (rest - rest[:, :1])).sum(1)
            coefficients[order] = _whole(exact / grain)
            rest = rest - grain * coefficients[order][:, None] * places**order
        return coefficients

    def _decoder_of(self, kept: int) -> tuple[Node, Node]:
        options = self._segments.decoders(self._word, kept)
        return min(options, key=lambda pair: luts(net.add(*pair), [self._word]))

    def _cells_of(self, kept: int) -> tuple[Indices, Floats, Floats, dict[Node, Indices]]:
        begins, first, last = self._segments.some_cells(kept, TRIAL_CELLS)
        given = {node: net.evaluate(node, {self._word: first}) for node in self._decoder(kept)}
        return begins, *self._segments.band.limits(first, last), given


def _bases(floors: Floats, ceilings: Floats) -> Indices:
    """The middle of what each segment allows, or a neighbour's where it allows anything."""
    known = np.flatnonzero(np.isfinite(floors) & np.isfinite(ceilings))
    if not len(known):
        raise Unbuildable("a part of it is undefined over its whole range")
    return _whole(np.interp(np.arange(len(floors)), known, (floors[known] + ceilings[known]) / 2))


def _whole(values: Floats) -> Indices:
    if not np.abs(values).max() < 2**50:
        raise Unbuildable("a part of it is too large for the error allowed")
    return np.rint(values).astype(np.int64)
