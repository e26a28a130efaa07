"""The CPU device's arithmetic: each function and loss on rows of float32, a vector at a time."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from cocgp.numerics.simd import (
    SINGLES,
    inlined,
    like,
    load,
    multiply_add,
    store,
    switch,
    total,
    where,
)
from cocgp.operators.kernels import KERNELS
from cocgp.operators.table import OPERATORS, Operator

Singles = NDArray[np.float32]


def _on_rows(function: Operator) -> Callable[..., None]:
    value: Any = numba.njit(inline="always")(KERNELS[function.name].value)

    def unary(memory: Singles, a: int, b: int, out: int, count: int) -> None:
        for i in range(0, count, SINGLES):
            store(memory, out + i, value(load(memory, a + i)))

    def binary(memory: Singles, a: int, b: int, out: int, count: int) -> None:
        for i in range(0, count, SINGLES):
            store(memory, out + i, value(load(memory, a + i), load(memory, b + i)))

    return unary if function.arity == 1 else binary


# Computes a function on `count` rows at offsets into `memory`, and on their padding.
apply = switch({function.opcode: _on_rows(function) for function in OPERATORS.values()})


@inlined
def absolute_error(output: Singles, target: Singles, weight: Singles) -> float:
    error = like(load(output, 0), 0.0)
    for i in range(0, len(target), SINGLES):
        error = multiply_add(abs(load(output, i) - load(target, i)), load(weight, i), error)
    return total(error)


@inlined
def misses(output: Singles, target: Singles, weight: Singles, tolerance: float) -> float:
    count = like(load(output, 0), 0.0)
    for i in range(0, len(target), SINGLES):
        count += where(abs(load(output, i) - load(target, i)) < tolerance, 0.0, load(weight, i))
    return total(count)


@inlined
def _dot(a: Singles, b: Singles, start: int) -> float:
    """Two running sums, on rows padded to pairs of vectors, hide the adder's latency."""
    even = odd = like(load(a, 0), 0.0)
    for i in range(0, len(a), 2 * SINGLES):
        even = multiply_add(load(a, i), load(b, start + i), even)
        odd = multiply_add(load(a, i + SINGLES), load(b, start + i + SINGLES), odd)
    return total(even + odd)


@inlined
def projected_error(output: Singles, target: Singles, weight: Singles, basis: Singles) -> float:
    """The log of the share of the target that weight × output and the basis leave unexplained.

    The basis's rows are orthonormal, and the target is a unit vector normal to them.
    """
    rows = len(target)
    for i in range(0, rows, SINGLES):
        store(output, i, load(output, i) * load(weight, i))
    whole = novel = _dot(output, output, 0)
    if not 1e-30 < whole < 1e30:
        return math.inf
    for start in range(0, basis.size, rows):
        novel -= _dot(output, basis, start) ** 2
    if novel < 1e-3 * whole:  # too few digits survived the subtraction, so project the rows
        for start in range(0, basis.size, rows):
            along = -_dot(output, basis, start)
            for i in range(0, rows, SINGLES):
                store(output, i, multiply_add(load(basis, start + i), along, load(output, i)))
        novel = _dot(output, output, 0)
        if novel < 1e-10 * whole:
            return 0.0
    return math.log(max(1 - _dot(output, target, 0) ** 2 / novel, 1e-4))
