import json
import os
import re
from dataclasses import replace
from pathlib import Path

import pytest
from configs import SMALL
from scenarios import transcript

from cocgp.cli import main
from cocgp.devices import selftest
from cocgp.devices.core import Core
from cocgp.devices.software import Model
from cocgp_boards import BOARDS, floorplan, pll, toolchain
from cocgp_boards.build import AIM_MHZ, closing_clock, for_the_real_part, plan_build
from cocgp_boards.stamped import LANE
from cocgp_hdl.errors import ConfigError, ToolError
from cocgp_sim.library import build_library
from cocgp_sim.netlist import simulate_netlist
from cocgp_sim.pipe import SimulatedPipe

# About a tenth worse than one lane and the shared logic are today.
MOST = {"luts": 6400, "flip_flops": 5800, "dsps": 6, "brams": 22}
LEAST_MHZ = 120
SYSTEM_PATH = os.environ["PATH"]


def clock_in(configuration):
    feedback, output = (
        int(re.search(rf"word: {name}_DIV ([01]+)", configuration)[1], 2) + 1
        for name in ("CLKOP", "CLKOS")
    )
    return 25 * feedback / output


@pytest.fixture
def loader(tmp_path, monkeypatch):
    """Stands in for openFPGALoader, and notes its arguments."""
    program = tmp_path / "bin" / toolchain.LOADER
    program.parent.mkdir()
    program.write_text('#!/bin/sh\necho "$@" > "$0.arguments"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))
    return program


def test_the_example_routes_one_lane_within_its_area_and_clock(
    run_example, tmp_path, monkeypatch, capsys, loader
):
    options = "--board", "ulx3s-12f", "--lanes", "1"
    monkeypatch.chdir(tmp_path)
    printed = run_example("ulx3s", *options, "--json")
    assert "PASS" in printed
    result = json.loads(printed[printed.index('{"board"') :].splitlines()[0])
    assert {name: result[name] for name, most in MOST.items() if result[name] > most} == {}
    assert LEAST_MHZ <= result["clock_mhz"] <= result["fmax_mhz"]
    bitstream = Path(result["bitstream"])
    configuration = bitstream.with_suffix(".config")
    assert clock_in(configuration.read_text()) == pytest.approx(result["clock_mhz"], abs=0.01)
    fast, routed_at = bitstream.read_bytes(), bitstream.with_suffix(".tim").stat().st_mtime_ns
    assert b"Part: LFE5U-12F" in fast

    with monkeypatch.context() as compilers:
        compilers.setenv("PATH", SYSTEM_PATH)
        core = Core(simulate_netlist(BOARDS["ulx3s-12f"], bitstream.parent))
    work = {"seed": 6, "epochs": 8, "work": 3000, "rows": 12}
    assert transcript(core, **work) == transcript(Model(core.config), **work)

    assert main(["build", *options, "--max-clock", "50", "--program"]) == 0
    assert re.search(r"at 50 MHz.*Loaded build/ulx3s-12f/cocgp.bit", capsys.readouterr().out, re.S)
    assert clock_in(configuration.read_text()) == 50
    assert bitstream.read_bytes() != fast
    assert bitstream.with_suffix(".tim").stat().st_mtime_ns == routed_at
    arguments = loader.with_suffix(".arguments").read_text()
    assert arguments == f"--board ulx3s {bitstream.absolute()}\n"


@pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
def test_each_board_has_its_pins_and_is_timed_as_the_right_part(board):
    files = plan_build(board, replace(SMALL, lanes=1), seed=1).files
    part = {"ulx3s-85f": "--85k", "ulx3s-12f": "--12k", "ecpix5-85f": "--um-85k"}[board.name]
    assert part in files["build_cocgp.json"]
    constraints = files["cocgp.lpf"]
    assert constraints.count("LOCATE COMP") == 3 + len(board.leds) + len(board.high_pins)
    assert all(f'SITE "{ball}"' in constraints for ball in ("L2", "F1")) == ("ulx3s" in board.name)


def test_the_ecpix5_is_packed_with_the_5g_parts_id(tmp_path):
    routed = ".device LFE5UM-85F\n\n.comment Part: LFE5UM-85F-8CABGA554\n"
    (tmp_path / "a.config").write_text(for_the_real_part(BOARDS["ecpix5-85f"], routed))
    toolchain.run(["ecppack", "a.config", "a.bit"], tmp_path, print)
    header = (tmp_path / "a.bit").read_bytes()[:200]
    assert b"Part: LFE5UM5G-85F" in header and bytes.fromhex("e2000000 81113043") in header


def test_revision_3_of_the_ecpix5_is_loaded_through_its_own_bridge(loader, tmp_path):
    for product, cable in (0x6010, ""), (0x6011, "--cable ft4232 "):
        toolchain.program(BOARDS["ecpix5-85f"], tmp_path / "a.bit", [(0x0403, product)])
        arguments = loader.with_suffix(".arguments").read_text()
        assert arguments == f"--board ecpix5 {cable}{tmp_path / 'a.bit'}\n"


def netlist_of(lanes):
    def cells(name, kind, count):
        return {f"island.{name}.{n}": {"type": kind, "attributes": {}} for n in range(count)}

    lane = cells("alu", "MULT18X18D", 6) | cells("bank", "DP16KD", 5) | cells("pool", "DP16KD", 7)
    top = cells("queue", "DP16KD", 10) | {f"core.lane{n}": {"type": LANE} for n in range(lanes)}
    return {"modules": {"top": {"cells": top}, LANE: {"cells": lane}}}


def test_a_full_chips_lanes_each_keep_to_a_patch():
    netlist = netlist_of(12)
    floorplan.pin(netlist, "top", "LFE5U-85F")
    taken = []
    for index in range(12):
        cells = netlist["modules"][f"{LANE}{index}"]["cells"].values()
        bels = [cell["attributes"]["BEL"] for cell in cells]
        xs, ys = zip(*(map(int, re.findall(r"[XY](\d+)", bel)) for bel in bels), strict=True)
        assert max(xs) - min(xs) <= 16 and max(ys) - min(ys) <= 36
        taken += bels
    assert len(set(taken)) == 12 * 18


def test_too_many_lanes_are_refused():
    with pytest.raises(ConfigError, match="needs 214 block RAMs, and the chip has 208"):
        floorplan.pin(netlist_of(17), "top", "LFE5U-85F")


@pytest.mark.parametrize("oscillator", [12, 25, 48, 100])
@pytest.mark.parametrize("limit", [26, 99.99, 110, 133.4, 180])
def test_the_pll_stays_within_the_data_sheet_and_just_under_the_limit(oscillator, limit):
    dividers = pll.fastest(oscillator, limit)
    detector = oscillator / dividers.reference
    vco = detector * dividers.feedback
    assert detector >= 10 and 400 <= vco <= 800
    assert 0.96 * limit <= vco / dividers.output <= limit


def test_timing_that_no_slower_core_clock_mends_is_refused():
    core = {"constraint": AIM_MHZ, "achieved": 117.0}
    assert closing_clock({"fmax": {"core": core}}, "") == 117
    with pytest.raises(ToolError, match=r"link reaches 99\.0"):
        closing_clock({"fmax": {"core": core, "link": {"constraint": 100, "achieved": 99}}}, "")
    with pytest.raises(ToolError, match="hold time"):
        closing_clock({"fmax": {"core": core}}, "Warning: Hold/min time violation for clock")
    with pytest.raises(ToolError, match="no timing"):
        closing_clock({"fmax": {}}, "")


def test_the_loaders_absence_and_failure_are_explained(loader, tmp_path, capsys):
    loader.write_text("#!/bin/sh\necho unable to open ftdi device\nexit 1\n")
    with pytest.raises(ToolError, match=r"unable to open ftdi device.*plugged in"):
        toolchain.program(BOARDS["ulx3s-85f"], tmp_path / "cocgp.bit")
    loader.unlink()
    assert main(["build", "--program"]) == 1
    assert "apt install openfpgaloader" in capsys.readouterr().err


@pytest.mark.parametrize(
    "options",
    ["--lanes 0", "--board de10", "--format 16", "--seed -1", "--max-clock 0", "--max-clock nan"],
)
def test_a_bad_option_gets_one_line(options, tmp_path, capsys):
    assert main(["build", "--out", str(tmp_path), *options.split()]) != 0
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert not list(tmp_path.iterdir())


def test_the_bare_core_runs_and_its_ports_are_documented(tmp_path):
    path = tmp_path / "core.v"
    assert main(["build", "--verilog", str(path), "--lanes", "1"]) == 0
    source = path.read_text()
    ports = re.findall(r"\w+", re.search(r"module cocgp_core\((.*?)\)", source, re.S)[1])
    assert sorted(ports) == sorted(re.findall(r"^//   (\w+)", source, re.M))
    source = source.replace("module cocgp_core(", "module top(")
    with Core(SimulatedPipe(build_library([source], lambda: source))) as core:
        assert selftest.check(core, Model(core.config), epochs=1, seed=0) > 0
