"""Searches for a formula: the same code on every device."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cocgp import interruption, parallel
from cocgp.arrays import Floats
from cocgp.errors import InputError
from cocgp.problems import PROBLEMS
from cocgp.settings import Settings

if TYPE_CHECKING:
    from cocgp.devices import Device
    from cocgp.numerics.clock import Clock
    from cocgp.search.auto.tuning import Tuning
    from cocgp.search.data import Data
    from cocgp.search.method import Method
    from cocgp.search.result import Result

AUTO_CPU_LANES = 4
MOST_AUTO_JOBS = 8  # as many as it has tasks in flight


def fit(
    X: Floats,
    y: Floats,
    settings: Settings | None = None,
    *,
    weights: Floats | None = None,
    sigma: Floats | None = None,
    groups: Sequence[Any] | NDArray[Any] | None = None,
    group: str = "group",
    classes: Sequence[str] = (),
    features: Sequence[str] | None = None,
    target: str = "y",
    progress: "Callable[[Result], object] | None" = None,
    resume: dict[str, Any] | None = None,
    warm: bool = False,
    device: "Device | None" = None,
    tuning: "Tuning | None" = None,
) -> "Result":
    """Searches for a formula of X's columns that gives y.

    `sigma` has each row's error bar, and `groups` its label in a column named `group`. With
    `classes`, y holds an index among them.

    `progress` sees the result so far a few times a second. `resume` takes a result's `checkpoint`;
    or with `warm` its `warm_state`, and then the budget counts afresh and the rows may differ.
    `device` stands in for the one that the settings name, and is closed at the end. Ctrl-C, or a
    device's failure, gives the best so far with `stopped` set. `tuning` replaces `auto`'s numbers.
    """
    settings = settings or Settings()
    _check_device(settings)
    roams = not device and _roams(settings)
    with ExitStack() as stack, np.errstate(all="ignore"):
        stack.enter_context(interruption.deferred(interruption.START_UP_SECONDS))
        pool = stack.enter_context(_executor(settings) if roams else parallel.executor())
        from cocgp.numerics.clock import Clock
        from cocgp.search.data import Data
        from cocgp.search.loop import Loop
        from cocgp.search.posing import Sides, posed, weights_of

        opened = stack.enter_context(device or _open(settings))
        sigma = None if sigma is None else np.asarray(sigma, dtype=np.float64)
        sides = Sides(sigma, None if groups is None else np.asarray(groups, object), group, classes)
        clock = Clock(settings.seconds)
        data = Data.checked(X, y, weights_of(sigma, weights), settings)
        features = [f"x{i}" for i in range(data.X.shape[1])] if features is None else [*features]
        data, target = posed(data, features, target, sides)
        if _is_guided(data):
            import cocgp.search.guided  # noqa: F401

            clock = Clock(settings.seconds)  # loading Pint and the like is no search
        with clock.running():
            if settings.preset == "auto":
                islands = settings.lanes or AUTO_CPU_LANES if roams else opened.lanes
                method: Method = _auto(data, opened, clock, pool, islands, tuning)
            else:
                from cocgp.search.published import Published  # SymPy is slow to import

                method = Published(data, opened, clock)
            loop = Loop(method, data.features, target)
            if resume:
                loop.resume(resume, warm)
            result = loop.run(progress)
        return replace(result, stopped="interrupted") if interruption.requested.is_set() else result


def _is_guided(data: "Data") -> bool:
    return data.known.guides or bool(data.loss.function)


def _auto(
    data: "Data",
    device: "Device",
    clock: "Clock",
    pool: parallel.Pool,
    islands: int,
    tuning: "Tuning | None",
) -> "Method":
    from cocgp.search.auto import Auto, Tuning, WorstCase

    def plain(data: "Data") -> Auto:
        kind = WorstCase if data.loss.name == "max" else Auto
        return kind(data, device, clock, pool, islands, tuning or Tuning())

    if not _is_guided(data):
        return plain(data)
    from cocgp.search.guided import Guided

    return Guided(data, device, clock, tuning or Tuning(), plain)


def start_workers(settings: Settings) -> None:
    """Lets a fit's worker processes start while the caller is still reading its table."""
    if _roams(settings) and not settings.scheduler:
        parallel.start_early(_jobs(settings), partial(_warm_up, "auto", "cpu", None))


def _roams(settings: Settings) -> bool:
    """Whether whole tasks go to workers, each with a device of its own."""
    return settings.preset == "auto" and settings.device == "cpu"


def _has_python(settings: Settings) -> bool:
    """A function of the user's own is compiled in this process, and stays here."""
    return not all(isinstance(function, str) for function in settings.functions or ())


def _jobs(settings: Settings) -> int:
    if _has_python(settings):
        return 1
    return min(settings.jobs, MOST_AUTO_JOBS if settings.lag is None else settings.lag + 1)


def _executor(settings: Settings) -> parallel.Pool:
    warm_up = partial(_warm_up, settings.preset, settings.device, settings.format)
    return parallel.executor(_jobs(settings), settings.scheduler, warm_up)


def _check_device(settings: Settings) -> None:
    if settings.device == "cpu" and settings.format:
        raise InputError(
            "the cpu device works in floating point; use the model device for a format"
        )
    if _has_python(settings) and (
        settings.scheduler or settings.format or settings.preset != "auto"
    ):
        raise InputError("a Python function needs the auto preset, and no scheduler or format")
    if settings.scheduler and settings.device not in ("cpu", "model"):
        raise InputError(f"a scheduler runs the cpu and model devices, not {settings.device}")


def _open(settings: Settings) -> "Device":
    from cocgp.devices import open_device
    from cocgp.devices.remote import Remote

    if _roams(settings):
        return open_device()
    device = open_device(settings.device, settings.lanes, settings.format or None, settings.jobs)
    return Remote(device, _executor(settings)) if settings.scheduler else device


def _warm_up(preset: str, device: str, format: str | None) -> None:
    """Has a worker load or compile the kernels before the search needs them."""
    X, y, _ = PROBLEMS["F4"]
    fit(X, y, Settings(preset, generations=300, device=device, format=format))
