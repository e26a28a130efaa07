"""Searches for a formula: the same code on every device."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from cocgp import interruption, parallel
from cocgp.arrays import Floats
from cocgp.errors import InputError
from cocgp.problems import PROBLEMS
from cocgp.settings import Settings
from cocgp.workers import Workers
from cocgp.workers.local import Cores, start_early

if TYPE_CHECKING:
    from cocgp.devices import Device
    from cocgp.search.method import Method
    from cocgp.search.result import Result

AUTO_CPU_LANES = 4


def fit(
    X: Floats,
    y: Floats,
    settings: Settings | None = None,
    *,
    weights: Floats | None = None,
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
    settings = settings or Settings()
    roves = not device and _roves(settings)
    with ExitStack() as stack, np.errstate(all="ignore"):
        stack.enter_context(interruption.deferred(interruption.START_UP_SECONDS))
        # Helpers start first, to be ready when this process has imported Numba too.
        workers = _workers(settings, roves)
        if workers:
            stack.callback(workers.close)
        from cocgp.numerics.clock import Clock
        from cocgp.search.data import Data
        from cocgp.search.loop import Loop

        preset = _preset(settings, workers if roves else None)
        opened = stack.enter_context(device or _open(settings, remote=not roves))
        clock = Clock(settings.seconds)
        data = Data.checked(X, y, weights, settings)
        features = [f"x{i}" for i in range(data.X.shape[1])] if features is None else [*features]
        data.check_columns(features, target)
        with clock.running():
            loop = Loop(preset(data, opened, clock), features, target)
            if resume:
                loop.resume(resume, warm)
            result = loop.run(progress)
        return replace(result, stopped="interrupted") if interruption.requested.is_set() else result


def start_helpers(settings: Settings) -> None:
    """Lets a fit's helper processes start while the caller is still reading its table."""
    if _roves(settings) and not settings.scheduler:
        start_early(settings.jobs, partial(_warm_up, "auto", "cpu", None))


def _roves(settings: Settings) -> bool:
    return settings.preset == "auto" and settings.device == "cpu"


def _preset(settings: Settings, workers: Workers | None) -> "Callable[..., Method]":
    """Only the published presets need SymPy, which is slow to import."""
    if settings.preset == "auto":
        from cocgp.search.auto import Auto

        return partial(Auto, workers=workers)
    from cocgp.search.published import Published

    return Published


def _lanes(settings: Settings) -> int | None:
    is_default = settings.device == "cpu" and settings.preset == "auto"
    return settings.lanes or (AUTO_CPU_LANES if is_default else None)


def _workers(settings: Settings, roves: bool) -> Workers | None:
    if settings.device == "cpu" and settings.format:
        raise InputError(
            "the cpu device works in floating point; use the model device for a format"
        )
    warm_up = partial(_warm_up, settings.preset, settings.device, settings.format)
    if settings.scheduler and settings.device not in ("cpu", "model"):
        raise InputError(f"a scheduler runs the cpu and model devices, not {settings.device}")
    if not roves:
        return None
    if not settings.scheduler:
        return Cores(settings.jobs, warm_up)
    from cocgp.workers.cluster import Cluster

    return Cluster(settings.scheduler, _lanes(settings) or 1, warm_up)


def _open(settings: Settings, remote: bool) -> "Device":
    from cocgp.devices import open_device
    from cocgp.devices.remote import Remote

    device = open_device(settings.device, _lanes(settings), settings.format or None, settings.jobs)
    if not (remote and settings.scheduler):
        return device
    warm_up = partial(_warm_up, settings.preset, settings.device, settings.format)
    return Remote(device, parallel.executor(1, settings.scheduler, warm_up))


def _warm_up(preset: str, device: str, format: str | None) -> None:
    """Has a worker load or compile the kernels before the search needs them."""
    X, y, _ = PROBLEMS["F4"]
    fit(X, y, Settings(preset, generations=300, device=device, format=format))
