"""Searches for a formula: the same code on every device."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cocgp.settings import Settings
from cocgp_hdl.errors import InputError
from cocgp_hdl.number import Format

if TYPE_CHECKING:
    from cocgp.devices import Device
    from cocgp.search.method import Method
    from cocgp.search.result import Result

AUTO_CPU_LANES = 4


def fit(
    X: NDArray[np.float64],
    y: NDArray[np.float64],
    settings: Settings | None = None,
    *,
    weights: NDArray[np.float64] | None = None,
    features: Sequence[str] | None = None,
    target: str = "y",
    progress: "Callable[[Result], object] | None" = None,
    resume: dict[str, Any] | None = None,
    warm: bool = False,
    device: "Device | None" = None,
) -> "Result":
    """Searches for a formula of X's columns that gives y.

    `progress` sees the result so far a few times a second. `resume` takes a result's `checkpoint`;
    or with `warm` its `warm_state`, and then the budget counts afresh and the rows may differ.
    `device` stands in for the one that the settings name, and is closed at the end. Ctrl-C, or a
    device's failure, gives the best so far with `stopped` set.
    """
    # Imported here so that loading a saved result doesn't wait for Numba.
    from cocgp.search.clock import Clock
    from cocgp.search.data import Data
    from cocgp.search.loop import Loop

    settings = settings or Settings()
    preset = _preset(settings)
    with device or _open(settings) as opened, np.errstate(all="ignore"):
        clock = Clock(settings.seconds)
        data = Data.checked(X, y, weights, settings)
        features = [f"x{i}" for i in range(data.X.shape[1])] if features is None else [*features]
        data.check_columns(features, target)
        with clock.running():
            method = preset(data, opened, clock)
            loop = Loop(method, features, target)
            if resume:
                loop.resume(resume, warm)
            return loop.run(progress)


def _preset(settings: Settings) -> "type[Method]":
    """Only the published presets need SymPy, which is slow to import."""
    if settings.preset == "auto":
        from cocgp.search.auto import Auto

        return Auto
    from cocgp.search.published import Published

    return Published


def _open(settings: Settings) -> "Device":
    from cocgp.devices import open_device

    on_cpu = settings.device == "cpu"
    if on_cpu and settings.format:
        raise InputError(
            "the cpu device works in floating point; use the model device for a format"
        )
    lanes = settings.lanes or (AUTO_CPU_LANES if on_cpu and settings.preset == "auto" else None)
    format = Format.parse(settings.format) if settings.format else None
    if settings.scheduler:
        from cocgp.search.remote import Remote

        return Remote(settings, lanes, format)
    return open_device(settings.device, lanes, format, settings.jobs)
