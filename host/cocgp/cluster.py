"""The connection to a Dask cluster. Only a run with a scheduler imports this, and so Dask."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from cocgp_hdl.errors import CocgpError, DeviceError, InputError

try:
    import distributed
except ImportError:
    raise DeviceError('--scheduler needs Dask: pip install "cocgp[cluster]"') from None

log = logging.getLogger(__name__)

CONNECT_SECONDS = 4
LOST = (CancelledError, distributed.KilledWorker)  # what a task raises when its worker has gone


def connect(address: str) -> distributed.Client:
    """A client of that scheduler, once it has a worker."""
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{address!r} is not like tcp://HOST:8786: {error}") from None
    except (OSError, RuntimeError):
        raise DeviceError(f"no Dask scheduler answers at {address}") from None
    try:
        with explaining_failures():
            if not client.nthreads():
                log.warning("Waiting for a worker to join %s", address)
                client.wait_for_workers(1)
    except BaseException:
        client.close()
        raise
    return client


@contextmanager
def explaining_failures() -> Iterator[None]:
    try:
        yield
    except CocgpError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        advice = "its scheduler must stay up, and every machine needs this version of cocgp"
        raise DeviceError(f"the Dask cluster failed ({cause[:200]}); {advice}") from None


def spread(function: Callable[[Any], Any], tasks: Sequence[Any], address: str) -> Iterator[Any]:
    """The function's results as they come. Dask gives a dead worker's tasks to the others."""
    with connect(address) as client, explaining_failures():
        # Wrapped, or Dask would search each task's tuples and lists for keys of its own.
        futures = client.map(_call, [partial(function, task) for task in tasks], pure=False)
        finished = distributed.as_completed(futures, loop=client.loop)
        del futures  # so that the cluster forgets each result once it has been fetched
        for future in finished:
            yield future.result()


def _call(work: Callable[[], Any]) -> Any:
    return work()
