"""What the generation loop asks of a genotype."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Members(NamedTuple):
    """A row for each member of the pool."""

    genomes: NDArray[np.int64]
    graphs: NDArray[np.int64]
    trails: NDArray[np.int64]


class Genotype(NamedTuple):
    """Two kernels of (members, pool, recipe), which also set their members' graphs and sizes."""

    seed: Callable[..., None]  # fills the population at random
    breed: Callable[..., None]  # fills the children from `pool.parents`
    recipe: Any
