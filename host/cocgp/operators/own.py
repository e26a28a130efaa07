"""Functions that users write in Python. Kernels call them by address, so none is compiled again."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numba
import numpy as np

from cocgp.errors import InputError
from cocgp.operators.table import OWN, Operator, Shape, plain_name

PROBES = np.r_[
    -np.geomspace(1e-3, 1e3, 29), np.geomspace(1e-3, 1e3, 31)
]  # that tell functions apart


@dataclass(frozen=True, kw_only=True)
class _Own(Operator):
    source: tuple[Callable[[float], float], str, str]
    code: Any  # which must live as long as its address is used

    def spelling(self, language: str) -> str:
        if not (text := self.spellings[language]):
            raise InputError(f"to export {plain_name(self.name)}, pass {language}= to Operator.of")
        return f"({text.replace('{0}', '({0})')})"

    def __reduce__(self) -> tuple[Any, ...]:
        return compiled, self.source

    def __repr__(self) -> str:
        return f"Operator.of({plain_name(self.name)})"


@cache
def compiled(function: Callable[[float], float], c: str, python: str) -> Operator:
    name, plain = getattr(function, "__name__", ""), getattr(function, "py_func", function)
    if not name.isidentifier():
        raise InputError(f"a function needs a name, as def gives it, and {function!r} has none")
    try:
        inner = numba.njit("float64(float64)", error_model="numpy")(plain)
        code = numba.cfunc("float64(float64)")(lambda x: inner(x))
        evaluate = numba.vectorize(["float64(float64)"])(lambda x: inner(x))
    except (numba.core.errors.NumbaError, TypeError) as error:
        raise InputError(f"Numba can't compile {name} as a function of one number") from error
    with np.errstate(all="ignore"):
        digest = zlib.crc32(" ".join(f"{value:.8g}" for value in evaluate(PROBES)).encode())
    spellings, source = {"c": c, "python": python}, (function, c, python)
    own = _Own(
        f"{name}#{digest:08x}",
        1,
        evaluate,
        Shape.UNKNOWN,
        1.5,
        spellings,
        code.address,
        source=source,
        code=code,
    )
    OWN[own.name] = own
    return own
