"""Moves that need no new part: more freedom, less of the formula, or the same written otherwise."""

import heapq
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from cocgp.fitting import screening, views
from cocgp.fitting.least_squares import fit
from cocgp.fitting.tape import ADD, COLUMN, FREE, NUMBER, OP, Tape, to_tape
from cocgp.formula.familiar import regauged
from cocgp.formula.printed import node_count, to_expression
from cocgp.formula.rewrites import rewrites
from cocgp.formula.terms import Sum
from cocgp.search.auto import edits
from cocgp.search.auto.front import Entry
from cocgp.search.auto.graft import Outlook, Proposal
from cocgp.search.auto.sample import UNUSABLE, Space

BEND_ROWS = 256
SLIGHT = 0.6  # the argument at which a bend starts, where a function is still nearly straight
LINEAR_CELLS = 500_000  # of the columns that forward selection chooses among
LINEAR_TERMS = (2, 4, 6, 9, 13, 18, 25)  # after which it makes a proposal
REWRITES, EXACT_REWRITES = 12, 150  # that one move tries

Generator = np.random.Generator


def linear(space: Space, rng: Generator) -> Iterator[Proposal]:
    """Ever longer linear formulas, from nothing, by forward selection."""
    view, rows = space.sample, min(len(space.sample.y), space.tuning.most_rows)
    columns, weight = edits.some(space.varying, LINEAR_CELLS // rows, rng), view.scales[:rows]
    table = view.columns[columns, :rows]
    chosen: list[Tape] = []
    basis = np.array([weight, weight * view.y[:rows]])
    screening.extend(basis, 0)
    most = min(len(columns), space.size // 2, (space.max_size - 2) // 3)
    while len(chosen) < most:
        gains = screening.gains(table.copy(), weight, basis)
        if gains.max() < 1 / space.size:
            break
        chosen.append(edits.column(columns[best := gains.argmax()]))
        basis = np.insert(basis, -1, weight * table[best], axis=0)
        screening.extend(basis, len(basis) - 2)
        if len(chosen) in LINEAR_TERMS and len(chosen) < most:
            yield _fitted_sum(space, chosen)
    if chosen:
        yield _fitted_sum(space, chosen)


def _fitted_sum(space: Space, parts: list[Tape]) -> Proposal:
    tape = edits.total(parts, [0.0] * len(parts), (NUMBER, 0, FREE))
    fit(tape, space.sample, space.size, 2, np.inf)
    return Proposal(tape, gain=space.node_price)


def bent(space: Space, base: Entry, outlook: Outlook, rng: Generator) -> Iterator[Proposal]:
    """A function around a column or a term: no graft can go from x to sin x."""
    tape, names = base.tape, [name for name in edits.BENDS if name in space.functions]
    if not names or base.is_constant:
        return
    terms = np.flatnonzero(tape[:, OP] == ADD) - 1
    place = edits.pick(np.r_[np.flatnonzero(tape[:, OP] == COLUMN), terms], rng)
    rows, start = min(len(space.sample.y), BEND_ROWS), views.outline(tape)[0][place]
    reach = np.abs(views.values(tape, space.sample.columns, rows, np.array([place]))).max()
    if 0 < reach < np.inf:
        name = names[edits.pick(range(len(names)), rng)]
        rate = rng.choice([-SLIGHT, SLIGHT]) / reach
        view = space.stretched[base.noise].without(base.outliers)
        yield Proposal(edits.bent(tape, start, place, name, rate), view, outlook.gain)


def freed(space: Space, base: Entry, outlook: Outlook, rng: Generator) -> Iterator[Proposal]:
    """Every constant free, with a term times powers of the columns, or the whole to a power."""
    tape, adds = base.tape, np.flatnonzero(base.tape[:, OP] == ADD)
    if not len(adds):
        return
    if space.vocabulary.real_powers:
        if rng.random() < space.chances.widen:
            columns = edits.some(space.positive, space.tuning.columns, rng)
            tape = edits.widen(tape, edits.pick(adds, rng) - 1, columns)
        if rng.random() < space.chances.raise_whole:
            tape = edits.raised(tape)
    tape = edits.loosened(tape, unsign=False)
    views.use_signs(tape, space.sample, space.vocabulary.real_powers)
    yield Proposal(tape, space.stretched[base.noise].without(base.outliers), outlook.gain)


def pruned(space: Space, base: Entry, outlook: Outlook, rng: Generator) -> Iterator[Proposal]:
    """Less a random piece; or less a constant, by a tie, a 1 in a bracket, or its own weakness."""
    if not base.is_constant:
        draw, tape = rng.random(), base.tape
        if draw < 0.5:
            tape = edits.pruned(tape, rng)
        elif draw < 0.65:
            tape = edits.tied(tape)
        elif draw < 0.8 and outlook.lawful:
            tape = to_tape(regauged(space.form(tape), lambda bracket: _a_constant(bracket, rng)))
        yield Proposal(space.normalised(tape), gain=min(outlook.gain * 3, 1.0))


def rewritten(space: Space, base: Entry, outlook: Outlook, rng: Generator) -> Iterator[Proposal]:
    """The shortest of some other ways to write it, and one more, which may snap to be shorter."""
    form = space.form(base.tape)
    budget, seen = EXACT_REWRITES if base.exact else REWRITES, {form: base.size}
    queue = [(0.0, 0, form)]
    while queue and budget > 0:
        others = list(rewrites(heapq.heappop(queue)[2]))
        for place in edits.some(np.arange(len(others)), max(budget // 3, 4), rng):
            budget -= 1
            with suppress(*UNUSABLE):
                if (other := others[place]()) not in seen:
                    seen[other] = node_count(to_expression(other))
                    heapq.heappush(queue, (seen[other] + 3 * rng.random(), len(seen), other))
    del seen[form]
    if ranked := sorted(seen, key=seen.__getitem__):
        for other in {ranked[0]: 0, ranked[int(len(ranked) * rng.random() ** 2)]: 0}:
            yield Proposal(to_tape(other), gain=min(outlook.gain * 3, 1.0))


def _a_constant(bracket: Sum, rng: Generator) -> float:
    sizes = [abs(c) for _, c in bracket.terms] + [abs(bracket.offset)] * 2 * bool(bracket.offset)
    return sizes[edits.pick(range(len(sizes)), rng)]
