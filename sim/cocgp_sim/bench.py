"""Runs cocotb benches on Amaranth components. WAVES=1 records waveforms in build/waves/."""

import os
import shutil
import sys
import tempfile
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch
from xml.etree import ElementTree

from amaranth.back import verilog
from amaranth.lib import wiring
from cocotb_tools.runner import get_runner

from cocgp_sim import verilator
from cocgp_sim.cache import cached

BENCHES = Path(__file__).parents[1] / "benches"
WAVES = Path("build/waves")
TOP = "top"
TIMESCALE = ("1ns", "1ps")
# cocotb would make every signal public, which stops Verilator from optimising any away.
ONLY_THE_TOP = f'`verilator_config\npublic_flat_rw -module "{TOP}" -var "*"\n'


def run_bench(
    component: wiring.Component, module_path: str | Path, env: Mapping[str, str] | None = None
) -> None:
    """Runs a bench file's cocotb tests, and raises AssertionError unless some ran and all passed.

    A relative path starts at sim/benches/. The bench sees `env` in its environment, and the ports
    as `dut.clk`, `dut.rst`, `dut.rx__valid` and so on.
    """
    bench = BENCHES / module_path
    waves = os.environ.get("WAVES") == "1"
    program = _build(verilog.convert(component, name=TOP, emit_src=False), waves)
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.object(sys, "path", [str(bench.parent), *sys.path]),  # becomes the bench's own
        patch.dict(os.environ, env or {}),
    ):
        os.environ.pop("PYTEST_CURRENT_TEST", None)  # else the runner exits instead of reporting
        results = Path(scratch, "results.xml")
        try:
            get_runner("verilator").test(
                bench.stem,
                TOP,
                hdl_toplevel_lang="verilog",
                build_dir=program,
                test_dir=scratch,
                results_xml=str(results),
                seed=0,
            )
        except (SystemExit, RuntimeError) as error:
            raise AssertionError(f"the simulator crashed in {bench.name}") from error
        if waves:
            WAVES.mkdir(parents=True, exist_ok=True)
            shutil.move(Path(scratch, "dump.vcd"), WAVES / f"{bench.stem}.vcd")
        _check(results, bench.name)


def _check(results: Path, bench: str) -> None:
    cases = ElementTree.parse(results).iter("testcase") if results.exists() else ()
    ran = [case for case in cases if case.find("skipped") is None]
    if not ran:
        raise AssertionError(f"no test ran in {bench}")
    failures = [
        f"{case.get('name')}: {failure.get('message')}"
        for case in ran
        for failure in case.findall("failure") + case.findall("error")
    ]
    if failures:
        raise AssertionError(f"{bench} failed in " + "\n".join(failures))


def _build(source: str, waves: bool) -> Path:
    tool = verilator.find()
    # Benches spend their time in Python, so optimising the model costs more than it saves.
    # -E keeps the PYTHONPATH that cocotb sets away from conda-forge's Python.
    make_flags = " ".join([*verilator.MAKE_VARIABLES, "OPT_FAST=-O0", r"PYTHON3=python3\ -E"])

    def build(folder: Path) -> None:
        parts = ["verilated_dpi", "verilated_vpi", *(["verilated_vcd_c"] if waves else [])]
        runtime = tool.runtime(*parts)
        (folder / "top.v").write_text(source)
        (public := folder / "public.vlt").write_text(ONLY_THE_TOP)
        flags = [*verilator.FLAGS, "--no-public-flat-rw", str(public)]
        with patch.dict(os.environ, tool.environment() | {"MAKEFLAGS": make_flags}, clear=True):
            get_runner("verilator").build(
                sources=[folder / "top.v"],
                hdl_toplevel=TOP,
                build_dir=folder,
                build_args=[*flags, "-LDFLAGS", " ".join(runtime)],
                timescale=TIMESCALE,
            )
        for leftover in folder.glob("V*"):
            leftover.unlink()

    # cocotb's place is part of the key because the program links to its library by path.
    cocotb = (version("cocotb"), sys.prefix)
    recipe = [tool, cocotb, verilator.FLAGS, Path(__file__).read_bytes()]
    return cached("bench", [source, waves, *recipe], build)
