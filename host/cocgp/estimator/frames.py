"""What the estimators need of a DataFrame, whether it is pandas's or Polars's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and hasattr(X, "dtypes")


def cells_of(frame: Any, place: int) -> NDArray[Any]:
    own = frame.iloc[:, place] if hasattr(frame, "iloc") else frame.to_series(place)
    return np.asarray(own.to_numpy())


def lacks_a_cell(frame: Any, place: int) -> bool:
    if hasattr(frame, "iloc"):
        return bool(frame.iloc[:, place].isna().any())
    return bool(frame.to_series(place).has_nulls())


def label_places(frame: Any) -> list[int]:
    """Of the columns that hold categories, or text that isn't numbers."""
    if not hasattr(frame, "iloc"):
        import polars as pl

        return [
            place
            for place, own in enumerate(frame)
            if own.dtype in (pl.Categorical, pl.Enum)
            or (own.dtype == pl.String and own.cast(float, strict=False).is_null().all())
        ]
    from pandas import to_numeric

    return [
        place
        for place, kind in enumerate(frame.dtypes)
        if kind.name == "category"
        or (kind.kind == "O" and to_numeric(frame.iloc[:, place], errors="coerce").isna().all())
    ]


def with_columns(frame: Any, columns: Mapping[str, NDArray[Any]]) -> Any:
    return frame.assign(**columns) if hasattr(frame, "iloc") else frame.with_columns(**columns)


def with_zeros(frame: Any, place: int) -> Any:
    if not hasattr(frame, "iloc"):
        return with_columns(frame, {frame.columns[place]: np.zeros(len(frame))})
    plain = frame.copy(deep=False)
    plain.isetitem(place, 0.0)
    return plain


def name_of(column: Any, default: str) -> str:
    name = getattr(column, "name", None)
    return name if name and isinstance(name, str) else default
