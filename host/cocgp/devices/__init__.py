"""Devices run (1+λ) islands: `cpu`, the golden `model`, the simulated core `sim`, or a board."""

from cocgp.devices.base import Device, Epoch, Limits, Loss, Report, Rules, Target
from cocgp.errors import as_host_errors
from cocgp_hdl.config import CoreConfig
from cocgp_hdl.number import Format

__all__ = ["Device", "Epoch", "Limits", "Loss", "Report", "Rules", "Target", "open_device"]


@as_host_errors()
def open_device(
    name: str = "cpu", lanes: int | None = None, format: Format | str | None = None, jobs: int = 1
) -> Device:
    """Opens `cpu`, `model`, `sim` or a serial port. By default one lane, or all of a board's."""
    format = Format.parse(format) if isinstance(format, str) else format
    config = CoreConfig(lanes=lanes or 1, format=format or Format())
    if name in ("cpu", "model"):
        from cocgp.devices.software import Cpu, Model

        return Cpu(config.lanes, jobs) if name == "cpu" else Model(config, jobs)

    from cocgp.devices.core import open_port, open_simulator

    return open_simulator(config) if name == "sim" else open_port(name, lanes, format)
