import json
import re
import runpy
import sys
from pathlib import Path

import numpy as np

SCRIPT = Path(__file__).parents[1] / "examples" / "host_script.py"
FUNCTIONS = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}


def test_the_script_finds_its_law_on_the_simulated_core_as_on_the_model(monkeypatch, capsys):
    printed = []
    for arguments in ["model"], []:
        monkeypatch.setattr(sys, "argv", [str(SCRIPT), *arguments])
        script = runpy.run_path(str(SCRIPT))
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1] and script["device"].cycles > 0

    x = np.random.default_rng(1).uniform(-5, 5, 50)
    values = {0: x}
    for node, (name, sources) in script["grid"].active(script["best"].genes).items():
        values[node] = (FUNCTIONS.get(name) or getattr(np, name))(*map(values.get, sources))
    np.testing.assert_allclose(values[node], x + x * np.sin(x), atol=1e-9)


def test_the_sensors_c_gives_its_temperatures_and_its_verilog_passes(run_example):
    printed = run_example("sensor")
    readings = np.array(re.findall(r"^adc (\d+) is (\S+) C$", printed, re.M), float)
    logs = np.log(1e4 * readings[:, 0] / (4095 - readings[:, 0]))
    celsius = 1 / (1.129148e-3 + 2.34125e-4 * logs + 8.76741e-8 * logs**3) - 273.15
    assert len(readings) == 3 and np.abs(readings[:, 1] - celsius).max() < 0.25
    assert re.search(r"^PASS", printed, re.M)


def test_an_added_function_is_found_and_exported_and_a_strategy_compared(run_example, tmp_path):
    printed = run_example("research")
    assert "lag = atan(omega*tau)" in printed and "return atan(x[0] * x[1]);" in printed
    assert "Compared with usual" in printed
    assert (tmp_path / "strategies" / "runs.csv").read_text().count("strategy=greedy") == 10


def test_the_notebook_runs_and_finds_each_cups_rate(monkeypatch):
    monkeypatch.chdir(SCRIPT.parent / "knowledge")
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    for cell in json.loads(Path("cooling.ipynb").read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    for model in names["model"], names["known"]:
        rates = [abs(constant.value) for constant in model.constants_ if "[" in constant.name]
        np.testing.assert_allclose(rates, [0.054, 0.031, 0.088], rtol=0.03)
