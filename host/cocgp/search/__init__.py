"""Searches for a formula: the same code on every device."""

import logging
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

log = logging.getLogger(__name__)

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
    if settings.scheduler and not roams:
        log.warning("The search stays on this machine: a cluster needs several islands on cpu.")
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
        if settings.preset != "auto":
            from cocgp.search.islands import Islands
            from cocgp.search.published import Published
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
            elif roams:
                method = Islands(data, opened, clock, pool)
            else:
                method = Published(data, opened, clock)
            loop = Loop(method, target)
            if resume:
                loop.resume(resume, warm)
            result = loop.run(progress)
        return replace(result, stopped="interrupted") if interruption.requested.is_set() else result


def _is_guided(data: "Data") -> bool:
    # A plain search can only drop what lacks a shape, but is the better at these two aims.
    steers = data.known.shape and not (data.loss.name == "max" or data.settings.format)
    return data.known.guides or bool(data.loss.function or steers)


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
        spare = parallel.spare_cores(_jobs(settings))
        parallel.Pool(spare, partial(_warm_up, settings.preset), grace=0).hire()


def _roams(settings: Settings) -> bool:
    """Whether whole tasks go to workers, each with a device of its own."""
    return settings.device == "cpu" and (settings.preset == "auto" or (settings.lanes or 1) > 1)


def _has_python(settings: Settings) -> bool:
    """A function of the user's own is compiled in this process, and stays here."""
    return not all(isinstance(function, str) for function in settings.functions or ())


def _jobs(settings: Settings) -> int:
    if _has_python(settings):
        return 1
    if settings.preset != "auto":
        return min(settings.jobs, settings.lanes or 1)
    return min(settings.jobs, MOST_AUTO_JOBS if settings.lag is None else settings.lag + 1)


def _executor(settings: Settings) -> parallel.Pool:
    warm_up = partial(_warm_up, settings.preset)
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

    if settings.device == "cpu":  # whose tasks, not its lanes, go to other cores
        return open_device("cpu", 1 if settings.preset == "auto" else settings.lanes)
    return open_device(settings.device, settings.lanes, settings.format or None, settings.jobs)


def _warm_up(preset: str) -> None:
    """Has a worker load or compile the kernels before the search needs them.

    It starts with the islands' kernels, which `auto` comes to last. So on the first run ever, the
    caller finds those compiled.
    """
    from cocgp.cgp.genome import Grid, Program
    from cocgp.devices import Epoch, Rules, Target
    from cocgp.devices.island import Evaluator, Island

    X, y, _ = PROBLEMS["F4"]
    island = Island(None, Rules(grid := Grid(1)), X.T, Target(y), np.arange(len(y)))
    Evaluator(island).evolve(Program(grid.random_genes(np.random.default_rng(0))), Epoch(0, 1), 0)
    fit(X, y, Settings(preset, generations=300))
