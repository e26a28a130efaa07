import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from amaranth import Module
from amaranth.back import verilog
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from cocgp_boards import extra
from cocgp_hdl.errors import ToolError
from cocgp_sim import verilator
from cocgp_sim.bench import run_bench
from cocgp_sim.cache import cached
from cocgp_sim.library import build_library
from cocgp_sim.pipe import SimulatedPipe


class Successor(wiring.Component):
    """Answers each byte with the next value."""

    rx: In(stream.Signature(8))
    tx: Out(stream.Signature(8))
    idle: Out(1, init=1)

    def elaborate(self, platform):
        m = Module()
        m.d.comb += self.rx.ready.eq(~self.tx.valid)
        with m.If(self.rx.ready):
            m.d.sync += [self.tx.valid.eq(self.rx.valid), self.tx.payload.eq(self.rx.payload + 1)]
        with m.Elif(self.tx.ready):
            m.d.sync += self.tx.valid.eq(0)
        return m


@pytest.fixture(scope="module")
def library():
    source = verilog.convert(Successor(), emit_src=False)
    return build_library([source], lambda: source)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("cocgp_sim.cache.user_cache_path", lambda name: tmp_path / name)


@pytest.mark.parametrize("latency_clocks", [0, 5000])
def test_bytes_move_at_the_pace_of_the_link(library, latency_clocks):
    pipe = SimulatedPipe(library, 100, latency=latency_clocks / 1e6, clock_hz=1e6)
    pipe.write(bytes(range(255)))
    assert pipe.read(255, timeout=1) == bytes(range(1, 256))
    assert pipe.cycles == pytest.approx(256 * 100 + latency_clocks, abs=5)


def test_a_read_times_out_in_simulated_time(library):
    pipe = SimulatedPipe(library, 100, clock_hz=1e6)
    pipe.write(b"HAL")
    assert pipe.read(10, timeout=0.05) == b"IBM"
    assert pipe.cycles == 50_000


def test_two_pipes_are_independent_and_a_closed_one_refuses(library):
    first, second = SimulatedPipe(library), SimulatedPipe(library)
    first.write(b"a")
    second.write(b"x")
    first.close()
    first.close()
    assert second.read(2, timeout=1e-4) == b"y"
    with pytest.raises(ToolError, match="closed"):
        first.read(1, timeout=0)


def test_ctrl_c_ends_a_long_read(library):
    pipe = SimulatedPipe(library)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        pipe.read(1, timeout=1000)
    signal.signal(signal.SIGINT, previous)


def test_runs_that_start_together_build_once(empty_cache):
    builds = []

    def build(folder):
        builds.append(folder)
        time.sleep(0.2)
        (folder / "product").write_text("whole")

    def use(content):
        return (cached("thing", [content], build) / "product").read_text()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(use, "aab")) == ["whole"] * 3
    assert len(builds) == 2


def test_an_interrupted_build_is_started_afresh(empty_cache):
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("thing", [], interrupted)
    folder = cached("thing", [], lambda folder: (folder / "whole").touch())
    assert (folder / "whole").exists() and not (folder / "half").exists()


@pytest.fixture
def put_on_path(tmp_path, monkeypatch):
    def put(version):
        program = tmp_path / "verilator"
        program.write_text(f"#!/bin/sh\necho Verilator {version} 2023-01-22\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
        return program

    return put


def test_a_new_verilator_on_path_is_used(put_on_path):
    program = put_on_path("5.040")
    assert verilator.find().program == program


def test_an_old_verilator_and_no_extra_are_both_named(put_on_path, empty_cache, monkeypatch):
    put_on_path("5.006")
    monkeypatch.setattr(extra, "find_spec", lambda module: None)
    with pytest.raises(ToolError, match=r"not Verilator 5\.036 or newer.*cocgp\[fpga\]"):
        verilator.find()


BENCH = """
import os
import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles

@cocotb.test()
async def successor(dut):
    Clock(dut.clk, 10, "ns").start()
    dut.rx__payload.value = 41
    dut.rx__valid.value = 1
    await ClockCycles(dut.clk, 3)
    assert dut.tx__payload.value == int(os.environ["EXPECTED"])
"""


def test_a_bench_passes_only_if_tests_ran_and_passed(tmp_path):
    bench = tmp_path / "bench_successor.py"
    bench.write_text(BENCH)
    run_bench(Successor(), bench, {"EXPECTED": "42"})
    with pytest.raises(AssertionError, match="failed in successor"):
        run_bench(Successor(), bench, {"EXPECTED": "43"})
    bench.write_text("")
    with pytest.raises(AssertionError, match=r"no test ran|crashed"):
        run_bench(Successor(), bench)
