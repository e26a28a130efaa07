"""The decorator that every compiled kernel uses."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numba
from platformdirs import user_cache_path


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit` without the GIL or zero-division checks, cached in the user's cache folder.

    Numba renews a cached kernel only when the kernel's own file changes. Naming the folder after
    the sources that it imports as well means that an edited callee never leaves stale code.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        folder = user_cache_path("cocgp") / "kernels" / _digest(function.__module__)
        with patch.object(numba.config, "CACHE_DIR", str(folder)):
            return numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)

    return decorate(function) if function else decorate


def leaf(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing, so it can skip reference counting. Not for Python callers
    that expect an array back."""
    return kernel(function, _nrt=False)


@cache
def _digest(module_name: str) -> str:
    names = [module_name]
    for name in names:
        for value in list(vars(sys.modules[name]).values()):
            home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
            if str(home).startswith("cocgp") and home not in names:
                names.append(home)
    sources = (Path(inspect.getfile(sys.modules[name])).read_bytes() for name in sorted(names))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:16]
