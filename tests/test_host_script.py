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
