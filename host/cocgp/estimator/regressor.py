"""The estimator for targets of numbers."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import RegressorMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted, validate_data

from cocgp import interruption
from cocgp.arrays import Floats, Indices
from cocgp.errors import InputError
from cocgp.estimator.base import SymbolicEstimator, checked_weights
from cocgp.formula.evaluate import evaluate
from cocgp.objectives.losses import Loss, RowLoss
from cocgp.operators import Operator
from cocgp.search.result import Result
from cocgp.settings import Settings
from cocgp.uncertainty import Constant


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
        names = getattr(y, "columns", [getattr(y, "name", None)])
        self._label_place = _label_place(X, groups)
        group = getattr(groups, "name", None)
        X, labels = self._without_labels(X, groups)
        table, targets = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True, reset=not earlier
        )
        features = [*getattr(self, "feature_names_in_", (f"x{k}" for k in range(table.shape[1])))]
        if self._label_place is not None:
            table = np.delete(table, self._label_place, axis=1)
            group = features.pop(self._label_place)
        targets = targets.reshape(len(targets), -1).T
        if len(names) != len(targets) or not all(isinstance(name, str) for name in names):
            names = ["y"] if len(targets) == 1 else [f"y{i}" for i in range(len(targets))]
        if earlier and len(earlier) != len(targets):
            raise ValueError(f"a warm start needs {len(earlier)} targets, as in the last fit")
        sides = {
            "weights": checked_weights(sample_weight, table),
            "sigma": None if sigma is None else np.broadcast_to(sigma, len(table)),
            "groups": labels,
            "group": group if isinstance(group, str) else "group",
            "features": features,
        }
        settings, results = self._settings(len(targets)), []
        for index, (name, target) in enumerate(zip(names, targets, strict=True)):
            if settings.rate is not None:
                name = features[_place_of_target(table, target)]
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
        check_is_fitted(self)
        X, labels = self._without_labels(X, groups)
        table = validate_data(self, X, dtype=np.float64, reset=False, ensure_all_finite=False)
        models, unseen = [result.model for result in self.results_], np.zeros(0, np.int64)
        if known := models[0].groups:
            if labels is None or labels.shape != (len(table),):
                raise InputError("this model has groups, so predict needs a label for each row")
            if self._label_place is not None:
                table = np.delete(table, self._label_place, axis=1)
            table, unseen = known.widened(table, labels), np.flatnonzero(known.codes(labels) < 0)
            if len(unseen):
                new = ", ".join(map(repr, known.unseen(labels)[:10]))
                warnings.warn(f"no prediction for a label that fit never saw: {new}", stacklevel=2)
        with interruption.deferred(patience=0):
            columns = [
                evaluate(m.entry(index).expression, table, self._refuse_gaps) for m in models
            ]
        if return_std:
            return _joined(columns, unseen), _joined([m.std(table, index) for m in models], unseen)
        return _joined(columns, unseen)

    @property
    def constants_(self) -> list[Constant] | list[list[Constant]]:
        """The chosen formula's, each with its `name`, `value` and standard `error`."""
        return self._each(lambda model: [*model.constants])  # type: ignore[no-any-return]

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

    def _without_labels(self, X: Any, groups: ArrayLike | None) -> tuple[Any, Any]:
        """X with zeros for its column of labels, so that scikit-learn can check it; and those."""
        place = getattr(self, "_label_place", None)
        if place is None or len(getattr(X, "dtypes", ())) <= place:
            return X, None if groups is None else np.asarray(groups, object)
        plain = X.copy()
        plain.isetitem(place, 0.0)
        return plain, X.iloc[:, place].to_numpy(object)

    def _refuse_gaps(self, rows: Floats) -> None:
        """scikit-learn's own check costs as much as a formula, so it only words the error."""
        if not get_config()["assume_finite"] and not np.isfinite(rows).all():
            assert_all_finite(rows, estimator_name=type(self).__name__, input_name="X")


def _label_place(X: Any, groups: ArrayLike | None) -> int | None:
    """Which column of a pandas DataFrame holds categories, or text that isn't numbers."""
    if not (hasattr(X, "iloc") and X.ndim == 2):
        return None
    from pandas import to_numeric

    places = [
        place
        for place, kind in enumerate(X.dtypes)
        if kind.name == "category"
        or (kind.kind == "O" and to_numeric(X.iloc[:, place], errors="coerce").isna().all())
    ]
    if len(places) + (groups is not None) > 1:
        names = ", ".join(str(X.columns[place]) for place in places)
        raise InputError(f"only one column may hold the groups; drop or encode the rest of {names}")
    if places and X.iloc[:, places[0]].isna().any():
        raise InputError(f"{X.columns[places[0]]!r} has a missing label")
    return places[0] if places else None


def _place_of_target(X: Floats, y: Floats) -> int:
    """A rate depends on the quantity itself, so `predict` must find that among the columns."""
    if not len(places := np.flatnonzero((y[:, None] == X).all(axis=0))):
        raise InputError("with a rate, y must be one of X's columns too")
    return int(places[0])


def _joined(columns: list[Floats], unseen: Indices) -> Floats:
    joined = columns[0] if len(columns) == 1 else np.column_stack(columns)
    joined[unseen] = np.nan
    return joined
