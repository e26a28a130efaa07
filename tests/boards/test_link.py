"""The real driver against each board's top level: at its pins, then through a serial port."""

import json
import os
import time
from types import SimpleNamespace

import pytest

from cocgp.cli import main
from cocgp.devices import link, open_device, selftest, serial_port
from cocgp.devices.core import Core
from cocgp.devices.serial_port import UsbPort
from cocgp.devices.software import Model
from cocgp.errors import DeviceError
from cocgp.problems import PROBLEMS
from cocgp.search import fit
from cocgp.settings import Settings
from cocgp_boards import BOARDS, DEFAULT_BOARD
from cocgp_hdl import frames
from cocgp_hdl.config import CoreConfig

F2 = PROBLEMS["F2"]


@pytest.fixture
def patient(monkeypatch):
    """A simulated board is hundreds of times slower than a real one."""
    monkeypatch.setattr(link, "PATIENCE", 0.2)


@pytest.fixture
def terminal(pins, plug_in, patient):
    return plug_in(pins(DEFAULT_BOARD), DEFAULT_BOARD.baud)


def agrees_with_the_model(core):
    return selftest.check(core, Model(core.config), epochs=2, seed=1) > 0


@pytest.mark.parametrize("name", BOARDS)
def test_a_board_loses_no_byte_at_a_2_percent_baud_mismatch(pins, name):
    with Core(pins(BOARDS[name])) as core:
        assert agrees_with_the_model(core)
        assert core.link.recoveries == 0


def test_a_slow_and_faulty_port_gives_the_models_result(terminal, caplog):
    def search(device):
        settings = Settings(preset="paper", device=device, generations=400, lag=2, seed=3)
        opened = open_device(device)
        terminal.fault_share = 0.002
        return fit(F2.X, F2.y, settings, device=opened), opened

    terminal.latency = 0.016
    (got, core), (expected, _) = search(terminal.name), search("model")
    assert got.stopped is None and core.link.recoveries > 0
    assert (got.model, got.node_evaluations) == (expected.model, expected.node_evaluations)
    assert "latency_timer" in caplog.text


def test_a_quick_port_draws_no_warning(terminal, caplog, monkeypatch):
    monkeypatch.setattr(serial_port, "SLOW_SECONDS", 60)
    open_device(terminal.name).close()
    assert not caplog.text


def test_selftest_finds_the_baud_rate_and_passes(pins, plug_in, patient, capsys):
    board = BOARDS["ecpix5-85f"]
    terminal = plug_in(pins(board), board.baud)
    assert (
        main(["selftest", "--device", terminal.name, "--epochs", "2", "--seconds", "0", "--json"])
        == 0
    )
    result = json.loads(capsys.readouterr().out)
    assert result["checked_node_evaluations"] >= 2 * selftest.CHECKED_WORK
    assert result["node_evaluations"] >= selftest.IN_FLIGHT * selftest.FIRST_TIMED_WORK


def test_selftest_notices_one_wrong_bit():
    class Faulty(Model):
        def finish_epoch(self):
            good, bad = super().finish_epoch()
            bad.program.genes[-2] ^= 1
            return [good, bad]

    config = CoreConfig(lanes=2)
    with pytest.raises(DeviceError, match="lane 1 differs from the model in epoch 0, in genes"):
        selftest.check(Faulty(config), Model(config), epochs=1, seed=0)


def test_selftest_notices_a_fault_that_only_long_load_brings_out():
    class Warming(Model):
        work = 0

        def finish_epoch(self):
            (report,) = super().finish_epoch()
            self.work += report.node_evaluations
            return [report._replace(score=report.score + (self.work > 3e7) / 2**16)]

    devices = Warming(CoreConfig()), Model(CoreConfig())
    selftest.check(*devices, epochs=16, seed=0)
    with pytest.raises(DeviceError, match="under full load, in score"):
        selftest.sustain(*devices, seconds=60)


