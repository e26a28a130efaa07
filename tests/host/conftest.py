import json
from typing import NamedTuple

import numpy as np
import pytest

from cocgp.cli import main


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def refusal(self):
        """The one line that a refused command ends with."""
        assert self.status == 2 and not self.out and "Traceback" not in self.err
        assert self.err.splitlines()[-1].startswith("cocgp: ")
        return self.err.splitlines()[-1]


@pytest.fixture
def cocgp(capsys, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder. A string is split at its blanks."""
    monkeypatch.chdir(tmp_path)

    def run(words, *more):
        return Ran(main([*words.split(), *map(str, more)]), *capsys.readouterr())

    return run


@pytest.fixture
def write_table(tmp_path):
    def write(columns, name="data.csv"):
        rows = np.column_stack(list(columns.values())).tolist()
        header = ",".join('"' + name.replace('"', '""') + '"' for name in columns)
        lines = [header, *(",".join(map(repr, row)) for row in rows)]
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    return write
