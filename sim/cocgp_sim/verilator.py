"""Finds a Verilator that is new enough, or installs one, and runs it."""

import asyncio
import logging
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from cocgp_boards.extra import require
from cocgp_hdl.errors import ToolError
from cocgp_sim.cache import cached

log = logging.getLogger(__name__)

OLDEST = "5.036"  # what cocotb needs
CHANNEL = "conda-forge"
PACKAGE = f"verilator >={OLDEST},<6"

# Yosys relies on Verilog's implicit extension, and writes priority logic as overlapping cases.
FLAGS = ("-Wno-WIDTH", "-Wno-CASEOVERLAP", "-Wno-CASEINCOMPLETE", "-Wno-fatal")
# One translation unit parses Verilator's headers once, and `runtime` supplies the library.
MAKE_VARIABLES = ("VM_PARALLEL_BUILDS=0", "VM_GLOBAL_FAST=")


@dataclass(frozen=True)
class Verilator:
    program: Path
    version: str
    private: bool = False  # installed in the cache, with its own compiler, make and Perl

    def environment(self) -> dict[str, str]:
        environment = dict(os.environ)
        environment.pop("MAKEFLAGS", None)  # those of a `make` that started us
        if self.private:
            environment.pop("VERILATOR_ROOT", None)
            environment["PATH"] = os.pathsep.join([str(self.program.parent), *os.get_exec_path()])
        return environment

    def run(self, folder: Path, *command: str | Path) -> None:
        log_file = folder / "build.log"
        with log_file.open("a") as output:
            status = subprocess.call(
                command, cwd=folder, env=self.environment(), stdout=output, stderr=output
            )
        if status:
            raise ToolError(f"the simulator failed to build; see {log_file}")

    def runtime(self, *parts: str) -> list[str]:
        """Object files of Verilator's library, which take longer to compile than most designs."""
        return [
            str(self._runtime_part(part)) for part in ("verilated", "verilated_threads", *parts)
        ]

    def _runtime_part(self, part: str) -> Path:
        def build(folder: Path) -> None:
            (folder / "empty.v").write_text("module empty; endmodule\n")
            self.run(folder, self.program, "--cc", "--Mdir", ".", "-CFLAGS", "-fPIC", "empty.v")
            self.run(
                folder, "make", "-f", "Vempty.mk", "OPT_FAST=-O0", "OPT_GLOBAL=-O0", f"{part}.o"
            )

        return cached("runtime", [self, part], build) / f"{part}.o"


def find() -> Verilator:
    """The Verilator on PATH if it will do, else conda-forge's, installed on first use."""
    problem = "no Verilator is on PATH"
    if program := shutil.which("verilator"):
        version = _version(program)
        if float(version) >= float(OLDEST):
            return Verilator(Path(program), version)
        problem = f"{program} is not Verilator {OLDEST} or newer"
    prefix = cached("verilator", [PACKAGE], lambda folder: _install(folder, problem))
    return Verilator(prefix / "bin" / "verilator", (prefix / "version").read_text(), private=True)


def _version(program: str) -> str:
    banner = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    match = re.match(r"Verilator (\d+\.\d+)", banner)
    return match[1] if match else "0"


def _install(prefix: Path, problem: str) -> None:
    require(f"{problem}, and installing one", "rattler")
    from rattler import VirtualPackage, install, solve

    async def fetch() -> str:
        records = await solve([CHANNEL], [PACKAGE], virtual_packages=VirtualPackage.detect())
        await install(records, prefix, show_progress=False)
        return next(str(r.version) for r in records if r.name.normalized == "verilator")

    log.info("%s; installing %s's into %s (250 MB, once)", problem, CHANNEL, prefix)
    try:
        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already runs an event loop
            version = thread.submit(asyncio.run, fetch()).result()
    except Exception as error:  # rattler's errors share no base class
        cause = str(error).partition("\n")[0]
        raise ToolError(
            f"can't install Verilator from {CHANNEL} ({cause}); put {OLDEST} or newer on PATH"
        ) from error
    (prefix / "version").write_text(version)
