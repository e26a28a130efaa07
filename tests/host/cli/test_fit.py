import json
import os
import pty
import re
import select
import shutil
import subprocess
import sys
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
import sympy

import cocgp.search as search
from cocgp.cli import _parser
from cocgp.cli.settings_options import option_name
from cocgp.settings import Settings
from cocgp.storage import load, load_model

PENDULUM = Path(__file__).parents[3] / "examples" / "pendulum.csv"
FIT = "fit data.csv --generations 300"
A, B, NOISE = np.random.default_rng(0).uniform(1, 3, (3, 80))
Y = A * B + NOISE / 10


@pytest.fixture(autouse=True)
def data(write_table):
    return write_table({"a": A, "b": B, "y": Y})


def r2(y, predicted, weights=None):
    def mean(values):
        return np.average(values, weights=weights)

    return 1 - mean((y - predicted) ** 2) / mean((y - mean(y)) ** 2)


def values(formula):
    return sympy.lambdify(sympy.symbols("a b"), sympy.sympify(formula))(A, B)


def test_ends_with_the_formula_and_its_score(cocgp):
    ran = cocgp(FIT)
    formula, score = re.fullmatch(r"y = (.*)\nR² = (\S+) on 80 rows; .*\n(?s:.*)", ran.out).groups()
    assert r2(Y, values(formula)) == pytest.approx(float(score), abs=2e-6)
    assert "Target: y" in ran.err and "Features: a, b" in ran.err
    assert cocgp(FIT, "--quiet").err == ""


def test_json(cocgp):
    facts = cocgp(FIT, "--json", "--seed", 5).json
    assert facts["r2"] == pytest.approx(r2(Y, values(facts["formula"])), abs=1e-9)
    assert facts["size"] == len(list(sympy.preorder_traversal(sympy.sympify(facts["formula"]))))
    expected = {"rows": 80, "features": ["a", "b"], "target": "y", "seed": 5, "generations": 300}
    assert facts.items() >= (expected | {"solved": False}).items()
    assert facts["front"][facts["chosen"]]["formula"] == facts["formula"]
    assert facts["node_evaluations"] > 0 < facts["search_seconds"]


def test_the_example_gives_its_law(cocgp):
    facts = cocgp("fit --generations 3000 --json", PENDULUM).json
    torque = sympy.sympify(facts["formula"]).subs({"mass": 1, "length": 1, "angle": 0.7})
    assert float(torque) == pytest.approx(9.81 * np.sin(0.7), rel=0.02)


def test_a_benchmark_brings_its_tolerance(cocgp):
    facts = cocgp("fit F1 --preset paper --generations 1e5 --json").json
    assert facts["solved"] and (facts["rows"], facts["features"]) == (200, ["x"])


def test_every_setting_has_an_option():
    for field in fields(Settings):
        value = [] if field.default is False else ["1"]
        args = _parser().parse_args(["fit", "F1", option_name(field.name), *value])
        assert getattr(args, field.name) in (1, "1", ("1",), ["1"])


def test_held_rows_never_reach_the_search(cocgp, monkeypatch):
    searched, fit = [], search.fit
    monkeypatch.setattr(
        search, "fit", lambda X, y, *a, **k: searched.extend(y) or fit(X, y, *a, **k)
    )
    facts = cocgp(FIT, "--holdout", 0.25, "--json").json
    held, predicted = ~np.isin(Y, searched), values(facts["formula"])
    assert (facts["rows"], facts["holdout_rows"], held.sum()) == (60, 20, 20)
    assert facts["holdout_r2"] == pytest.approx(r2(Y[held], predicted[held]))
    assert facts["r2"] == pytest.approx(r2(Y[~held], predicted[~held]))


def test_weights(cocgp, write_table):
    weights = np.where(A < 1.4, 0, B)
    write_table({"a": A, "b": B, "y": np.where(weights, Y, 500), "w": weights})
    facts = cocgp(FIT, "--weights", "w", "--json").json
    assert (facts["target"], facts["rows"]) == ("y", np.count_nonzero(weights))
    assert facts["r2"] == pytest.approx(r2(Y, values(facts["formula"]), weights))


