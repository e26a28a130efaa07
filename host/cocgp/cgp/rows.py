"""A subset of rows laid out for evaluation, in either of the loop's two arithmetics."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from cocgp.arrays import Floats
from cocgp.cgp import floating
from cocgp.cgp.correlation import correlation
from cocgp.numerics import fixed
from cocgp.numerics.jit import kernel
from cocgp.numerics.simd import BYTES, SINGLES
from cocgp_hdl.opcodes import Loss

TILE = 256  # rows evaluated at once: a program's nodes then stay in the first-level cache
HITS, ABSOLUTE, PROJECTED = map(int, Loss)


class Rows(NamedTuple):
    """`memory` holds each input and then the output, `stride` long, and after them one tile for
    each constant and each node."""

    memory: NDArray[Any]
    inputs: int
    size: int
    stride: int
    target: NDArray[Any]
    weight: NDArray[Any]  # zero on the padding
    basis: NDArray[Any]
    loss: int
    tolerance: float
    arithmetic: fixed.Arithmetic | None  # None means float32


def aligned_zeros(count: int, dtype: type) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    spare: NDArray[Any] = np.zeros(count + SINGLES, dtype)
    start = -spare.__array_interface__["data"][0] % BYTES // spare.itemsize
    return spare[start : start + count]


def padded(count: int, loss: int) -> int:
    step = 2 * SINGLES if loss == PROJECTED else SINGLES
    return -(-count // step) * step


@kernel(fastmath={"reassoc", "contract"})
def orthonormalise(vectors: Floats) -> None:
    """Gram-Schmidt in place. A row that the earlier ones span becomes zero."""
    for k in range(len(vectors)):
        row, before = vectors[k], 0.0
        for i in range(len(row)):
            before += row[i] * row[i]
        for earlier in vectors[:k]:
            along = 0.0
            for i in range(len(row)):
                along += row[i] * earlier[i]
            for i in range(len(row)):
                row[i] -= along * earlier[i]
        after = 0.0
        for i in range(len(row)):
            after += row[i] * row[i]
        scale = 1 / math.sqrt(after) if after > 1e-16 * before else 0.0
        for i in range(len(row)):
            row[i] = row[i] * scale if scale else 0.0


def apply(arithmetic: Any, memory: Any, opcode: int, a: int, b: int, out: int, count: int) -> None:
    """Computes one node on one tile. Like `loss`, it is resolved when a kernel compiles."""
    raise NotImplementedError


def loss(rows: Rows, output: NDArray[Any]) -> float:
    raise NotImplementedError


_INLINED = {"jit_options": {"forceinline": True, "_nrt": False}, "strict": False}


@overload(apply, **_INLINED)
def _apply(arithmetic: Any, memory: Any, opcode: Any, a: Any, b: Any, out: Any, count: Any) -> Any:
    def in_floats(arithmetic, memory, opcode, a, b, out, count):  # type: ignore[no-untyped-def]
        floating.apply(opcode, (memory, a, b, out, count))

    def in_words(arithmetic, memory, opcode, a, b, out, count):  # type: ignore[no-untyped-def]
        first, second = memory[a : a + count], memory[b : b + count]
        fixed.apply_rows(arithmetic, opcode, first, second, memory[out : out + count])

    return in_floats if memory.dtype.bitwidth == 32 else in_words


@overload(loss, **_INLINED)
def _loss(rows: Any, output: Any) -> Any:
    def in_floats(rows: Rows, output: Any) -> float:
        if rows.loss == PROJECTED:
            return floating.projected_error(output, rows.target, rows.weight, rows.basis)
        if rows.loss == HITS:
            return floating.misses(output, rows.target, rows.weight, rows.tolerance)
        return floating.absolute_error(output, rows.target, rows.weight)

    def in_words(rows: Rows, output: Any) -> float:
        if rows.loss == PROJECTED:
            return float(
                correlation(rows.arithmetic, output[: rows.size], rows.target, rows.weight)
            )
        summed, tolerance = 0, int(rows.tolerance)
        for i in range(rows.size):
            error = abs(output[i] - rows.target[i])
            summed += rows.weight[i] * (error >= tolerance) if rows.loss == HITS else error
        return float(summed)

    return in_floats if output.dtype.bitwidth == 32 else in_words
