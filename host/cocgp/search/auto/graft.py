"""The graft stage: where a formula could take a new part, and what it lacks there.

Near its fit, a formula responds linearly to a graft and to its own constants. So a part is as good
as its match, times the site's slope, to the residuals that those constants can't take up.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cocgp.arrays import Floats, Indices
from cocgp.fitting import screening, views
from cocgp.fitting.sample import Sample
from cocgp.fitting.tape import ADD, EXP, FIXED, FREE, NUMBER, OP, POWER, RESTING, VALUE, Row, Tape
from cocgp.search.auto import edits
from cocgp.search.auto.edits import MULTIPLY, pick
from cocgp.search.auto.front import Entry
from cocgp.search.auto.sample import Space

# Shares of the sites that add to the whole formula, multiply it, multiply a term, and add to a sum
_ROOT_SUM, _ROOT_PRODUCT, _TERM, _SUM = np.cumsum([0.3, 0.15, 0.25, 0.18]).tolist()
INVERTIBLE = (-0.95, 20.0)  # relative changes of a site for which a root can be undone


class Site(NamedTuple):
    """An instruction whose value will have b + a·part added to it, or be multiplied by that to the
    power 1/`root`. A root of zero is the limit, exp(a·part)."""

    place: int
    root: int | None = None


class Gap(NamedTuple):
    """What a formula lacks at one site."""

    tape: Tape
    site: Site
    view: Sample
    weight: Floats  # how the formula responds to the part, at each row
    basis: Floats  # orthonormal: the constants' effects and the weight, and last the residuals
    powers: Sequence[int] = ()  # columns whose fitted powers will multiply the site too


class Outlook(NamedTuple):
    """How the search is going, as far as a move needs to know."""

    gain: float  # what islands have lately gained on the front being built on
    rows: int  # that show a gain of that size
    lawful: bool  # whether the table is fitted so well that it may well follow a law


class Proposal(NamedTuple):
    """A formula to refine. With a `view`, it must first gain on its base there."""

    tape: Tape
    view: Sample | None = None
    gain: float = 1.0  # that is hoped for


def choose_site(tape: Tape, roots: Sequence[int], rng: np.random.Generator) -> Site:
    last, draw = len(tape) - 1, rng.random()
    if draw < _ROOT_SUM or (last == 0 and rng.random() < 0.5):
        return Site(last)
    if draw < _ROOT_PRODUCT or last == 0:
        return Site(last, pick(roots, rng))
    adds = np.flatnonzero(tape[:, OP] == ADD)
    if draw < _TERM:
        return Site(pick(adds, rng) - 1, pick(roots, rng))
    powers = np.flatnonzero(tape[:, OP] == POWER)
    return Site(pick(adds, rng) if draw < _SUM or not len(powers) else pick(powers, rng) - 1)


def choose_noise(space: Space, base: Entry, rng: np.random.Generator) -> int:
    is_other = rng.random() < space.chances.other_noise
    return pick(range(len(space.noises)), rng) if is_other else base.noise


def choose_view(space: Space, base: Entry, rng: np.random.Generator) -> Sample:
    noise = choose_noise(space, base, rng)
    view = (space.weighted if rng.random() < space.chances.first_order else space.stretched)[noise]
    return view.without(base.outliers) if rng.random() < space.chances.no_outliers else view


def gaps(
    tape: Tape, sites: Sequence[Site], view: Sample, rows: int, powers: Sequence[int] = ()
) -> list[Gap]:
    """Linearises once for all the sites. Those that multiply get free `powers` of some columns."""
    places = np.array([site.place for site in sites])
    jacobian, slopes, values = views.linearise(tape, view, rows, places)
    residuals, found = jacobian[-1], []
    screening.extend(jacobian[:-1], 0)
    logs = np.log(view.columns[list(powers), :rows])
    for site, slope, value in zip(sites, slopes, values, strict=True):
        weight, wanted = slope if site.root is None else slope * value, residuals
        if site.root is not None and not view.link:
            change = np.divide(residuals, weight, out=np.zeros(rows), where=weight != 0)
            if change.min() > INVERTIBLE[0] and change.max() < INVERTIBLE[1]:
                # Undoing the root makes the graft's effect exactly linear, however large it is.
                wanted = weight * ((1 + change) ** site.root if site.root else np.log1p(change))
        own = () if site.root is None else powers
        basis = np.concatenate([jacobian[:-1], logs[: len(own)] * weight, [weight, wanted]])
        screening.extend(basis, len(jacobian) - 1)
        found.append(Gap(tape, site, view, weight / (np.abs(weight).max() or 1), basis, own))
    return found


def some_gaps(
    space: Space, base: Entry, outlook: Outlook, count: int, rng: np.random.Generator
) -> list[Gap]:
    """At random sites."""
    tape, powers = base.tape, []
    if outlook.lawful and space.vocabulary.real_powers and rng.random() < space.chances.free_powers:
        tape = edits.loosened(tape, unsign=False)
        views.use_signs(tape, space.sample, real_powers=True)
        if rng.random() < space.chances.more_powers:
            powers = edits.some(space.positive, space.tuning.columns, rng)
    sites = {choose_site(tape, space.vocabulary.roots, rng): 0 for _ in range(count)}
    return gaps(tape, [*sites], choose_view(space, base, rng), outlook.rows, powers)


def grafted(gap: Gap, parts: Sequence[Tape], gain: float) -> Proposal:
    root, before, zeros = gap.site.root, (NUMBER, 1, FREE), [0.0] * len(parts)
    after: list[Row]
    if root is None:
        before, after = (NUMBER, 0, FREE), [(ADD, 1, FIXED)]
    elif root == 0:
        before, after = (NUMBER, 0, FIXED), [(EXP, 0, FIXED), MULTIPLY]
    else:
        after = [(POWER, 1 / root, RESTING), MULTIPLY]
    tape = edits.insert(gap.tape, gap.site.place, edits.total(parts, zeros, before), after)
    return Proposal(edits.widen(tape, gap.site.place, gap.powers), gap.view, gain)


class Parts:
    """Every subformula of some donors, scored for a gap."""

    def __init__(self, space: Space, gap: Gap, donors: list[Tape]) -> None:
        self._tape = tape = np.concatenate(donors)
        self._starts, nodes = views.outline(tape)
        ops, values = tape[:, OP], tape[:, VALUE]
        repeats = ((ops == POWER) & (values == 1)) | (ops == NUMBER)
        repeats[1:] |= (ops[1:] == ADD) & (ops[self._starts[:-1] - 1] == NUMBER)
        self._roots: Indices = np.flatnonzero(~repeats)
        self._nodes = nodes[self._roots]
        self._space, self._gap = space, gap
        self._bounds = np.cumsum([0, *map(len, donors)])
        self._values = views.values(tape, space.sample.columns, len(gap.weight), self._roots)
        self.gains = screening.gains(self._values, gap.weight, gap.basis)

    def best(self, rng: np.random.Generator) -> tuple[Tape, float]:
        """The part that gains most, net of a random price for its nodes, and that gain."""
        price = self._space.price(rng, self.gains.max() / 4)
        index = int(np.argmax(self.gains - price * self._nodes))
        root = self._roots[index]
        return self._tape[self._starts[root] : root + 1].copy(), float(self.gains[index])

    def of_donor(self, donor: int) -> tuple[float, Floats]:
        """A whole donor's gain, and each row's share in its match. A constant has neither."""
        first, end = np.searchsorted(self._roots, self._bounds[donor : donor + 2])
        basis = self._gap.basis
        if first == end or not self.gains[end - 1] > 1e-9:
            return 0.0, np.zeros(basis.shape[1])
        part = self._values[end - 1]
        novel = part - np.einsum("k,kr->r", np.einsum("kr,r->k", basis[:-1], part), basis[:-1])
        return float(self.gains[end - 1]), novel * basis[-1] / math.sqrt(np.square(novel).sum())
