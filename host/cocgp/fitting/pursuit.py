"""Finds a short sum of products of whole powers that explains a residual.

It is matching pursuit over every such product. A term is found by moving one exponent at a time.
After each new term the others are revisited, and a search that is stuck drops some and goes on.
"""

import math
from typing import NamedTuple

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.fitting.screening import append, explained
from cocgp.numerics.jit import kernel, leaf
from cocgp.numerics.simd import DOUBLES, inlined, load, store

OTHERS, TRIAL, CURRENT = range(3)  # rows of the scratch array
STARTS = 3  # of climbs for each new term
EXACT = -46.0  # a log share of the residual that is only rounding


class Pursuit(NamedTuple):
    factors: Floats  # a row for each, and then a row for each one's inverse
    limits: Indices  # each factor's least and greatest exponent
    prices: Floats  # in log cost, for each factor that a term has
    term_price: float
    weight: Floats
    basis: Floats  # orthonormal, with the residual last


@inlined
def _times_power(job: Pursuit, scratch: Floats, source: int, to: int, j: int, power: int) -> None:
    width = scratch.shape[1]
    row = (j if power > 0 else j + len(job.limits)) * width
    for r in range(0, width, DOUBLES):
        value, factor = load(scratch, source * width + r), load(job.factors, row + r)
        for _ in range(abs(power)):
            value *= factor
        store(scratch, to * width + r, value)


@leaf
def _product(job: Pursuit, scratch: Floats, to: int, exponents: Indices, without: int) -> float:
    """Computes a weighted term less one factor, and gives its price."""
    price = job.term_price
    for r in range(0, len(job.weight), DOUBLES):
        store(scratch, to * len(job.weight) + r, load(job.weight, r))
    for j in range(len(exponents)):
        if exponents[j] and j != without:
            _times_power(job, scratch, to, to, j, exponents[j])
            price += _price(job, j, exponents[j])
    return price


@inlined
def _price(job: Pursuit, j: int, power: int) -> float:
    return job.prices[j] * (power != 0) * (0.7 + 0.3 * abs(power))


@leaf
def _climb(
    job: Pursuit, scratch: Floats, span: Floats, terms: Indices, count: int, k: int
) -> float:
    """Moves term k's exponents to a local best, beside the first `count` terms, which the span
    holds. Gives its gain, net of its price."""
    exponents, last = terms[k], len(job.basis) - 1 + count
    best = -math.inf
    while True:
        moved, to = -1, 0
        price = _product(job, scratch, np.int64(CURRENT), exponents, np.int64(-1))
        for j in range(len(exponents)):
            own, source, rest = exponents[j], np.int64(CURRENT), price
            if own:
                source = np.int64(OTHERS)
                rest = _product(job, scratch, source, exponents, j)
            for power in range(max(own - 2, job.limits[j, 0]), min(own + 2, job.limits[j, 1]) + 1):
                if power != own or j == 0:
                    _times_power(job, scratch, source, TRIAL, j, power)
                    gain = -math.log(1 - explained(scratch, np.int64(TRIAL), span, last))
                    net = gain - rest - _price(job, j, power)
                    if net > best + 1e-9:
                        best, moved, to = net, j, power
        if moved < 0:
            return best
        exponents[moved] = to


@leaf
def _spanned(
    job: Pursuit, scratch: Floats, span: Floats, terms: Indices, count: int
) -> tuple[float, float]:
    """Extends the basis by the first terms, and then by the residual. Gives the log of the share
    of that which is left, and the terms' price."""
    fixed, price = len(job.basis) - 1, 0.0
    for k in range(count):
        price += _product(job, scratch, np.int64(TRIAL), terms[k], np.int64(-1))
        append(span, fixed + k, scratch, np.int64(TRIAL))
    return math.log(append(span, fixed + count, job.basis, fixed)), price


@inlined
def _swap(terms: Indices, a: int, b: int) -> None:
    for j in range(terms.shape[1]):
        terms[a, j], terms[b, j] = terms[b, j], terms[a, j]


@kernel
def pursue(job: Pursuit, most: int, draws: Floats) -> tuple[Indices, float]:
    """Each term's exponents, and their gain net of their price. `draws` are uniform random
    numbers, with a row of `3 × STARTS + 1` for each round."""
    factors, fixed, width = len(job.limits), len(job.basis) - 1, len(job.weight)
    scratch, span = np.empty((3, width)), np.empty((fixed + most + 1, width))
    for k in range(fixed):
        for r in range(width):
            span[k, r] = job.basis[k, r]
    terms, kept = np.zeros((most + 1, factors), np.int64), np.zeros((most, factors), np.int64)
    count, kept_count, least = np.int64(0), np.int64(0), 0.0
    for round_ in range(len(draws)):
        _spanned(job, scratch, span, terms, count)
        best = -math.inf
        for start in range(STARTS):
            # From a term or from nothing, with one exponent nudged
            parent, place, nudge = draws[round_, 3 * start : 3 * start + 3]
            for j in range(factors):
                source = int(parent * (count + 1))
                power = terms[source, j] if source < count else 0
                power += (
                    (j == int(place * factors)) * (round_ + start > 0) * (1 - 2 * (nudge < 0.5))
                )
                terms[most, j] = min(max(power, job.limits[j, 0]), job.limits[j, 1])
            net = _climb(job, scratch, span, terms, count, most)
            if net > best:
                best = net
                _swap(terms, most, count)
        count += 1
        for k in range(count - 2, -1, -1):
            _swap(terms, k, count - 1)
            left, _ = _spanned(job, scratch, span, terms, count - 1)
            if left < EXACT or _climb(job, scratch, span, terms, count - 1, count - 1) < 0:
                count -= 1
        left, price = _spanned(job, scratch, span, terms, count)
        cost = max(left, EXACT) + price
        if cost < least:
            least, kept_count = cost, count
            for k in range(count):
                for j in range(factors):
                    kept[k, j] = terms[k, j]
        if left < EXACT:
            break
        for _ in range((count + 1) // 2 if count == most else int(best < 0)):
            _swap(terms, int(draws[round_, 3 * STARTS] * count), count - 1)
            count -= 1
    return kept[:kept_count], -least
