"""Errors that all four packages raise. Each message is one line that names the cause."""


class CocgpError(Exception):
    """A failure that the user can act on; the command line prints it without a traceback."""


class InputError(CocgpError, ValueError):
    """A file, table or setting that can't be used."""


class DeviceError(CocgpError):
    """A device, link or tool that is missing or doesn't answer as it should."""
