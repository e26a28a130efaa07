"""Sums of products of powers, added at a site or fitted to a function of the target."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cocgp.arrays import Floats, Indices
from cocgp.fitting import screening
from cocgp.fitting.pursuit import STARTS, Pursuit, pursue
from cocgp.fitting.tape import ADD, EXP, FIXED, FREE, NUMBER, OP, POWER, RESTING, SIN, Tape
from cocgp.search.auto import edits
from cocgp.search.auto.front import Entry
from cocgp.search.auto.graft import Outlook, Proposal, grafted, some_gaps
from cocgp.search.auto.propose import pool
from cocgp.search.auto.sample import Space

MOST_POWER = 5
SITES = 3  # that one linearisation screens
COLUMNS = 24  # at most; a climb's work grows only in step with them
TERMS = (5, 8, 8, 15)  # that a straightened formula may have
DIVISOR_TERMS = 2  # beside its 1
CLOSE = 7.0  # a gain short of which a sum of many terms is no law, and not worth refining
STRAIGHT_ROWS = 128
# Powers of the target that a law often makes a sum of products; zero is the logarithm.
POWERS = (1, 1, 1, -1, -1, 2, 2, -2, 0)


class Factors(NamedTuple):
    tapes: list[Tape]
    values: Floats
    limits: Indices  # each one's least and greatest exponent
    nodes: Floats  # that each adds to a term

    @classmethod
    def of(cls, space: Space, base: Tape, outlook: Outlook, rng: np.random.Generator) -> "Factors":
        columns, vocabulary = pool.some_columns(space, base, COLUMNS, rng), space.vocabulary
        tapes = [edits.column(column) for column in columns.tolist()]
        if rng.random() < 0.6:
            tapes += pool.atoms(base, 4, rng)
        if len(columns) <= space.tuning.columns and rng.random() < (
            0.5 if outlook.lawful else 0.15
        ):
            tapes += pool.waves(space, columns, rng)
        values = pool.values(space, tapes, outlook.rows)
        plain = np.arange(len(tapes)) < len(columns)
        highest = np.where(plain, MOST_POWER, 2) if vocabulary.raises(2) else np.ones(len(tapes))
        lowest = -highest * (vocabulary.raises(-1) & (values != 0).all(axis=1))
        # Beside its cosine, a sine's square adds nothing.
        highest[[tape[-1, OP] == SIN for tape in tapes]] = 1
        nodes = np.array([1.5 + len(tape) / 3 for tape in tapes])
        return cls(tapes, values, np.c_[lowest, highest].astype(np.int64), nodes)

    def pursuit(self, weight: Floats, basis: Floats, price: float) -> Pursuit:
        sizes = np.abs(self.values).mean(axis=1, keepdims=True)
        scaled = self.values / np.where(sizes > 0, sizes, 1)
        table = np.concatenate([scaled, 1 / scaled])
        return Pursuit(table, self.limits, price * self.nodes, 2 * price, weight, basis)


def added(
    space: Space, base: Entry, outlook: Outlook, rng: np.random.Generator
) -> Iterator[Proposal]:
    """One term or a few, at the best of several sites."""
    factors = Factors.of(space, base.tape, outlook, rng)
    most = edits.pick((1, 2, 3, 5) if outlook.lawful else (1, 1, 2), rng)
    price, best = space.price(rng, outlook.gain / (20 if outlook.lawful else 8)), None
    for gap in some_gaps(space, base, outlook, SITES, rng):
        job = factors.pursuit(gap.weight, gap.basis, price)
        exponents, net = pursue(job, most, rng.random((most + most // 3 * 2, 3 * STARTS + 1)))
        if net > (best[0] if best else 0):
            best = net, gap, exponents
    if best:
        net, gap, exponents = best
        parts = [edits.product(factors.tapes, row) for row in exponents.tolist()]
        yield grafted(gap, parts, net + 4 * price * len(parts))


def straightened(
    space: Space, base: Entry, outlook: Outlook, rng: np.random.Generator
) -> Iterator[Proposal]:
    """A formula from nothing, whose power or logarithm is a sum of products, or a ratio of two."""
    rows = min(STRAIGHT_ROWS, outlook.rows) if outlook.lawful else outlook.rows
    y, power = space.sample.y[:rows], edits.pick(POWERS, rng)
    one_sign = (space.y > 0).all() or (space.y < 0).all()
    usable = space.vocabulary.raises(1 / power) if power else "exp" in space.functions
    if not usable or (power % 2 == 0 and not one_sign) or (power < 0 and not y.all()):
        power = 1
    sign, unit = np.sign(y[0]) if power % 2 == 0 else 1.0, np.abs(y).mean()
    z = sign * y / unit
    target = z**power if power else np.log(z)
    noise = base.noise if rng.random() < 0.6 else edits.pick(range(len(space.noises)), rng)
    weight = space.weighted[noise].without(base.outliers).scales[:rows] * np.abs(z) ** (1 - power)
    weight = weight / weight.max()

    is_ratio = power != 0 and space.vocabulary.raises(-1) and outlook.lawful and rng.random() < 0.3
    # A bracket of the base, as a factor, could cancel against its own terms in a ratio.
    factors = Factors.of(
        space, base.tape[: 1 if is_ratio else None], outlook._replace(rows=rows), rng
    )
    logged = [*filter(space.positive.__contains__, pool.some_columns(space, base.tape, 8, rng))]
    given = [edits.called("log", edits.column(column)) for column in logged] if not power else []
    given += [np.array([(NUMBER, 1.0, FIXED)])] if not power else []
    offered = _with_target(factors, target) if is_ratio else factors
    known = pool.values(space, given, rows) if given else np.empty((0, rows))
    basis = np.concatenate([known, [target]]) * weight
    screening.extend(basis, 0)
    # A law's terms may gain little until all are there.
    price = space.price(rng, 0.03) if outlook.lawful else space.price(rng, 4 * space.node_price)
    price = max(price, space.tuning.node_nats / rows / (4 if outlook.lawful else 1))
    most = min(edits.pick(TERMS if outlook.lawful else TERMS[:2], rng), space.size // 4 + 1)
    draws = rng.random((max(3 * most * STRAIGHT_ROWS // rows, most), 3 * STARTS + 1))
    job = offered.pursuit(weight, basis, price)._replace(implicit=DIVISOR_TERMS * is_ratio)
    exponents, gain = pursue(job, most, draws)
    if outlook.lawful and len(exponents) > TERMS[0] and gain < CLOSE:
        return
    if not len(exponents):
        return

    design = (
        np.concatenate([known, (offered.values ** exponents[:, :, None]).prod(axis=1)]) * weight
    )
    lengths = np.abs(design).max(axis=1)
    if not np.isfinite(design / lengths[:, None]).all():
        return
    coefficients = np.linalg.lstsq(design.T / lengths, target * weight)[0] / lengths
    count = len(factors.tapes)
    parts = given + [edits.product(factors.tapes, row[:count]) for row in exponents.tolist()]
    below = np.r_[np.zeros(len(given), bool), exponents[:, count:].any(axis=1)]
    tape = _sum(parts, coefficients, ~below, 0.0)
    if below.any():
        divisor = _sum(parts, -coefficients, below, 1.0)
        tape = np.concatenate([tape, divisor, [(POWER, -1, RESTING), edits.MULTIPLY]])
    undo = (POWER, 1 / power, RESTING) if power else (EXP, 0, FIXED)
    tape = np.concatenate([[(NUMBER, 0, RESTING)], tape, [undo, (ADD, sign * unit, FREE)]])
    yield Proposal(space.normalised(tape))


def _with_target(factors: Factors, target: Floats) -> Factors:
    """With the target as a factor, t = P + t·Q is a linear problem that gives t = P/(1 − Q)."""
    return Factors(
        factors.tapes,
        np.concatenate([factors.values, [target]]),
        np.concatenate([factors.limits, [(0, 1)]]),
        np.r_[factors.nodes, 2.0],
    )


def _sum(parts: list[Tape], coefficients: Floats, chosen: NDArray[np.bool_], offset: float) -> Tape:
    kept = [part for part, is_chosen in zip(parts, chosen, strict=True) if is_chosen]
    return edits.total(kept, coefficients[chosen].tolist(), (NUMBER, offset, FIXED))
