"""An island's task: to find the part that would best improve one formula at one site.

Near its fit, a formula responds linearly to a graft and to its own constants. So a part is as good
as its match, times the site's slope, to the residuals that those constants can't take up.
"""

import math
from typing import NamedTuple

import numpy as np

from cocgp.arrays import Floats
from cocgp.cgp.rows import orthonormalise
from cocgp.fitting import views
from cocgp.fitting.tape import ADD, NUMBER, OP, POWER, VALUE, Tape
from cocgp.search.auto.front import Entry
from cocgp.search.auto.grafts import Site
from cocgp.search.auto.space import Space

TASK_ROWS = 2048


class Task(NamedTuple):
    base: Entry
    site: Site
    gain: float  # what islands have lately gained on the base's front
    weight: Floats  # how the formula responds to the part, at each row
    basis: Floats  # orthonormal: the weight and the constants' effects, and last the residuals
    natural: Floats  # what a part with no constants would be, to first order, for a perfect fit

    @classmethod
    def of(cls, space: Space, base: Entry, site: Site, gain: float) -> "Task":
        rows = min(len(space.sample.y), TASK_ROWS)
        jacobian, (slope, value) = views.linearise(base.tape, space.sample, rows, site.place)
        weight = slope if site.root is None else slope * value
        natural = np.divide(jacobian[-1], weight, out=np.zeros(rows), where=weight != 0)
        if not base.form.terms and site.root is None:
            natural += value
        elif site.root is not None and natural.min() > -0.95 and natural.max() < 20:
            # Undoing the root makes the graft's effect exactly linear, however large it is.
            natural = (1 + natural) ** site.root if site.root else np.log1p(natural)
            jacobian[-1] = weight * natural
        basis = np.concatenate([weight[None], jacobian])
        orthonormalise(basis)
        weight = weight / (np.abs(weight).max() or 1)
        weight.flags.writeable = basis.flags.writeable = False
        return cls(base, site, gain, weight, basis, natural)


class Parts:
    """Every subformula of some donors, scored for a task."""

    def __init__(self, space: Space, task: Task, donors: list[Tape]) -> None:
        self._tape = tape = np.concatenate(donors)
        self._starts, nodes = views.outline(tape)
        ops, values = tape[:, OP], tape[:, VALUE]
        repeats = ((ops == POWER) & (values == 1)) | (ops == NUMBER)
        repeats[1:] |= (ops[1:] == ADD) & (ops[self._starts[:-1] - 1] == NUMBER)
        self._roots = np.flatnonzero(~repeats)
        self._nodes = nodes[self._roots]
        self._space, self._task = space, task
        self._ends = np.cumsum([len(donor) for donor in donors])
        self._values = views.values(tape, space.sample.columns, len(task.weight), self._roots)
        self._match = views.correlations(self._values, task.weight, task.basis)
        self.gains = -np.log(1 + 1e-12 - self._match**2)

    def best(self, rng: np.random.Generator) -> tuple[Tape, float]:
        """The part that gains most, net of a random price for its nodes, and that gain."""
        price = self._space.price(rng, self.gains.max() / 4)
        index = int(np.argmax(self.gains - price * self._nodes))
        root = self._roots[index]
        return self._tape[self._starts[root] : root + 1].copy(), float(self.gains[index])

    def of_donor(self, donor: int) -> tuple[float, Floats]:
        """A whole donor's gain, and each row's share in its match."""
        index = max(int(np.searchsorted(self._roots, self._ends[donor])) - 1, 0)
        basis, part = self._task.basis, self._values[index]
        if not self.gains[index] > 1e-9:
            return 0.0, np.zeros(len(part))
        novel = part - np.einsum("k,kr->r", np.einsum("kr,r->k", basis[:-1], part), basis[:-1])
        return float(self.gains[index]), novel * basis[-1] / math.sqrt(np.square(novel).sum())
