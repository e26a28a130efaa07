"""Sums of products of powers, added at a site or fitted to a function of the target."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.fitting import screening
from cocgp.fitting.pursuit import STARTS, Pursuit, pursue
from cocgp.fitting.tape import ADD, EXP, FIXED, FREE, NUMBER, OP, POWER, RESTING, SIN, Tape
from cocgp.search.auto import edits
from cocgp.search.auto.front import Entry
from cocgp.search.auto.graft import Outlook, Proposal, grafted, some_gaps
from cocgp.search.auto.propose import pieces, pool
from cocgp.search.auto.sample import Space

MOST_POWER = 5
SITES = 3  # that one linearisation screens
COLUMNS = 24  # at most; a climb's work grows only in step with them
TERMS = (2, 3, 5, 8, 15)  # that a straightened formula may have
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
    def of(cls, space: Space, inputs: list[Tape], others: list[Tape], rows: int) -> "Factors":
        """The `others` have low powers only."""
        tapes, vocabulary = inputs + others, space.vocabulary
        values, plain = pool.values(space, tapes, rows), np.arange(len(tapes)) < len(inputs)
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
    columns = pool.some_columns(space, base.tape, COLUMNS, rng)
    others = pool.atoms(base.tape, 4, rng) if rng.random() < space.chances.brackets else []
    if len(columns) <= space.tuning.columns and rng.random() < space.chances.waves[outlook.lawful]:
        others += pool.waves(space, columns, rng)
    factors = Factors.of(space, [*map(edits.column, columns.tolist())], others, outlook.rows)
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
    """A piece from nothing, whose power or logarithm is a sum of products."""
    rows = min(STRAIGHT_ROWS, outlook.rows) if outlook.lawful else outlook.rows
    piece, power = pieces.draw(space, base, outlook, rows, rng), edits.pick(POWERS, rng)
    y = piece.wanted
    one_sign = (y > 0).all() or (y < 0).all()
    usable = space.vocabulary.raises(1 / power) if power else "exp" in space.functions
    if not usable or (power % 2 == 0 and not one_sign) or (power < 0 and not y.all()):
        power = 1
    sign, unit = np.sign(y[0]) if power % 2 == 0 else 1.0, np.abs(y).mean()
    z = sign * y / unit
    target = z**power if power else np.log(z)
    weight = piece.scales * np.abs(z) ** (1 - power)
    weight = weight / weight.max()

    has_waves = rng.random() < space.chances.waves[outlook.lawful]
    waves = pool.waves(space, piece.columns, rng) if has_waves else []
    factors = Factors.of(space, piece.inputs, waves, rows)
    positive = np.flatnonzero(factors.values[: len(piece.inputs)].min(axis=1) > 0)
    if rng.random() < space.chances.fewer_powers:
        positive = positive[rng.random(len(positive)) < 0.5]
    given = [edits.called("log", piece.inputs[k]) for k in positive] if not power else []
    given += [np.array([(NUMBER, 1.0, FIXED)])] if not power else []
    known = pool.values(space, given, rows) if given else np.empty((0, rows))
    basis = np.concatenate([piece.slack, known * weight, [target * weight]])
    screening.extend(basis, 0)
    # A law's terms may gain little until all are there.
    price = space.price(rng, 0.03) if outlook.lawful else space.price(rng, 4 * space.node_price)
    price = max(price, space.tuning.node_nats / rows / (4 if outlook.lawful else 1))
    most = min(edits.pick(TERMS if outlook.lawful else TERMS[2:4], rng), space.size // 4 + 1)
    draws = rng.random((max(3 * most * STRAIGHT_ROWS // rows, most), 3 * STARTS + 1))
    exponents, gain = pursue(factors.pursuit(weight, basis, price), most, draws)
    if outlook.lawful and len(exponents) > TERMS[2] and gain < CLOSE:
        return
    if not len(exponents):
        return

    products = (factors.values ** exponents[:, :, None]).prod(axis=1)
    design = np.concatenate([known * weight, products * weight, piece.slack])
    lengths = np.abs(design).max(axis=1) + 1e-300
    if not np.isfinite(design / lengths[:, None]).all():
        return
    coefficients = np.linalg.lstsq(design.T / lengths, target * weight)[0] / lengths
    parts = given + [edits.product(factors.tapes, row) for row in exponents.tolist()]
    tape = edits.total(parts, coefficients[: len(parts)].tolist(), edits.ZERO)
    undo = (POWER, 1 / power, RESTING) if power else (EXP, 0, FIXED)
    tape = np.concatenate([[(NUMBER, 0, RESTING)], tape, [undo, (ADD, sign * unit, FREE)]])
    yield Proposal(space.normalised(piece.filled(tape)))
