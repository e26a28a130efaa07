"""The decorator that every compiled kernel uses."""

import hashlib
import inspect
import logging
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

log = logging.getLogger(__name__)

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit` without the GIL or zero-division checks, cached in the user's cache folder.

    Numba renews a cached kernel only when the kernel's own file changes. Naming the folder after
    the sources that it imports as well means that an edited callee never leaves stale code.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        folder = user_cache_path("cocgp") / "kernels" / _digest(function.__module__)
        compiled = numba.njit(**_OPTIONS | options)(function)
        if _is_writable(folder):
            compiled._cache = _Cache(function, folder)
        return compiled

    return decorate(function) if function else decorate


def leaf(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing, so it can skip reference counting. Not for Python callers
    that expect an array back."""
    return kernel(function, _nrt=False)


def pointed_to(function: Callable[..., Any]) -> Any:
    """A leaf that another kernel takes as an argument, for which it needs an entry point for C."""
    return kernel(function, _nrt=False, no_cfunc_wrapper=False)


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = usual

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own would first spend 0.3 s importing what only compiling needs."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


@cache
def _is_writable(folder: Path) -> bool:
    """If not, Numba would write into the install, or fail. Compiling each time is right."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not (writable := os.access(folder, os.W_OK)):
        _warn_uncached(folder.parent)
    return writable


@cache
def _warn_uncached(folder: Path) -> None:
    log.warning("Can't write to %s, so every run compiles; set XDG_CACHE_HOME.", folder)


@cache
def _digest(module_name: str) -> str:
    names = [module_name]
    for name in names:
        names += [imported for imported in _imports(name) if imported not in names]
    return hashlib.sha256(b"".join(map(_source, sorted(names)))).hexdigest()[:16]


@cache
def _imports(module_name: str) -> set[str]:
    """Of this project, as `from package import module` or as `from module import name`."""
    named = re.findall(rb"^from (cocgp\S+) import", _source(module_name), re.MULTILINE)
    modules = filter(inspect.ismodule, list(vars(sys.modules[module_name]).values()))
    found = {*map(bytes.decode, named), *(module.__name__ for module in modules)}
    return {name for name in found if name.startswith("cocgp") and _is_plain(name)}


def _is_plain(module_name: str) -> bool:
    """A package holds no kernel's constants, and what it holds depends on what was imported."""
    return module_name in sys.modules and not hasattr(sys.modules[module_name], "__path__")


@cache
def _source(module_name: str) -> bytes:
    return Path(inspect.getfile(sys.modules[module_name])).read_bytes()
