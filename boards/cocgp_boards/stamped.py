"""A core whose lanes are instances of one module.

Amaranth would write each lane out afresh. With one module, the tools do a lane's work once, and
Yosys can't merge the equal registers of distant lanes into one slow net.
"""

from typing import Any

from amaranth import ClockSignal, Instance, Value
from amaranth.back import rtlil, verilog
from amaranth.lib import wiring

from cocgp_hdl.config import CoreConfig
from cocgp_hdl.core import Core
from cocgp_hdl.lane import Lane

LANE = "cocgp_lane"


class _LaneInstance(wiring.Component):
    def elaborate(self, platform: Any) -> Instance:
        ports = [
            ("i" if member.flow == wiring.In else "o", "__".join(map(str, path)), Value.cast(value))
            for path, member, value in self.signature.flatten(self)
        ]
        # The core's reset reaches the lanes along their chain, as an abort. One net to all of them
        # would halve the clock.
        return Instance(LANE, *ports, i_clk=ClockSignal(), i_rst=0)


class StampedCore:
    """`core` instantiates a module that `lane_rtlil` or `verilog` defines. Call one, once."""

    def __init__(self, config: CoreConfig) -> None:
        self._lane = Lane(config)
        self.core = Core(config, make_lane=lambda _: _LaneInstance(self._lane.signature))

    def lane_rtlil(self) -> str:
        return rtlil.convert(self._lane, name=LANE, emit_src=False)

    def verilog(self, name: str, around: wiring.Component | None = None) -> str:
        """The core, or a design `around` it, as the module `name`, followed by the lane."""
        modules = {name: around or self.core, LANE: self._lane}
        return "".join(
            verilog.convert(design, name=module, emit_src=False, strip_internal_attrs=True)
            for module, design in modules.items()
        )
