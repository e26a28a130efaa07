import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_is_heard():
    """A shell's background jobs inherit a Ctrl-C that is ignored, and would pass that on."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def run_example(tmp_path):
    """Runs an example's script in an empty folder, as in an activated environment."""
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])

    def run(name, *options, **environment):
        return subprocess.check_output(
            [ROOT / "examples" / name / "run.sh", *options],
            cwd=tmp_path,
            env=os.environ | {"PATH": path} | environment,
            text=True,
        )

    return run
