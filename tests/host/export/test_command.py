import json

import numpy as np
import pytest

from cocgp.cli import main
from cocgp.export import TARGETS, export
from cocgp.formula.expression import call, column
from cocgp.formula.scores import r2
from cocgp.search import fit
from cocgp.settings import Settings
from cocgp.storage import save


@pytest.fixture
def model(make_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = make_model(call("mul", column(0), column(2)), column(1))
    save("model.json", model)
    return model


@pytest.mark.parametrize("to", TARGETS)
def test_stdout_is_the_export(to, model, capsys):
    assert main(["export", "model.json", "--to", to, "--index", "1"]) == 0
    assert capsys.readouterr().out.strip() == export(model, to, 1).strip()


def test_out_takes_a_file_or_for_verilog_a_folder(model, tmp_path, capsys):
    assert main(["export", "model.json", "--to", "c", "--out", "f.c"]) == 0
    assert (tmp_path / "f.c").read_text() == export(model, "c")
    assert main(["export", "model.json", "--to", "verilog", "--out", "rtl/new", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["files"] == ["rtl/new/formula.v", "rtl/new/formula_tb.v"]
    assert f"LATENCY = {facts['latency']}," in (tmp_path / facts["files"][1]).read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--to c --out model.json", "would overwrite the model"),
        ("--to c --out absent/f.c", "can't write"),
        ("--to c --out .", "can't write"),
        ("--to verilog --out model.json/rtl", "can't make the folder"),
        ("--to c --index 2", "from 0 to 1"),
        ("--to c --index -3", "from 0 to 1"),
        ("--to python --format Q8.8", "for fixed point"),
        ("--to c --format 8", "not a number format"),
        ("--to verilog --max-error nan", "zero or more"),
        ("--to verilog --format Q16.16 --max-error 0", "too coarse"),
        ("--to verilog --max-error 0", "no circuit was found within 0"),
        ("--to fortran", "invalid choice"),
    ],
)
def test_a_bad_request_gets_one_line_and_changes_nothing(options, message, model, tmp_path, capsys):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["export", "model.json", *options.split()]) == 2
    printed = capsys.readouterr()
    assert message in printed.err and printed.err.count("\n") == 1 and not printed.out
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(("preset", "generations"), [("auto", 3000), ("paper", 30_000)])
def test_a_search_in_a_narrow_format_gives_c_as_good_as_its_score(preset, generations, run_c):
    X = np.random.default_rng(0).uniform(1, 3, (100, 2)) * [1000, 1]
    y = X[:, 0] * np.sin(X[:, 1])
    settings = Settings(preset, generations=generations, device="model", format="Q8.8")
    model = fit(X, y, settings).model
    source = export(model, "c", format=model.format)
    assert model.formula.r2 > 0.9
    assert r2(y, run_c(source, X)) == pytest.approx(model.formula.r2, abs=0.005)
