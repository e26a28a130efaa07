"""Fits constants under any scoring of the rows: from near their values, or from no guess at all."""

import math
from contextlib import suppress

import numpy as np

from cocgp.arrays import Floats
from cocgp.knowledge.dimensions import of_constants
from cocgp.search.guided.fits import Fit
from cocgp.search.guided.rows import Rows

DRAWS, DESCENTS, STEPS = 12, 2, 25  # for one restart: guesses, those followed, and how far
LEAST_DAMPING, MOST_DAMPING = 1e-15, 1e6


class Descent:
    """Levenberg-Marquardt that solves afresh for the linear constants after each step, which
    straightens most narrow valleys (Golub and Pereyra's variable projection)."""

    def __init__(self, fit: Fit, rows: Rows) -> None:
        self._rows = rows
        owners = np.repeat(np.arange(len(fit.values)), [len(own) for own in fit.values])
        self._linear = np.isin(owners, fit.linear_constants())

    def solved(self, fit: Fit) -> tuple[float, Fit]:
        """With only the linear constants moved; and the total that it then has."""
        rows, linear = self._rows, self._linear
        values, slopes = fit.linearised(rows.X, rows.codes)
        total = rows.total(values)
        if linear.any() and math.isfinite(total):
            vector = fit.vector
            move = _step(*rows.linearised(values, slopes[linear]), LEAST_DAMPING)
            vector[linear] += move
            moved = fit.moved_to(vector)
            if (lower := rows.total(moved.predict(rows.X, rows.codes))) < total:
                return lower, moved
        return total if total < math.inf else math.inf, fit

    def run(self, fit: Fit, steps: int, precision: float = 1e-5) -> tuple[float, Fit]:
        """Stops once a step gains less than that share of the total."""
        rows, damping, system = self._rows, 1e-4, None
        total, fit = self.solved(fit)
        for _ in range(steps if fit.values and total < math.inf else 0):
            system = system or rows.linearised(*fit.linearised(rows.X, rows.codes))
            move = _step(*system, np.where(self._linear, LEAST_DAMPING, damping))
            reached, trial = self.solved(fit.moved_to(fit.vector + move))
            is_settled = abs(total - reached) <= precision * total and damping < 1e-3
            if reached < total:
                total, fit, system, damping = reached, trial, None, max(damping / 10, LEAST_DAMPING)
            else:
                damping = max(damping * 20, 1e-8)
            if is_settled or damping > MOST_DAMPING:
                break
        return total, fit


def _step(residuals: Floats, slopes: Floats, damping: Floats | float) -> Floats:
    gram = slopes @ slopes.T
    lengths = np.sqrt(gram.diagonal())
    lengths[lengths == 0] = 1
    gram /= lengths * lengths[:, None]
    gram.flat[:: len(gram) + 1] += damping
    with suppress(np.linalg.LinAlgError):
        return np.linalg.solve(gram, slopes @ residuals / lengths) / lengths
    return np.zeros(len(gram))


class Restarts:
    """Guesses at a formula's named constants, of the sizes that its columns suggest."""

    def __init__(self, fit: Fit, rows: Rows) -> None:
        linear = fit.linear_constants()
        self.guessed = [index for index in range(len(fit.names)) if index not in linear]
        # Were each column in a unit of its own, a constant's unit would show what it scales with.
        units = np.eye(rows.X.shape[1] + 1)
        self._has_step = any(node.op == "step" for node in fit.expression.walk())
        self._powers = of_constants(fit.expression, [1.0] * len(fit.values), units)[0]

    def best(self, leaders: list[Fit], rows: Rows, rng: np.random.Generator) -> tuple[float, Fit]:
        """The best that some guesses lead to. Most keep part of a leader, above all the first."""
        descent = Descent(leaders[0], rows)
        guesses = [descent.solved(self._guess(leaders, rows, rng)) for _ in range(DRAWS)]
        guesses.sort(key=lambda pair: pair[0])
        # The best guesses are often near what is known already, so a random one goes too.
        followed = [guesses[0], *(guesses[rng.integers(DRAWS // 2)] for _ in range(DESCENTS - 1))]
        ends = [descent.run(fit, STEPS, 1e-4) for _, fit in [*followed, (0, leaders[0])]]
        return min(ends, key=lambda pair: pair[0])

    def _guess(self, leaders: list[Fit], rows: Rows, rng: np.random.Generator) -> Fit:
        fit = leaders[rng.integers(len(leaders)) * (rng.random() < 0.5)]
        values, share = np.array(fit.typical), rng.choice([0.3, 0.6, 1.0])
        drawn = [index for index in self.guessed if rng.random() < share]
        for index in drawn or rng.permutation(self.guessed)[:1].tolist():
            value = self._value(self._powers[index], rows, rng)
            if self._has_step and rng.random() < 0.5:  # no slope leads a threshold to its place
                value = (
                    values[index] + (value - values[index]) * rng.normal() * 100 ** -rng.random()
                )
            values[index] = value
        # A leader's linear constants may be huge and cancel, which no single step would undo.
        values[[k for k in range(len(fit.names)) if k not in self.guessed]] = 1.0
        return fit.shared(values.tolist())

    def _value(self, powers: Floats, rows: Rows, rng: np.random.Generator) -> float:
        sign, draw = 1 if rng.random() < 0.75 else -1, rng.random()
        used = np.flatnonzero(powers)
        if draw < 0.1 or not len(used):
            return float(sign * 10 ** rng.normal(0, 3 if draw < 0.1 else 0.7))
        columns = [rows.X[:, place] if place < rows.X.shape[1] else rows.y for place in used]
        if draw < 0.45 and powers[used].tolist() == [1]:  # a centre or a level
            return float(rng.choice(columns[0]))
        sizes = [np.ptp(c) if draw < 0.75 else abs(rng.choice(c)) for c in columns]
        scaled = np.array(sizes) * 10 ** rng.normal(-0.5, 0.7, len(used))
        return float(sign * np.prod(np.where(scaled > 0, scaled, 1) ** powers[used]))
