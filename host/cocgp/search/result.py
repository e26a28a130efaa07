"""What a search reports, while it runs and when it ends."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from cocgp.model import Model


class Step(NamedTuple):
    """A point on the search's trace."""

    seconds: float
    generations: int
    error: float  # of the best program so far, on all rows
    predicted: float  # the current parent's score for each row of its predictor, or NaN


@dataclass(frozen=True)
class Result:
    model: Model
    solved: bool
    seed: int
    generations: int
    search_seconds: float
    node_evaluations: int
    point_evaluations: int  # programs × rows really computed
    nominal_point_evaluations: int  # as the paper counts: every offspring
    cycles: int | None
    trace: tuple[Step, ...]
    predictor_rows: tuple[int, ...]  # the table's rows in the latest predictor
    checkpoint: dict[str, Any]  # plain JSON; `fit(..., resume=checkpoint)` goes on from it
    stopped: str | None = None  # why the search ended early: Ctrl-C, or a device's failure
    outliers: tuple[int, ...] = ()  # the rows that look wrong, and were left out of the fit
    warm_state: dict[str, Any] | None = None  # like the checkpoint, but of the very end