def test_a_host_that_died_in_mid_frame_is_succeeded(terminal):
    dead = open_device(terminal.name)
    agrees_with_the_model(dead)
    dead.start_epoch(selftest.Epoch(seed=0, generations=60_000))
    dead.pipe.write(frames.encode(bytes(100))[:50] + bytes([frames.ESCAPE]))
    dead.pipe.close()
    with open_device(terminal.name) as core:
        assert agrees_with_the_model(core)


def test_an_unplugged_board_leaves_the_best_formula_so_far(terminal):
    core = open_device(terminal.name)
    finish_in_time = core.finish_in_time

    def finish_then_unplug(expired):
        reports = finish_in_time(expired)
        terminal.unplug()
        return reports

    core.finish_in_time = finish_then_unplug
    settings = Settings(preset="paper", device=terminal.name, generations=10**6)
    result = fit(F2.X, F2.y, settings, device=core)
    assert "unplugged" in result.stopped
    assert 0 < result.generations <= 500 and result.model.front


def test_a_busy_port_is_named(terminal):
    with open_device(terminal.name), pytest.raises(DeviceError, match="in use by another program"):
        open_device(terminal.name)
    open_device(terminal.name).close()


@pytest.mark.parametrize(
    ("output", "message"), [(b"", "no cocgp core answers"), (b"Hello!\n", "another design")]
)
def test_another_design_is_named(plug_in, output, message):
    def read(count, timeout):
        time.sleep(0.001)
        return output

    design = SimpleNamespace(write=len, read=read)
    with pytest.raises(DeviceError, match=f"{message}.*cocgp build --program"):
        open_device(plug_in(design, DEFAULT_BOARD.baud).name)


def test_what_is_no_port_is_named(tmp_path):
    path = tmp_path / "port"
    with pytest.raises(DeviceError, match="there is no device"):
        open_device(str(path))
    path.write_text("a table")
    with pytest.raises(DeviceError, match="as a serial port"):
        open_device(str(path))
    assert path.read_text() == "a table"


def test_board_means_the_only_board(terminal, monkeypatch, tmp_path):
    ports = {str(tmp_path / "modem"): UsbPort((0x1234, 0x5678))}
    monkeypatch.setattr(serial_port, "usb_ports", lambda: ports)
    with pytest.raises(DeviceError, match=r"no board is plugged in.*modem"):
        open_device("board")
    ports[terminal.name] = UsbPort(DEFAULT_BOARD.bridges[0].usb_id, 0)
    with open_device("board") as core:
        assert os.path.samefile(core.pipe.name, terminal.name)
    ports[str(tmp_path / "second")] = UsbPort(DEFAULT_BOARD.bridges[0].usb_id, 0)
    with pytest.raises(DeviceError, match=f"{terminal.name} or .*second"):
        open_device("board")


@pytest.mark.parametrize("system", ["linux", "darwin", "win32"])
@pytest.mark.parametrize(("product", "channels"), [(0x6010, 2), (0x6011, 4)])
def test_an_ecpix5s_jtag_channel_is_never_opened(monkeypatch, system, product, channels):
    ports = [
        SimpleNamespace(
            device=f"usbserial-1410{channel}",
            vid=0x0403,
            pid=product,
            location=f"1-2:1.{channel}" if system == "linux" else None,
            serial_number="FT7X" + "ABCD"[channel] * (system == "win32"),
        )
        for channel in range(channels)
    ]
    opened = set()

    def refuse(name, baud):
        opened.add(name)
        raise DeviceError("no core answers")

    monkeypatch.setattr(serial_port, "sys", SimpleNamespace(platform=system))
    monkeypatch.setattr(serial_port.list_ports, "comports", lambda: ports)
    monkeypatch.setattr(serial_port, "SerialPipe", refuse)
    with pytest.raises(DeviceError, match="JTAG"):
        open_device(ports[0].device)
    with pytest.raises(DeviceError, match="no core answers"):
        open_device("board")
    assert opened == {port.device for port in ports[1:]}
