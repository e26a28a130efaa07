"""Moves for functions that a user asks for, and that fitting alone can't place."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from cocgp.arrays import Floats
from cocgp.fitting.sweep import BLOCK
from cocgp.fitting.tape import to_tape
from cocgp.formula import terms
from cocgp.formula.terms import ONE, Sum
from cocgp.search.auto import edits
from cocgp.search.auto.front import Entry
from cocgp.search.auto.graft import Outlook, Parts, Proposal, Site, gaps, grafted
from cocgp.search.auto.propose import pool
from cocgp.search.auto.sample import UNUSABLE, Space

ODDS = (1.5, 1.5)  # beside the other moves'
CALLS_TRIED = 16
SWITCH_COLUMNS, SWITCH_TERMS = 4, 10


def moves(space: Space) -> dict[Any, tuple[float, float]]:
    wanted = {switched: "step" in space.functions, called: bool(_of_several(space))}
    return {move: ODDS for move, is_wanted in wanted.items() if is_wanted}


def _of_several(space: Space) -> list[tuple[int, Sum]]:
    a, b = (terms.of_atom(terms.Atom("input", k)) for k in range(2))
    larger = terms.add(b, terms.call("ramp", terms.add(a, b, -1)))
    extremes = [(2, larger), (2, terms.add(terms.add(a, b), larger, -1))]
    return [pair for pair in space.defined if pair[0] > 1] + extremes * ("ramp" in space.functions)


def called(
    space: Space, base: Entry, outlook: Outlook, rng: np.random.Generator
) -> Iterator[Proposal]:
    """A function of several arguments, which are columns or the base itself."""
    functions, donors = _of_several(space), []
    choices = [terms.of_atom(space.atoms[column]) for column in space.varying]
    choices += [space.form(base.tape)] * (not base.is_constant)
    for _ in range(CALLS_TRIED):
        arity, form = functions[edits.pick(range(len(functions)), rng)]
        args = [choices[place] for place in rng.integers(len(choices), size=arity)]
        with suppress(*UNUSABLE):
            donors.append(to_tape(terms.substitute(form, args.__getitem__)))
    if donors:
        start = base.tape if rng.random() < 0.5 else to_tape(ONE)
        site = Site(len(start) - 1, 1 if rng.random() < 0.3 else None)
        [gap] = gaps(start, [site], space.weighted[base.noise], outlook.rows)
        part, gain = Parts(space, gap, donors).best(rng)
        proposal = grafted(gap, [space.normalised(part)], gain)
        yield proposal if start is base.tape else Proposal(proposal.tape)


def switched(
    space: Space, base: Entry, outlook: Outlook, rng: np.random.Generator
) -> Iterator[Proposal]:
    """Two sums of the same terms, one to each side of the best threshold on some column."""
    view, form = space.weighted[base.noise], space.form(base.tape)
    columns = pool.some_columns(space, base.tape, SWITCH_COLUMNS, rng).tolist()
    products = [product for product, _ in form.terms if rng.random() < 0.7]
    if rng.random() < 0.6:  # in place of the base's own switches
        products = [each for each in products if all(atom.op != "step" for atom, _ in each)]
    products += [((space.atoms[c], power),) for power in (1.0, 2.0) for c in columns]
    parts = [Sum(((product, 1.0),)) for product in dict.fromkeys(products)]
    parts = [ONE, *parts[: min(SWITCH_TERMS, space.size // 6)]]
    rows = min(space.size, space.tuning.most_rows)
    values = pool.values(space, [*map(to_tape, parts)], -(-rows // BLOCK) * BLOCK)[:, :rows]
    table = (np.vstack([values, view.y[:rows]]) * view.scales[:rows]).T
    sizes = np.abs(table).max(axis=0) + 1e-300
    splits = [(*_split(view.columns[c, :rows], table / sizes), c) for c in columns]
    misfit, threshold, below, above, column = min(splits, key=lambda split: split[0])
    if misfit < np.inf:
        low = change = Sum()
        for part, a, b, unit in zip(parts, below, above, sizes[-1] / sizes, strict=False):
            low, change = terms.add(low, part, a * unit), terms.add(change, part, (b - a) * unit)
        step = terms.call("step", terms.add(terms.of_atom(space.atoms[column]), ONE, -threshold))
        yield Proposal(to_tape(terms.add(low, terms.multiply(step, change))))


def _split(x: Floats, table: Floats) -> tuple[float, float, list[float], list[float]]:
    """The least misfit of the table's last column by its others, fitted to each side of a threshold
    on x; that threshold; and both sides' coefficients."""
    order, count = np.argsort(x), table.shape[1] - 1
    x, grams = x[order], np.cumsum(table[order, :, None] * table[order, None, :], axis=0)
    cuts = count + np.flatnonzero(np.diff(x)[count : len(x) - count - 1] > 0)
    if not (len(cuts) and np.isfinite(grams[-1]).all()):
        return np.inf, 0.0, [], []
    sides = np.array([grams[cuts], grams[-1] - grams[cuts]])
    fitted = np.linalg.solve(sides[..., :-1, :-1] + 1e-10 * np.eye(count), sides[..., :-1, -1:])[
        ..., 0
    ]
    misfits = (sides[..., -1, -1] - (fitted * sides[..., -1, :-1]).sum(axis=-1)).sum(axis=0)
    best = int(misfits.argmin())
    low, high = x[cuts[best] : cuts[best] + 2].tolist()
    roundings = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
    threshold = 0.0 if low <= 0 < high else next((t for t in roundings if low <= t < high), low)
    below, above = fitted[:, best].tolist()
    return float(misfits[best]), threshold, below, above