def test_a_feature_may_have_a_comma_in_its_name(cocgp, write_table):
    write_table({"a, mm": A, "b": B, "c": NOISE, "y": Y})
    for options in (["--features", '"a, mm",b'], ["--features", "a, mm", "--features", "2"]):
        assert cocgp(FIT, "--json", *options).json["features"] == ["a, mm", "b"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "required"),
        ("fit absent.csv", "absent.csv: No such file"),
        ("fit data.csv --bogus", "--bogus"),
        ("fit data.csv --time soon", "--time"),
        ("fit data.csv --time nan", "time must be"),
        ("fit data.csv --generations 1.5", "--generations"),
        ("fit data.csv --preset best", "auto, paper, standard"),
        ("fit data.csv --functions add,zeta", "'zeta'"),
        ("fit data.csv --holdout 25", "between 0 and 1"),
        ("fit data.csv --target z", "the columns are a, b, y"),
        ("fit data.csv --resume", "needs --out"),
    ],
)
def test_bad_options(cocgp, command, cause):
    assert cause in cocgp(command).refusal


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--out absent/m.json", "can't write absent/m.json"),
        ("--out .", "not an ordinary file"),
        ("--report data.csv/r.html", "can't write"),
        ("--out data.csv --force", "is the input"),
        ("--report link.csv --force", "is the input"),
        ("--out same --report ./same", "same file"),
        ("--out notes.txt", "--force"),
        ("--report notes.txt", "--force"),
        ("--out notes.txt --resume", "not a cocgp model"),
    ],
)
def test_outputs_are_checked_before_the_search(cocgp, data, monkeypatch, options, cause):
    monkeypatch.delattr(search, "fit")
    os.link(data, "link.csv")
    Path("notes.txt").write_text("mine")
    assert cause in cocgp(f"{FIT} {options}").refusal
    assert Path("notes.txt").read_text() == "mine"


def test_a_saved_result_is_replaced_only_when_asked(cocgp):
    first = cocgp(FIT, "--out", "m.json", "--json").json
    worse = "fit data.csv --generations 1 --max-size 1 --out m.json --json"
    assert "--resume" in cocgp(worse).refusal
    assert load_model("m.json").text() == first["formula"]
    assert (
        cocgp(worse, "--force").json["formula"] == load_model("m.json").text() != first["formula"]
    )


def test_resume_keeps_the_settings_and_refuses_changes(cocgp, write_table):
    assert "afresh" in cocgp(f"{FIT} --seed 3 --out m.json --resume").err
    again = "fit data.csv --out m.json --resume"
    assert (
        cocgp(again, "--json", "--jobs", 2).json.items() >= {"seed": 3, "generations": 300}.items()
    )
    before = Path("m.json").read_bytes()
    assert "another --seed (it was 3)" in cocgp(again, "--seed", 4).refusal
    assert "m.json on other data" in cocgp(again, "--target", "a").refusal
    assert "--generations" in cocgp(again, "--generations", 10).refusal
    write_table({"a": A, "b": B, "y": np.r_[Y[:-1], 0]})
    assert "m.json on other data" in cocgp(again).refusal
    assert Path("m.json").read_bytes() == before


def test_a_short_resumed_run_keeps_the_longer_saved_one(cocgp):
    cocgp("fit data.csv --generations 1000 --out m.json")
    before = Path("m.json").read_bytes()
    assert "Kept m.json" in cocgp("fit data.csv --time 1e-9 --out m.json --resume").err
    assert Path("m.json").read_bytes() == before


def test_the_formula_outlives_a_failing_device_and_a_failing_disk(cocgp, monkeypatch):
    def unplugged(*args, **keywords):
        shutil.rmtree("results")
        return replace(fit(*args, **keywords), stopped="the board is gone")

    fit = search.fit
    monkeypatch.setattr(search, "fit", unplugged)
    os.mkdir("results")
    ran = cocgp(FIT, "--out", "results/m.json", "--json")
    assert ran.status == 1 and json.loads(ran.out)["r2"] > 0.9
    assert "the board is gone" in ran.err and "can't write results/m.json" in ran.err


def test_a_terminal_shows_the_formula_as_it_evolves(cocgp, monkeypatch):
    def reporting(*args, progress, **keywords):
        progress(result := fit(*args, **keywords))
        return result

    fit = search.fit
    monkeypatch.setattr(search, "fit", reporting)
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    with open(terminal, "w") as stderr, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stderr)
        cocgp(FIT, "--json")
        stderr.flush()
        shown = ""
        while select.select([screen], [], [], 1)[0]:  # a terminal passes text on in pieces
            shown += os.read(screen, 10_000).decode(errors="replace")
    os.close(screen)
    assert "300 generations" in shown and "y = " in shown


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "cocgp", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in ran.stderr.splitlines()}
    assert "argparse" in loaded
    assert not loaded & {"numba", "sympy", "polars", "sklearn", "matplotlib", "amaranth", "scipy"}


def test_a_search_saved_in_format_1_goes_on(cocgp):
    root = Path(__file__).parents[3]
    saved = shutil.copy(root / "tests/host/data/search-v1.json", "saved.json")
    before = load(saved)
    assert json.loads(before.run.checkpoint)["counters"]["generations"] == 1280
    options = "--out", saved, "--resume", "--generations", 1320
    facts = cocgp("fit --json", root / "examples/pendulum.csv", *options).json
    assert facts["generations"] == 1320
    assert facts["r2"] == pytest.approx(before.model.formula.r2, abs=1e-7)
