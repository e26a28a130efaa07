"""What both estimators share: their settings, and the views of a fitted model."""

import html
import warnings
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from cocgp.arrays import Floats, Indices
from cocgp.errors import InputError
from cocgp.estimator import frames
from cocgp.model import Model
from cocgp.parallel import usable_cores
from cocgp.search import fit
from cocgp.search.result import Result
from cocgp.settings import Settings
from cocgp.uncertainty import Constant

if TYPE_CHECKING:
    import sympy

_FIELDS = {
    "time_limit": "time",
    "max_generations": "generations",
    "n_jobs": "jobs",
    "random_state": "seed",
}


class FrontEntry(NamedTuple):
    size: int
    r2: float
    error: float
    formula: str


class SymbolicEstimator(BaseEstimator):
    time_limit: float | None
    max_generations: int | None
    callback: Callable[[Result], object] | None
    settings: Settings | None
    results_: list[Result]

    @property
    def model_(self) -> Model | list[Model]:
        return self._each(lambda model: model)  # type: ignore[no-any-return]

    @property
    def formula_(self) -> str | list[str]:
        return self._each(Model.text)  # type: ignore[no-any-return]

    @property
    def front_(self) -> list[FrontEntry] | list[list[FrontEntry]]:
        """The best formula of each size, smallest first."""

        def entries(model: Model) -> list[FrontEntry]:
            return [
                FrontEntry(f.size, f.r2, f.error, model.text(i)) for i, f in enumerate(model.front)
            ]

        return self._each(entries)  # type: ignore[no-any-return]

    @property
    def constants_(self) -> list[Constant] | list[list[Constant]]:
        """The chosen formula's, each with its `name`, `value` and standard `error`."""
        return self._each(lambda model: [*model.constants])  # type: ignore[no-any-return]

    def sympy(self, index: int | None = None) -> "sympy.Expr | list[sympy.Expr]":
        return self._each(lambda model: model.sympy(index))

    def latex(self, index: int | None = None) -> str | list[str]:
        from cocgp.export import export

        return self._each(lambda model: export(model, "latex", index))  # type: ignore[no-any-return]

    def export(
        self,
        to: str,
        out: Path | str | None = None,
        *,
        index: int | None = None,
        format: str | None = None,
        max_error: float | None = None,
        target: int = 0,
    ) -> str:
        """One target's formula as `sympy`, `latex`, `python`, `c`, `verilog` or `dot` source."""
        from cocgp.export import export

        check_is_fitted(self)
        return export(
            self.results_[target].model,
            to,
            index=index,
            format=format,
            out=out,
            max_error=max_error,
        )

    def save(self, path: Path | str, target: int = 0) -> None:
        """Writes one target's model as the JSON that `cocgp predict` and `cocgp export` read."""
        from cocgp.storage import save

        check_is_fitted(self)
        save(Path(path), self.results_[target].model)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        if hasattr(self, "results_"):
            from cocgp.readable import readable

            lines = "\n".join(f"{r.model.target} = {readable(r.model)}" for r in self.results_)
            bundle["text/plain"] += f"\n{lines}"
            if "text/html" in bundle:
                bundle["text/html"] += f"<pre>{html.escape(lines)}</pre>"
        return bundle

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Only a budget of generations, with no time limit beside it, fixes the result.
        timed = self.time_limit or getattr(self.settings, "time", None)
        counted = self.max_generations or getattr(self.settings, "generations", None)
        tags.non_deterministic = bool(timed or not counted)
        return tags

    def _each(self, view: Callable[[Model], Any]) -> Any:
        check_is_fitted(self)
        views = [view(result.model) for result in self.results_]
        return views[0] if len(views) == 1 else views

    def _settings(self, targets: int) -> Settings:
        """Each parameter that isn't at its default stands in for that field of `settings`."""
        given = {_FIELDS.get(name, name): value for name, value in self.get_params(False).items()}
        if not isinstance(given["seed"], Integral):
            given["seed"] = check_random_state(given["seed"]).randint(2**31)
        if isinstance(given["jobs"], Integral) and given["jobs"] < 0:
            given["jobs"] = max(usable_cores() + 1 + int(given["jobs"]), 1)
        if isinstance(units := given.get("units"), Mapping):
            given["units"] = ",".join(f"{name}={unit}" for name, unit in units.items())
        for name in ("functions", "define", "increasing", "decreasing"):
            if isinstance(value := given.get(name), str):
                given[name] = [value] if name == "define" else map(str.strip, value.split(","))
            given[name] = None if value is None else tuple(given[name])
        chosen = {
            field.name: value
            for field in fields(Settings)
            if (value := given.get(field.name)) is not None and value != field.default
        }
        settings = replace(self.settings or Settings(), **chosen)
        return replace(settings, time=settings.seconds and settings.seconds / targets)

    def _checked(
        self, X: Any, y: Any, weights: ArrayLike | None, groups: ArrayLike | None, **checks: Any
    ) -> tuple[Floats, Any, dict[str, Any]]:
        """The numbers of X, the target, and what else `cocgp.fit` is to know of the rows."""
        self._label_place, group = _label_place(X, groups), frames.name_of(groups, "group")
        X, labels = self._without_labels(X, groups)
        table, y = validate_data(self, X, y, dtype=np.float64, **checks)
        features = [*getattr(self, "feature_names_in_", (f"x{k}" for k in range(table.shape[1])))]
        if self._label_place is not None:
            table = np.delete(table, self._label_place, axis=1)
            group = features.pop(self._label_place)
        if weights is not None:
            weights = _check_sample_weight(weights, table, ensure_non_negative=True)
        return (
            table,
            y,
            {"weights": weights, "groups": labels, "group": group, "features": features},
        )

    def _inputs(self, X: Any, groups: ArrayLike | None, **checks: Any) -> tuple[Floats, Indices]:
        """X as the fitted formulas read it, and the rows whose labels the fit never saw."""
        check_is_fitted(self)
        X, labels = self._without_labels(X, groups)
        table = validate_data(self, X, dtype=np.float64, reset=False, **checks)
        if not (known := self.results_[0].model.groups):
            return table, np.zeros(0, np.int64)
        if labels is None or labels.shape != (len(table),):
            raise InputError("this model has groups, so predict needs a label for each row")
        if self._label_place is not None:
            table = np.delete(table, self._label_place, axis=1)
        table = known.widened(table, labels)
        if len(unseen := np.flatnonzero(~table[:, -len(known.labels) :].any(axis=1))):
            new = ", ".join(map(repr, known.unseen(labels)[:10]))
            warnings.warn(f"no prediction for a label that fit never saw: {new}", stacklevel=3)
        return table, unseen

    def _without_labels(self, X: Any, groups: ArrayLike | None) -> tuple[Any, Any]:
        """X with zeros for its column of labels, so that scikit-learn can check it; and those."""
        place = getattr(self, "_label_place", None)
        if place is None or len(getattr(X, "dtypes", ())) <= place:
            return X, None if groups is None else np.asarray(groups, object)
        return frames.with_zeros(X, place), frames.cells_of(X, place).astype(object)

    def _search(
        self, X: Floats, y: Floats, settings: Settings, earlier: Result | None, **more: Any
    ) -> Result:
        warm_state = earlier.warm_state if earlier else None
        result = fit(X, y, settings, progress=self.callback, resume=warm_state, warm=True, **more)
        if result.stopped:
            warnings.warn(f"kept the best formula so far: {result.stopped}", stacklevel=3)
        return result


def _label_place(X: Any, groups: ArrayLike | None) -> int | None:
    """Which column of a DataFrame holds the groups."""
    places = frames.label_places(X) if frames.is_frame(X) else []
    if len(places) + (groups is not None) > 1:
        names = ", ".join(str(X.columns[place]) for place in places)
        raise InputError(f"only one column may hold the groups; drop or encode the rest of {names}")
    if places and frames.lacks_a_cell(X, places[0]):
        raise InputError(f"{X.columns[places[0]]!r} has a missing label")
    return places[0] if places else None
