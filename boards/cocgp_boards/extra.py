"""Checks for the packages of the `fpga` extra."""

from importlib.util import find_spec

from cocgp_hdl.errors import ToolError


def require(purpose: str, *modules: str) -> None:
    if not all(find_spec(module) for module in modules):
        raise ToolError(f"{purpose} needs the fpga extra: pip install 'cocgp[fpga]'")
