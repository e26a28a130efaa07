"""The host's errors. Each message is one line that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager

from cocgp_hdl.errors import ConfigError, ToolError


class CocgpError(Exception):
    """A failure that the user can act on; the command line prints it without a traceback."""


class InputError(CocgpError, ValueError):
    """A file, table or setting that can't be used."""


class DeviceError(CocgpError):
    """A device, link or tool that is missing or doesn't answer as it should."""


@contextmanager
def as_host_errors() -> Iterator[None]:
    """Goes around calls into the lower packages, so that callers need know only these errors."""
    try:
        yield
    except ConfigError as error:
        raise InputError(str(error)) from error
    except ToolError as error:
        raise DeviceError(str(error)) from error
