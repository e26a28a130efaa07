"""SPEA2 (Zitzler, Laumanns and Thiele, 2001) on size and error. The population is its archive.

Many members share a point in objective space, so the work is done once for each distinct point.
"""

import math

import numpy as np
from numpy.typing import NDArray

from cocgp.arrays import Floats
from cocgp.numerics.jit import kernel, leaf, pointed_to
from cocgp.selection.pool import Pool, Strategy, mate_by_tournament

Ints = NDArray[np.int64]


@kernel
def _distinct_points(pool: Pool) -> tuple[Floats, Floats, Ints, Ints]:
    """The points' sizes, errors and member counts, and each member's point."""
    members = len(pool.sizes)
    sizes, errors = np.empty(members), np.empty(members)
    counts, homes = np.zeros(members, np.int64), np.empty(members, np.int64)
    points = 0
    for member in range(members):
        size, error = pool.sizes[member], pool.errors[member]
        point = 0
        while point < points and (errors[point] != error or sizes[point] != size):
            point += 1
        sizes[point], errors[point], homes[member] = size, error, point
        counts[point] += 1
        points = max(points, point + 1)
    return sizes[:points], errors[:points], counts[:points], homes


@leaf
def _dominates(sizes: Floats, errors: Floats, one: int, other: int) -> bool:
    return (one != other) & (sizes[one] <= sizes[other]) & (errors[one] <= errors[other])


@leaf
def _neighbours(sizes: Floats, errors: Floats, counts: Ints, point: int, nearest: Floats) -> None:
    """Fills `nearest` with the rising squared distances from a member to the closest others."""
    nearest[:] = np.inf
    for step in range(len(counts)):
        other = point + step - len(counts) * (point + step >= len(counts))
        distance = (sizes[other] - sizes[point]) ** 2 + (errors[other] - errors[point]) ** 2
        if distance < nearest[-1]:
            copies = min(counts[other] - (other == point), len(nearest))
            place = len(nearest) - 1
            while place >= 0 and nearest[place] > distance and copies:
                moved = nearest[place - copies] if place >= copies else 0.0
                nearest[place] = max(moved, distance)
                place -= 1


@kernel
def _scores(sizes: Floats, errors: Floats, counts: Ints, members: int) -> Floats:
    """Raw fitness plus density for each point. Those below 1 are not dominated."""
    points = len(counts)
    strengths, scores = np.zeros(points, np.int64), np.empty(points)
    nearest = np.empty(int(math.sqrt(members)))
    for point in range(points):
        strength = 0
        for other in range(points):
            strength += counts[other] * _dominates(sizes, errors, point, other)
        strengths[point] = strength
    for point in range(points):
        raw = 0
        for other in range(points):
            raw += counts[other] * strengths[other] * _dominates(sizes, errors, other, point)
        _neighbours(sizes, errors, counts, point, nearest)
        scores[point] = raw + 1 / (math.sqrt(nearest[-1]) + 2)
    return scores


@kernel
def _most_crowded(sizes: Floats, errors: Floats, counts: Ints, members: int) -> int:
    """The point whose distances to its neighbours come first in dictionary order."""
    most = counts.max()
    least, nearest = np.full(members - 1, np.inf), np.empty(members - 1)
    crowded = 0
    for point in range(len(counts)):
        if counts[point] == most:
            _neighbours(sizes, errors, counts, point, nearest)
            rank = 0
            while rank < members - 2 and nearest[rank] == least[rank]:
                rank += 1
            if nearest[rank] < least[rank]:
                crowded, least, nearest = point, nearest, least
    return crowded


@kernel
def _places(sizes: Floats, errors: Floats, counts: Ints, scores: Floats, archive: int) -> Ints:
    """How many of each point's members the next archive holds."""
    places = np.zeros(len(counts), np.int64)
    front = np.flatnonzero(scores < 1)
    kept, sizes, errors = counts[front], sizes[front], errors[front]
    members = kept.sum()
    while members > archive:
        # Duplicates go first, one from each of the fullest points in turn.
        most = kept.max()
        fullest = kept == most
        if most > 1 and fullest.sum() <= members - archive:
            kept -= fullest
        else:
            kept[_most_crowded(sizes, errors, kept, members)] -= 1
        members = kept.sum()
    for index in range(len(front)):
        places[front[index]] = kept[index]

    waiting = np.where(scores < 1, np.inf, scores)
    room = archive - kept.sum()
    while room:
        point = waiting.argmin()
        places[point], waiting[point] = min(counts[point], room), np.inf
        room -= places[point]
    return places


@pointed_to
def mate(pool: Pool) -> None:
    mate_by_tournament(pool, pool.notes)


@kernel(no_cfunc_wrapper=False)  # as `pointed_to`, but it allocates
def survive(pool: Pool) -> None:
    """Environmental selection. It notes each member's score, and children win ties."""
    archive, members = len(pool.heirs), len(pool.sizes)
    sizes, errors, counts, homes = _distinct_points(pool)
    scores = _scores(sizes, errors, counts, members)
    places = _places(sizes, errors, counts, scores, archive)

    admitted, waiting = np.empty(members, np.int64), 0
    for member in range(members - 1, -1, -1):
        point = homes[member]
        pool.notes[member] = scores[point]
        places[point] -= 1
        if member >= archive and places[point] >= 0:
            admitted[waiting] = member
            waiting += 1
        elif member < archive and places[point] < 0:
            waiting -= 1
            pool.heirs[member] = admitted[waiting]


SPEA2 = Strategy(mate, survive, generational=True)
