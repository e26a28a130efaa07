"""The estimator for a target of labels."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from cocgp.arrays import Floats
from cocgp.estimator.base import SymbolicEstimator
from cocgp.estimator.frames import name_of
from cocgp.knowledge.groups import as_label
from cocgp.operators import Operator
from cocgp.search.result import Result
from cocgp.settings import Settings


class SymbolicClassifier(ClassifierMixin, SymbolicEstimator):
    """Finds a short formula for each class's score. The greatest score wins, and probabilities are
    in proportion to exp(score). The parameters mean what they do for `SymbolicRegressor`."""

    def __init__(
        self,
        time_limit: float | None = None,
        max_generations: int | None = None,
        device: str = "cpu",
        n_jobs: int | None = 1,
        random_state: int | np.random.RandomState | None = 0,
        *,
        functions: Sequence[str | Operator] | str | None = None,
        define: Sequence[str] | str | None = None,
        max_size: int | None = None,
        template: str | None = None,
        start: str | None = None,
        units: Mapping[str, str] | str | None = None,
        increasing: Sequence[str] | str | None = None,
        decreasing: Sequence[str] | str | None = None,
        cost: str | None = None,
        warm_start: bool = False,
        callback: Callable[[Result], object] | None = None,
        settings: Settings | None = None,
    ) -> None:
        self.time_limit = time_limit
        self.max_generations = max_generations
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.functions = functions
        self.define = define
        self.max_size = max_size
        self.template = template
        self.start = start
        self.units = units
        self.increasing = increasing
        self.decreasing = decreasing
        self.cost = cost
        self.warm_start = warm_start
        self.callback = callback
        self.settings = settings

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """`groups` has each row's label. So has a DataFrame's one column of categories or text."""
        earlier = getattr(self, "results_", None) if self.warm_start else None
        table, labels, sides = self._checked(X, y, sample_weight, groups, reset=not earlier)
        check_classification_targets(labels)
        self.classes_, indices = np.unique(labels, return_inverse=True)
        result = self._search(
            table,
            indices.astype(float),
            self._settings(1),
            earlier[0] if earlier else None,
            classes=[*map(as_label, self.classes_.tolist())],
            target=name_of(y, "y"),
            **sides,
        )
        self.results_ = [result]
        return self

    def predict_proba(
        self, X: ArrayLike, index: int | None = None, groups: ArrayLike | None = None
    ) -> Floats:
        """A column for each of `classes_`. Where a score is undefined, or a row's group was never
        seen, all are equally likely."""
        table, unseen = self._inputs(X, groups)
        chances = self.results_[0].model.probabilities(table, index)
        if count := np.count_nonzero(np.isnan(chances[:, 0])):
            warnings.warn(f"the formula is undefined on {count:,} of the rows", stacklevel=2)
        chances[unseen] = np.nan
        return np.nan_to_num(chances, nan=1 / len(self.classes_))

    def predict(
        self, X: ArrayLike, index: int | None = None, groups: ArrayLike | None = None
    ) -> NDArray[Any]:
        winners = self.predict_proba(X, index, groups).argmax(axis=1)
        return np.asarray(self.classes_[winners])
