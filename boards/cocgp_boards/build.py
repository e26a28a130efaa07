"""Builds a board's bitstream: synthesis, place and route, then the fastest clock that closes."""

import json
import logging
import math
import pkgutil
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from cocgp_boards import floorplan, pll, toolchain
from cocgp_boards.board import Board
from cocgp_boards.stamped import LANE, StampedCore
from cocgp_boards.toolchain import Progress
from cocgp_boards.top import Chip
from cocgp_hdl.config import CoreConfig
from cocgp_hdl.errors import ToolError

log = logging.getLogger(__name__)

NAME = "cocgp"
AIM_MHZ = 200  # out of reach, so that nextpnr works on the slowest paths throughout
SYNTHESIS_OPTIONS = "-nowidelut"
ROUTING_OPTIONS = "--placer-heap-timingweight 20 --timing-allow-fail --report report.json"


class Build(NamedTuple):
    board: str
    lanes: int
    clock_mhz: float
    fmax_mhz: float
    luts: int
    flip_flops: int
    dsps: int
    brams: int
    bitstream: str


def build(
    board: Board,
    config: CoreConfig,
    folder: Path,
    max_clock_mhz: float = math.inf,
    seed: int = 1,
    progress: Progress = lambda line: None,
) -> Build:
    """Fills `folder`. A design that is already routed there is not routed again."""
    platform = pkgutil.resolve_name(board.platform)()
    oscillator_mhz = platform.default_clk_frequency / 1e6
    pll.fastest(oscillator_mhz, max_clock_mhz)  # refuses a bad limit before the long wait

    log.info("Generating %d lane(s) for the %s", config.lanes, board.name)
    plan = plan_build(board, config, seed)
    synthesise, route, pack = json.loads(plan.files[f"build_{NAME}.json"])["commands"]
    bitstream = folder / f"{NAME}.bit"
    routed = folder / "routed"
    identity = " ".join([plan.digest().hex(), *map(version, toolchain.PACKAGES.values())])
    if not routed.exists() or routed.read_text() != identity:
        routed.unlink(missing_ok=True)
        plan.extract(folder)
        log.info("Synthesising")
        toolchain.run(synthesise, folder, progress)
        _pin_to_floorplan(folder / f"{NAME}.json", platform.device)
        log.info("Placing and routing")
        toolchain.run(route, folder, progress)
        routed.write_text(identity)

    report = json.loads((folder / "report.json").read_text())
    fmax_mhz = closing_clock(report, (folder / f"{NAME}.tim").read_text())
    dividers = pll.fastest(oscillator_mhz, min(fmax_mhz, max_clock_mhz))
    configuration = folder / f"{NAME}.config"
    text = pll.retune(configuration.read_text(), dividers)
    configuration.write_text(for_the_real_part(board, text))
    log.info("Packing the bitstream")
    toolchain.run(pack, folder, progress)

    used = {cell: count["used"] for cell, count in report["utilization"].items()}
    return Build(
        board.name,
        config.lanes,
        round(dividers.mhz, 2),
        round(fmax_mhz, 2),
        luts=used["TRELLIS_COMB"],
        flip_flops=used["TRELLIS_FF"],
        dsps=used[floorplan.MULTIPLIER],
        brams=used[floorplan.RAM],
        bitstream=str(bitstream),
    )


def for_the_real_part(board: Board, configuration: str) -> str:
    """A chip refuses a bitstream that names another part, even one with the same die."""
    part = pkgutil.resolve_name(board.platform).device
    return configuration.replace(board.timed_as or part, part)


def _pin_to_floorplan(path: Path, device: str) -> None:
    netlist = json.loads(path.read_text())
    floorplan.pin(netlist, NAME, device)
    path.write_text(json.dumps(netlist))


def plan_build(board: Board, config: CoreConfig, seed: int) -> Any:
    """Amaranth's plan: the design, its constraints and the tools' commands."""
    platform = pkgutil.resolve_name(board.platform)()
    platform.device = board.timed_as or platform.device
    stamped = StampedCore(config)
    platform.add_file("lane.il", stamped.lane_rtlil())
    return platform.prepare(
        Chip(board, stamped.core, AIM_MHZ),
        NAME,
        emit_src=False,
        verbose=True,
        script_after_read=f"setattr -mod -set keep_hierarchy 1 {LANE}",
        synth_opts=SYNTHESIS_OPTIONS,
        nextpnr_opts=f"{ROUTING_OPTIONS} --seed {seed}",
    )


def closing_clock(report: dict[str, Any], timing_log: str) -> float:
    """The core's highest clock, from nextpnr. Refuses faults that no slower core clock mends."""
    if "Hold/min time violation" in timing_log:
        raise ToolError("the routed design misses hold time; try another --seed")
    core = []
    for name, clock in report["fmax"].items():
        if math.isclose(clock["constraint"], AIM_MHZ, rel_tol=0.01):
            core.append(clock["achieved"])
        elif clock["achieved"] < clock["constraint"]:
            raise ToolError(
                f"the clock {name} reaches {clock['achieved']:.1f} MHz, "
                f"not {clock['constraint']:.1f}; try another --seed"
            )
    if not core:
        raise ToolError("nextpnr reported no timing for the core's clock")
    return min(core)
