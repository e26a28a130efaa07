"""Plants one fault at a time in a copy of the gateware, and checks that the tests catch it.

python sim/benches/faults.py
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
TESTS = [
    f"tests/host/devices/test_core_driver.py::test_{name}"
    for name in (
        "a_small_core_equals_the_model_when_crowded",
        "grown_programs_on_short_predictors_equal_the_model",
    )
]

# The file under hdl/cocgp_hdl/lane/, its sound text and the faulty one
FAULTS = {
    "A lost bet doesn't rewind the generator": (
        "engine/selector.py",
        "self.rewind.eq(1)",
        "self.rewind.eq(0)",
    ),
    "An unchanged offspring beats an earlier improvement": (
        "engine/selector.py",
        "~ticket.changed & ~improved",
        "~ticket.changed",
    ),
    "The best offspring's slot is bred over": (
        "engine/breeder.py",
        " | (slot == self.best.slot)",
        "",
    ),
    "A node that the parent doesn't use is taken from the cache": (
        "engine/breeder.py",
        " | ~delay(m, inherited.active)",
        "",
    ),
    "A mutated output gene stays on its sheet": (
        "engine/overlay.py",
        ", output.mutated.eq(0)",
        "",
    ),
    "A fresh second operand doesn't make a node fresh": (
        "engine/renamer.py",
        '("second", second, binary)',
        '("second", second, 0)',
    ),
    "The ring takes one instruction too many": (
        "engine/renamer.py",
        " & ~self.submits",
        "",
    ),
    "The cache's second tile overwrites its first": (
        "datapath/sequencer.py",
        "Cat(tile[0], node",
        "Cat(0, node",
    ),
    "An offspring that has only tied is given up on": (
        "scorers/tally.py",
        "below(self.bound, total)",
        "~below(total, self.bound)",
    ),
    "A negative sum is squared without its bits flipped": (
        "scorers/correlation.py",
        "delay(m, signed_sum[-1])",
        "delay(m, signed_sum[-1] & 0)",
    ),
}


def is_caught(name, sound, faulty):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "hdl", folder, dirs_exist_ok=True)
        path = Path(folder, "cocgp_hdl", "lane", name)
        assert path.read_text().count(sound) == 1, f"{name} no longer has {sound!r}"
        path.write_text(path.read_text().replace(sound, faulty))
        paths = os.pathsep.join([folder, os.environ.get("PYTHONPATH", "")])
        command = [sys.executable, "-m", "pytest", "-x", "--tb=line", *TESTS]
        env = os.environ | {"PYTHONPATH": paths}
        printed = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True).stdout
    return "differs from the model" in printed


if __name__ == "__main__":
    missed = 0
    for fault, edit in FAULTS.items():
        missed += not (caught := is_caught(*edit))
        print("caught" if caught else "MISSED", fault, flush=True)
    sys.exit(missed)
