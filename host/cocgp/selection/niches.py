"""EACP's niche rule: a program competes only with programs of its own size."""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import ArrayLike, NDArray


@register_jitable
def crowds(rival_size: Any, rival_error: Any, size: Any, error: Any) -> Any:
    """Equation 1's x: whether a rival is of the same size and at least as good.

    It takes numbers or arrays, in plain Python or inside a kernel.
    """
    return (rival_size == size) & (rival_error <= error)


def best_of_size(sizes: ArrayLike, errors: ArrayLike) -> NDArray[np.bool_]:
    """Marks the one best member of each size. The earlier member wins a tie, and NaN never wins."""
    size, error = np.asarray(sizes), np.asarray(errors, dtype=np.float64)
    crowded = crowds(size, error, size[:, None], error[:, None])
    beaten = crowded & (~crowded.T | np.tri(len(size), k=-1, dtype=bool))
    return ~beaten.any(axis=1) & ~np.isnan(error)
