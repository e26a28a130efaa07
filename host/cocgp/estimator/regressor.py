"""The estimator for targets of numbers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import RegressorMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted

from cocgp import interruption
from cocgp.arrays import Floats, Indices
from cocgp.errors import InputError
from cocgp.estimator import frames
from cocgp.estimator.base import SymbolicEstimator
from cocgp.formula.evaluate import evaluate
from cocgp.objectives.losses import Loss, RowLoss
from cocgp.operators import Operator
from cocgp.search.result import Result
from cocgp.settings import Settings


class SymbolicRegressor(RegressorMixin, SymbolicEstimator):
    """Finds a short formula for each target.

    `settings` reaches every other field of `Settings`, and fills in for parameters left at their
    defaults. With neither `time_limit` nor `max_generations`, a fit takes ten seconds at most.
    Several targets share the time limit. `callback` sees the `Result` so far a few times a second.

    With several targets, the fitted attributes, `sympy` and `latex` give a list, one for each.
    """

    def __init__(
        self,
        time_limit: float | None = None,
        max_generations: int | None = None,
        tolerance: float | None = None,
        preset: str = "auto",
        device: str = "cpu",
        n_jobs: int | None = 1,
        random_state: int | np.random.RandomState | None = 0,
        *,
        loss: str | Loss | RowLoss | None = None,
        functions: Sequence[str | Operator] | str | None = None,
        max_size: int | None = None,
        lanes: int | None = None,
        format: str | None = None,
        template: str | None = None,
        start: str | None = None,
        define: Sequence[str] | str | None = None,
        units: Mapping[str, str] | str | None = None,
        increasing: Sequence[str] | str | None = None,
        decreasing: Sequence[str] | str | None = None,
        positive: bool = False,
        rate: str | None = None,
        max_error: float | None = None,
        cost: str | None = None,
        warm_start: bool = False,
        callback: Callable[[Result], object] | None = None,
        settings: Settings | None = None,
    ) -> None:
        self.time_limit = time_limit
        self.max_generations = max_generations
        self.tolerance = tolerance
        self.preset = preset
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.loss = loss
        self.functions = functions
        self.max_size = max_size
        self.lanes = lanes
        self.format = format
        self.template = template
        self.start = start
        self.define = define
        self.units = units
        self.increasing = increasing
        self.decreasing = decreasing
        self.positive = positive
        self.rate = rate
        self.max_error = max_error
        self.cost = cost
        self.warm_start = warm_start
        self.callback = callback
        self.settings = settings

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """`sigma` has each row's error bar, and `groups` its label. A DataFrame's one column of
        categories or text is taken as the groups."""
        earlier = getattr(self, "results_", None) if self.warm_start else None
        names = getattr(y, "columns", [frames.name_of(y, "y")])
        if self._settings(1).rate is not None:
            X = _with_target(X, y)
        table, targets, sides = self._checked(
            X, y, sample_weight, groups, reset=not earlier, multi_output=True, y_numeric=True
        )
        targets = targets.reshape(len(targets), -1).T
        if len(names) != len(targets) or not all(isinstance(name, str) for name in names):
            names = ["y"] if len(targets) == 1 else [f"y{i}" for i in range(len(targets))]
        if earlier and len(earlier) != len(targets):
            raise ValueError(f"a warm start needs {len(earlier)} targets, as in the last fit")
        sides["sigma"] = None if sigma is None else _bars(sigma, len(table))
        settings, results = self._settings(len(targets)), []
        for index, (name, target) in enumerate(zip(names, targets, strict=True)):
            if settings.rate is not None:
                name = sides["features"][(target[:, None] == table).all(axis=0).argmax()]
            before = earlier[index] if earlier else None
            results.append(self._search(table, target, settings, before, target=name, **sides))
            if results[-1].stopped:
                settings = replace(settings, time=1e-9, device="cpu", format=None)
        self.results_ = results
        return self

    def predict(
        self,
        X: ArrayLike,
        index: int | None = None,
        return_std: bool = False,
        groups: ArrayLike | None = None,
    ) -> Floats | tuple[Floats, Floats]:
        """The chosen formula at each row, or entry `index` of the front. With `return_std`, also
        the standard deviation of a new measurement there."""
        table, unseen = self._inputs(X, groups, ensure_all_finite=False)
        models = [result.model for result in self.results_]
        with interruption.deferred(patience=0):
            columns = [
                evaluate(m.entry(index).expression, table, self._refuse_gaps) for m in models
            ]
        if return_std:
            return _joined(columns, unseen), _joined([m.std(table, index) for m in models], unseen)
        return _joined(columns, unseen)

    @property
    def noise_(self) -> str | list[str | None] | None:
        return self._each(lambda model: model.noise)  # type: ignore[no-any-return]

    @property
    def outliers_(self) -> list[int] | list[list[int]]:
        """The rows, counted from 0, that were left out of the fit as they look wrong."""
        check_is_fitted(self)
        rows = [[*result.outliers] for result in self.results_]
        return rows[0] if len(rows) == 1 else rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _refuse_gaps(self, rows: Floats) -> None:
        """scikit-learn's own check costs as much as a formula, so it only words the error."""
        if not get_config()["assume_finite"] and not np.isfinite(rows).all():
            assert_all_finite(rows, estimator_name=type(self).__name__, input_name="X")


def _with_target(X: Any, y: Any) -> Any:
    """A rate depends on the quantity itself, so `predict` must find that among the columns."""
    if not frames.is_frame(X):
        X, y = np.asarray(X), np.reshape(y, (len(X), -1))
        return np.column_stack([X, *(own for own in y.T if not (own[:, None] == X).all(0).any())])
    targets = np.asarray(y).reshape(len(X), -1).T
    names = getattr(y, "columns", [frames.name_of(y, "y"), *range(1, len(targets))])
    present = [frames.cells_of(X, place) for place in range(X.shape[1])]
    present = [cells for cells in present if cells.dtype != object]
    columns = {
        str(name): own
        for name, own in zip(names, targets, strict=True)
        if not any(np.array_equal(own, cells) for cells in present)
    }
    return frames.with_columns(X, columns)


def _joined(columns: list[Floats], unseen: Indices) -> Floats:
    joined = columns[0] if len(columns) == 1 else np.column_stack(columns)
    joined[unseen] = np.nan
    return joined


def _bars(sigma: ArrayLike, rows: int) -> Floats:
    try:
        return np.broadcast_to(np.asarray(sigma, np.float64).squeeze(), rows)
    except ValueError:
        raise InputError("sigma must be one number, or one for each row") from None
