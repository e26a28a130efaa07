"""Simulates the netlist that a build hands to the router: the ECP5's own cells, in every lane.

The PLL is left out, and one clock serves both the core and the UART.
"""

# mypy: disable-error-code="valid-type"

import json
import pkgutil
import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

from amaranth import ClockSignal, Instance, Module
from amaranth.back import verilog
from amaranth.lib import fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from cocgp_boards import Board, uart
from cocgp_boards.board import BITS_PER_BYTE
from cocgp_boards.build import NAME
from cocgp_hdl.errors import ToolError
from cocgp_hdl.frames import MAX_PAYLOAD
from cocgp_sim.library import build_library
from cocgp_sim.pipe import SimulatedPipe

CELLS = Path(__file__).with_name("ecp5_cells.v")
# What the cells' models take for granted, of each parameter and pin that they lack
ASSUMED = re.compile(
    r"(CLK|WCK|WRE)[AB]?MUX=\1[AB]?|GSR=\w+|REGMODE_.=NOREG|(ASYNC_RESET_RELEASE|RESETMODE)=\w+"
    r"|WRITEMODE_.=\w+|CSDECODE_.=0b000|(CS|RST|SOURCE)[AB]=0+|C=0+|OCE[AB]=."
)

Cell = dict[str, Any]


def simulate_netlist(board: Board, folder: Path) -> SimulatedPipe:
    """The pipe to the UART pins of the design that was built in `folder`."""
    oscillator_hz = pkgutil.resolve_name(board.platform)().default_clk_frequency
    clocks_per_bit = oscillator_hz / board.baud
    modules = json.loads((folder / f"{NAME}.json").read_text())["modules"]
    host = verilog.convert(_Host(clocks_per_bit), name="top", emit_src=False)
    source = CELLS.read_text() + _design(modules) + host
    library = build_library([source], lambda: source)
    return SimulatedPipe(library, int(BITS_PER_BYTE * clocks_per_bit) + 1, clock_hz=oscillator_hz)


class _Host(wiring.Component):
    """The host's UART, on the design's pins."""

    rx: In(stream.Signature(8))
    tx: Out(stream.Signature(8))
    idle: Out(1)

    def __init__(self, clocks_per_bit: float) -> None:
        self._clocks_per_bit = clocks_per_bit
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.sender = sender = uart.Transmitter(self._clocks_per_bit)
        m.submodules.receiver = receiver = uart.Receiver(self._clocks_per_bit)
        m.submodules.chip = Instance(NAME, i_clk=ClockSignal(), i_rx=sender.pin, o_tx=receiver.pin)
        wiring.connect(m, wiring.flipped(self.rx), sender.data)
        # The pipe's pace is a whole number of clocks, so a little slower than the UART's.
        m.submodules.heard = heard = fifo.SyncFIFO(width=8, depth=MAX_PAYLOAD)
        m.d.comb += [heard.w_en.eq(receiver.valid), heard.w_data.eq(receiver.byte)]
        wiring.connect(m, heard.r_stream, wiring.flipped(self.tx))
        return m


def _design(modules: dict[str, Any]) -> str:
    """Lanes that differ only in their cells' sites are written once, to compile sooner."""
    top, lanes = modules[NAME], dict[str, str]()
    pads = {bit: name for name, port in top["ports"].items() for bit in port["bits"]}
    lines = []
    for index, cell in enumerate(top["cells"].values()):
        kind, pins = cell["type"], cell["connections"]
        if kind == "EHXPLLL":
            lines.append(f"assign {_bits(pins['CLKOS'])} = clk, {_bits(pins['LOCK'])} = 1;")
        elif kind == "TRELLIS_IO" and cell["parameters"]["DIR"] == "INPUT":
            lines.append(
                f"assign {_bits(pins['O'])} = {'rx' if 'rx' in pads[pins['B'][0]] else 'clk'};"
            )
        elif kind == "TRELLIS_IO":
            lines += [f"assign tx = {_bits(pins['I'])};"] * ("tx" in pads[pins["B"][0]])
        elif modules.get(kind, {}).get("cells") and "blackbox" not in modules[kind]["attributes"]:
            name = lanes.setdefault(_lane(modules[kind]), kind)
            wires = ", ".join(f".{port}({_bits(bits)})" for port, bits in pins.items())
            lines.append(f"{name} lane{index} ({wires});")
        else:
            lines.append(_instance(index, cell))
    chip = f"module {NAME} (input clk, rx, output tx);\n{_body(lines)}"
    return "".join(f"module {name} {text}" for text, name in lanes.items()) + chip


def _lane(module: dict[str, Any]) -> str:
    lines = [_instance(index, cell) for index, cell in enumerate(module["cells"].values())]
    ports = []
    for name, port in module["ports"].items():
        ports.append(f"{port['direction']} [{len(port['bits']) - 1}:0] {name}")
        ends = _bits(port["bits"]), name
        lines.append(
            "assign {} = {};".format(*ends if port["direction"] == "input" else ends[::-1])
        )
    return f"({', '.join(ports)});\n{_body(lines)}"


def _body(lines: list[str]) -> str:
    text = "\n".join(lines)
    return f"wire {', '.join(sorted(set(re.findall(r'n_[0-9]+', text))))};\n{text}\nendmodule\n"


def _instance(index: int, cell: Cell) -> str:
    kind = cell["type"]
    if kind == "$scopeinfo":
        return ""
    parameters, pins = dict(cell["parameters"]), defaultdict[str, list[Any]](list)
    if rows := sorted((name for name in parameters if name.startswith("INITVAL_")), reverse=True):
        parameters["INITVAL"] = "".join(_binary(parameters.pop(name)) for name in rows)
    # These two cells have a pin for each bit of a bus, such as ADA0 to ADA13.
    has_buses = kind in ("DP16KD", "MULT18X18D")
    for name in sorted(cell["connections"], key=lambda name: (len(name), name)):
        pins[name.rstrip("0123456789") if has_buses else name] += cell["connections"][name]

    def modelled(name: str, value: object) -> bool:
        if name in _modelled(kind):
            return True
        if not ASSUMED.fullmatch(f"{name}={value}"):
            raise ToolError(f"the model of {kind} lacks {name}={value}")
        return False

    settings = [f".{k}({_constant(v)})" for k, v in parameters.items() if modelled(k, v)]
    wires = [f".{k}({_bits(v)})" for k, v in pins.items() if modelled(k, "".join(map(str, v)))]
    return f"{kind} #({', '.join(settings)}) cell{index} ({', '.join(wires)});"


@cache
def _modelled(kind: str) -> set[str]:
    """The words in a model's header, among which are its parameters and pins."""
    if not (header := re.search(rf"module {kind}\b([^;]*)", CELLS.read_text())):
        raise ToolError(f"the netlist has a cell with no model, {kind}")
    return set(re.findall(r"\w+", header[1]))


def _binary(value: str) -> str:
    return f"{int(value, 16):0320b}" if value.startswith("0x") else value


def _constant(value: str) -> str:
    is_number = re.fullmatch("[01x]+", value)
    return f"{len(value)}'b{value.replace('x', '0')}" if is_number else f'"{value}"'


def _bits(bits: list[int | str]) -> str:
    names = (f"n_{bit}" if isinstance(bit, int) else f"1'b{int(bit == '1')}" for bit in bits[::-1])
    return f"{{{', '.join(names)}}}"
