"""The scikit-learn estimator: a thin shell over `cocgp.search.fit`."""

import html
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import assert_all_finite, check_random_state
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from cocgp import interruption
from cocgp.arrays import Floats
from cocgp.formula.evaluate import evaluate
from cocgp.model import Model
from cocgp.parallel import usable_cores
from cocgp.search import fit
from cocgp.search.result import Result
from cocgp.settings import Settings
from cocgp.uncertainty import Constant

if TYPE_CHECKING:
    import sympy


class FrontEntry(NamedTuple):
    size: int
    r2: float
    error: float
    formula: str


class SymbolicRegressor(RegressorMixin, BaseEstimator):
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
        loss: str | None = None,
        functions: Sequence[str] | str | None = None,
        max_size: int | None = None,
        lanes: int | None = None,
        format: str | None = None,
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
        self.warm_start = warm_start
        self.callback = callback
        self.settings = settings

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        earlier = getattr(self, "results_", None) if self.warm_start else None
        names = getattr(y, "columns", [getattr(y, "name", None)])
        table, targets = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True, reset=not earlier
        )
        targets = targets.reshape(len(targets), -1).T
        if len(names) != len(targets) or not all(isinstance(name, str) for name in names):
            names = ["y"] if len(targets) == 1 else [f"y{i}" for i in range(len(targets))]
        if earlier and len(earlier) != len(targets):
            raise ValueError(f"a warm start needs {len(earlier)} targets, as in the last fit")
        weights = None
        if sample_weight is not None:
            weights = _check_sample_weight(sample_weight, table, ensure_non_negative=True)
        settings, results = self._settings(len(targets)), []
        for index, (name, target) in enumerate(zip(names, targets, strict=True)):
            result = fit(
                table,
                target,
                settings,
                weights=weights,
                features=getattr(self, "feature_names_in_", None),
                target=name,
                progress=self.callback,
                resume=earlier[index].warm_state if earlier else None,
                warm=True,
            )
            results.append(result)
            if result.stopped:
                warnings.warn(f"kept the best formula so far: {result.stopped}", stacklevel=2)
                settings = replace(settings, time=1e-9, device="cpu", format=None)
        self.results_ = results
        return self

    def predict(
        self, X: ArrayLike, index: int | None = None, return_std: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """The chosen formula at each row, or entry `index` of the front. With `return_std`, also
        the standard deviation of a new measurement there."""
        check_is_fitted(self)
        table = validate_data(self, X, dtype=np.float64, reset=False, ensure_all_finite=False)
        with interruption.deferred(patience=0):
            columns = [
                evaluate(result.model.entry(index).expression, table, self._refuse_gaps)
                for result in self.results_
            ]
        if return_std:
            return _joined(columns), _joined([r.model.std(table, index) for r in self.results_])
        return _joined(columns)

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
        tags.target_tags.multi_output = True
        # Only a budget of generations, with no time limit beside it, fixes the result.
        timed = self.time_limit or getattr(self.settings, "time", None)
        counted = self.max_generations or getattr(self.settings, "generations", None)
        tags.non_deterministic = bool(timed or not counted)
        return tags

    def _refuse_gaps(self, rows: Floats) -> None:
        """scikit-learn's own check costs as much as a formula, so it only words the error."""
        if not get_config()["assume_finite"] and not np.isfinite(rows).all():
            assert_all_finite(rows, estimator_name=type(self).__name__, input_name="X")

    def _each(self, view: Callable[[Model], Any]) -> Any:
        check_is_fitted(self)
        views = [view(result.model) for result in self.results_]
        return views[0] if len(views) == 1 else views

    def _settings(self, targets: int) -> Settings:
        seed, jobs, functions = self.random_state, self.n_jobs, self.functions
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        if isinstance(jobs, Integral) and jobs < 0:
            jobs = max(usable_cores() + 1 + int(jobs), 1)
        if isinstance(functions, str):
            functions = [name.strip() for name in functions.split(",")]
        given: dict[str, Any] = {
            "time": self.time_limit,
            "generations": self.max_generations,
            "jobs": jobs,
            "seed": seed,
            "functions": None if functions is None else tuple(functions),
        }
        for name in ("tolerance", "preset", "device", "loss", "max_size", "lanes", "format"):
            given[name] = getattr(self, name)
        chosen = {k: v for k, v in given.items() if v is not None and v != getattr(Settings, k)}
        settings = replace(self.settings or Settings(), **chosen)
        return replace(settings, time=settings.seconds and settings.seconds / targets)


def _joined(columns: list[Floats]) -> Floats:
    return columns[0] if len(columns) == 1 else np.column_stack(columns)
