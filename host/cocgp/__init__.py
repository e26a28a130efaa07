"""Symbolic regression by coevolved Cartesian GP, on a CPU or an FPGA."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that `cocgp --help` doesn't wait for Numba or scikit-learn.
_HOMES = {
    "SymbolicRegressor": "cocgp.estimator",
    "SymbolicClassifier": "cocgp.estimator",
    "Loss": "cocgp.objectives",
    "Operator": "cocgp.operators",
    "Settings": "cocgp.settings",
    "fit": "cocgp.search",
    "open_device": "cocgp.devices",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cocgp' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
