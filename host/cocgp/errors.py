"""The host's errors. Each message is one line that names the cause."""

from cocgp_hdl.errors import CocgpError, DeviceError, InputError

__all__ = ["CocgpError", "DeviceError", "InputError"]
