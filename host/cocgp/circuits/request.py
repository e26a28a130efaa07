"""What an export is asked for: one formula, over which inputs, and within what error."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cocgp.arrays import Floats
from cocgp.circuits.inputs import Span
from cocgp.circuits.parts import CLASS, columns_of, values
from cocgp.circuits.rewrites import with_fixed_columns
from cocgp.errors import InputError
from cocgp.formula.expression import Expression
from cocgp.model import Model
from cocgp.specification import is_whole

ALLOWED_SHARE = 0.01  # of the target's range, with no specification
FIT_SHARE = 0.25  # of the fit's own error; rounding then raises that by 3% at most
# Of the target's range, for an exact fit; the second if the first fails
FINEST_SHARES = 2**-16, 2**-12
BETWEEN_ROWS = 1.5  # times its worst row, a formula is taken to be off where the table has no row
# Of the best score's usual lead: the least and most that it may be off, and a last resort
LEAD_SHARES = 2**-12, 2**-8, 2**-5
LARGEST_WHOLE = 2**40  # a column of larger whole numbers is taken as real


@dataclass(frozen=True)
class Request:
    model: Model
    index: int
    max_error: float | None  # from the formula, if the user gave one

    def __post_init__(self) -> None:
        if self.max_error is not None and not self.max_error >= 0:
            raise InputError(f"--max-error must be zero or more, not {self.max_error}")

    @cached_property
    def formula(self) -> Expression:
        """With each column that never varied written as its value."""
        scales = enumerate(self.model.input_scales)
        fixed = {column: scale.low for column, scale in scales if scale.low == scale.high}
        return with_fixed_columns(self.model.front[self.index].expression, fixed)

    @cached_property
    def rows(self) -> dict[int, Floats]:
        """The training rows that the model keeps, by column."""
        return dict(enumerate(np.reshape(self.model.sample, (-1, len(self.model.features))).T))

    def span(self, column: int) -> Span:
        low, high, *_ = self.model.input_scales[column]
        known = self.model.specification
        whole = known.whole[column] if known else is_whole(np.r_[self.rows[column], low, high])
        return Span(low, high, whole and max(-low, high) <= LARGEST_WHOLE)

    @cached_property
    def spans(self) -> dict[int, Span]:
        return {column: self.span(column) for column in sorted(columns_of(self.formula))}

    @property
    def target_range(self) -> float:
        scale = self.model.target_scale
        return scale.high - scale.low or abs(scale.high) or 1.0

    @property
    def specified(self) -> float | None:
        """The error allowed on any row of the table. A larger `max_error` relaxes the fit's."""
        known = self.model.specification
        if known is None or known.max_error is None:
            return None
        return max(known.max_error, self.max_error or 0)

    @property
    def fit_error(self) -> float:
        """The formula's own worst error on the table. A model with a specification has it."""
        return self.model.front[self.index].worst_error or 0.0

    @cached_property
    def envelope(self) -> tuple[Floats, Floats, Floats] | None:
        """The formula at each value of its one column, and the least and greatest target there."""
        known = self.model.specification
        if not (known and known.envelope and self.index == self.model.chosen and self.spans):
            return None
        ((column, span),) = self.spans.items()
        exact = values(self.formula, {column: np.arange(span.low, span.high + 1)})
        bins = np.arange(len(exact)) // known.envelope.width
        lows, highs = np.take(known.envelope.lows, bins), np.take(known.envelope.highs, bins)
        return exact, exact + lows, exact + highs

    def strays(self) -> list[float]:
        """How far an automatic format may stray from the formula; a second choice may follow."""
        scale, given = self.target_range, self.max_error
        if self.formula.op == CLASS and given is None:
            return self._score_strays()
        if self.specified is not None:
            room, off = self.specified - self.fit_error, self.fit_error
            if self.envelope is None:
                room = max(room - (BETWEEN_ROWS - 1) * off, room / 2)
            return [min(max(room, 0), scale, math.inf if given is None else given)]
        if given is not None:
            return [min(given, scale)]
        little = min(FIT_SHARE * self.model.front[self.index].error, ALLOWED_SHARE * scale)
        return sorted({max(little, share * scale) for share in FINEST_SHARES})

    def _score_strays(self) -> list[float]:
        """Less than any kept row's lead, if it can be, so that those rows keep their classes."""
        scores = np.sort(np.broadcast_arrays(*(values(s, self.rows) for s in self.formula.args)), 0)
        leads = scores[-1] - scores[-2]
        usual = float(np.median(leads)) or 1.0
        finest, coarsest, last = (share * usual for share in LEAD_SHARES)
        return sorted({min(max(float(leads.min()) / 2, finest), coarsest), coarsest, last})

    def missed(self) -> InputError | None:
        """The refusal, if the formula itself misses the specification."""
        allowed = self.specified
        if allowed is None or self.fit_error <= allowed:
            return None
        meeting = [
            place
            for place, each in enumerate(self.model.front)
            if (each.worst_error or 0) <= allowed
        ]
        return refusal(
            f"the formula is off by up to {self.fit_error:.3g} on the table, past the "
            f"{allowed:.3g} specified",
            [
                f"take --index {meeting[0]}"
                if meeting
                else "fit for longer, or without a row that is wrong",
                *accept(2 * self.fit_error),
            ],
        )


def accept(error: float) -> list[str]:
    return [f"accept it with --max-error {error * 1.01:.3g}"] * math.isfinite(error)


def refusal(problem: str, remedies: list[str]) -> InputError:
    return InputError(f"{problem}; {', or '.join(remedies or ['pick another --index'])}")
