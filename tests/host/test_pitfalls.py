"""Faults that users of similar tools have met. Those of exports and links are tested with them."""

import csv
import io
import json
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy

import cocgp as package
from cocgp.cgp.genome import Grid, Program
from cocgp.search.spelling import spell
from cocgp.storage import load, load_model

A, B, C = np.random.default_rng(0).uniform(1, 2, (3, 100))
NOISE = np.random.default_rng(1).normal(size=100)
NOISY = {"a": A, "b": B, "y": A * np.sin(3 * B) + NOISE / 20}
FIT = "fit data.csv --generations 500"
SOLVE = "fit data.csv --generations 20000"  # an exact fit stops long before


def values(formula, columns):
    """A formula's text, evaluated by SymPy alone."""
    symbols = [sympy.Symbol(name) for name in columns]
    function = sympy.lambdify(symbols, sympy.sympify(formula), dummify=True)
    return function(*columns.values()) * np.ones(len(A))


def r2(y, predicted):
    return 1 - np.mean((y - predicted) ** 2) / np.var(y)


def predictions(ran):
    return np.array([float(row[-1]) for row in list(csv.reader(io.StringIO(ran.out)))[1:]])


def outcome(facts):
    return {key: facts[key] for key in ("formula", "front", "generations", "node_evaluations")}


def estimator(**settings):
    return package.SymbolicRegressor(max_generations=200, random_state=0, **settings)


@pytest.mark.parametrize("device", ["cpu", "model"])
def test_the_front_is_truly_scored_and_undominated(cocgp, write_table, device):
    y = 4000 * A + 100 * NOISE
    write_table({"x": A, "y": y})
    front = cocgp(FIT, "--device", device, "--json").json["front"]
    for entry in front:
        assert entry["r2"] == pytest.approx(r2(y, values(entry["formula"], {"x": A})), abs=1e-9)
    assert front[-1]["r2"] > 0.98
    assert all(a["size"] < b["size"] and a["r2"] < b["r2"] for a, b in pairwise(front))


@pytest.mark.parametrize(("x", "y"), [(A, 1e-5 * A), (1e9 + A, np.sin(3 * A))], ids=["tiny", "far"])
def test_the_printed_digits_give_the_printed_score(cocgp, write_table, x, y):
    write_table({"x": x, "y": y})
    formula, score, *_ = cocgp(FIT).out.splitlines()
    printed = float(score.split()[2])
    assert printed > 0.99
    assert r2(y, values(formula.removeprefix("y = "), {"x": x})) == pytest.approx(printed, abs=2e-6)


@pytest.mark.parametrize(
    "names", [("N", "E", "I"), ("lambda", "exec", "reg"), ("wire", "flow rate", "flow_rate")]
)
def test_awkward_names_stay_apart(cocgp, write_table, names):
    columns, y = dict(zip(names, (A, B, C), strict=True)), A + 2 * B - 3 * C
    write_table(columns | {"pi": y})
    formula = cocgp(SOLVE, "--out", "m.json", "--json").json["formula"]
    assert values(formula, columns) == pytest.approx(y, abs=1e-6)
    assert predictions(cocgp("predict m.json data.csv")) == pytest.approx(y, abs=1e-6)


def test_columns_are_matched_by_name(cocgp, write_table):
    write_table({"a": A, "b": B, "y": A / B})
    cocgp(SOLVE, "--out", "m.json")
    write_table({"b": B, "other": C, "a": A})
    assert predictions(cocgp("predict m.json data.csv")) == pytest.approx(A / B)
    write_table({"a": A, "other": C})
    assert "needs 'b'" in cocgp("predict m.json data.csv").refusal


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
def test_any_shape_of_target_gives_the_same_fit():
    X, y = np.column_stack([A, B]), NOISY["y"]
    shapes = (y, pd.Series(y, index=np.arange(100)[::-1]), pd.DataFrame({"y": y}), y[:, None])
    first, *others = (estimator().fit(X, target).sympy() for target in shapes)
    assert first.free_symbols and others == [first] * 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", ["", "--device model", "--preset paper"])
@pytest.mark.parametrize(
    "columns",
    [{"a": A, "y": np.full(100, 0.3)}, {"a": [1.5], "y": [0.3]}, {"a": 0 * A, "y": 0.3 + 0 * A}],
    ids=["constant", "one row", "zeros"],
)
def test_nothing_to_learn_gives_a_constant(cocgp, write_table, columns, options):
    write_table(columns)
    assert float(sympy.sympify(cocgp(f"{FIT} {options} --json").json["formula"])) == 0.3


@pytest.mark.filterwarnings("error")
def test_an_all_zero_column_is_harmless(cocgp, write_table):
    write_table({"zero": 0 * A, "a": A, "y": 2 * A})
    assert cocgp(SOLVE, "--json").json["formula"] == "2*a"


@pytest.mark.parametrize("device", ["cpu", "model"])
@pytest.mark.parametrize(
    ("x", "y"),
    [
        (A, 3 * A**2 + 1),
        (1e23 * A, 1e23 * (3 * A**2 + 1)),
        (1e-20 * A, 1e-20 * (3 * A**2 + 1)),
        (1e23 * A, 1e-20 / A),
        (1e9 + (A - 1), 3 * (A - 1) ** 2 + 1),
        (A, 130000 * A + 0.002),
    ],
    ids=["plain", "huge", "tiny", "both", "offset", "steep"],
)
def test_scale_does_not_matter(cocgp, write_table, x, y, device):
    write_table({"x": x, "y": y})
    formula = cocgp(SOLVE, "--device", device, "--json").json["formula"]
    assert r2(y, values(formula, {"x": x})) > 1 - 1e-9


@pytest.mark.parametrize("scale", [2.0**-66, 2.0**76])
def test_an_exact_law_is_found_as_soon_at_any_scale(cocgp, write_table, scale):
    def generations(scale):
        write_table({"x": scale * A, "y": scale * (3 * A**2 + 1)})
        return cocgp(FIT, "--json").json["generations"]

    assert generations(scale) <= generations(1)


@pytest.mark.parametrize("cell", [np.nan, np.inf])
def test_one_bad_cell(cocgp, write_table, cell):
    x = np.r_[A[:-1], cell]
    write_table({"x": x, "y": 2 * A})
    ran = cocgp(FIT, "--json")
    assert ran.json["rows"] == 99 and "Left out 1 row" in ran.err and "line 101" in ran.err
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        estimator().fit(x[:, None], A)


@pytest.mark.parametrize("options", ["", "--preset paper --lanes 4", "--device model --lanes 4"])
def test_workers_do_not_change_the_result(cocgp, write_table, options):
    write_table(NOISY)
    one, four = (cocgp(f"{FIT} {options} --json --jobs {jobs}").json for jobs in (1, 4))
    assert outcome(one) == outcome(four)


@pytest.mark.parametrize(("epoch", "shared"), [(20, False), (2000, True)])
def test_work_too_small_to_share_wakes_no_thread(cocgp, write_table, monkeypatch, epoch, shared):
    submitted = []
    monkeypatch.setattr("cocgp.parallel.usable_cores", lambda: 8)
    submit = ThreadPoolExecutor.submit
    monkeypatch.setattr(
        ThreadPoolExecutor, "submit", lambda *args: submitted.append(args) or submit(*args)
    )
    write_table(NOISY)
    fit = "fit data.csv --preset paper --device model --lanes 8 --jobs 8"
    ran = cocgp(f"{fit} --generations {epoch} --epoch {epoch}")
    assert ran.status == 0 and bool(submitted) == shared


@pytest.mark.parametrize("options", ["", "--preset paper", "--device model"])
def test_a_resumed_run_equals_an_unbroken_one(cocgp, write_table, options):
    write_table(NOISY)
    fit = f"fit data.csv {options} --json --generations"
    cocgp(fit, 50, "--out", "m.json")
    resumed = cocgp(fit, 100, "--out", "m.json", "--resume").json
    assert outcome(resumed) == outcome(cocgp(fit, 100).json)


def start_endless_fit():
    """Returns once the search has saved something."""
    command = "-m cocgp fit data.csv --time 600 --out m.json --json --quiet"
    process = subprocess.Popen(
        [sys.executable, *command.split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    while not Path("m.json").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)
    return process


def test_ctrl_c_keeps_the_best_so_far(cocgp, write_table):
    write_table(NOISY)
    with start_endless_fit() as process:
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    facts = json.loads(out)
    assert (process.returncode, err) == (130, b"Stopped early: interrupted\n")
    assert facts["r2"] > 0.9 and facts["formula"] == load_model("m.json").text()


def test_a_killed_run_resumes_to_the_unbroken_result(cocgp, write_table):
    write_table(NOISY)
    with start_endless_fit() as process:
        try:
            while not json.loads(load("m.json").run.checkpoint)["counters"]["generations"]:
                time.sleep(0.05)
        finally:
            process.kill()
    fit = f"fit data.csv --json --generations {load('m.json').run.generations + 500}"
    assert outcome(cocgp(fit, "--out", "m.json", "--resume").json) == outcome(cocgp(fit).json)


def test_a_model_from_the_core_predicts_without_it(monkeypatch):
    X = np.column_stack([A, B])
    pickled = pickle.dumps(estimator(device="sim").fit(X, A * B))
    monkeypatch.delattr("cocgp.devices.open_device")
    assert pickle.loads(pickled).predict(X) == pytest.approx(A * B)


@pytest.mark.parametrize(("nodes", "spelt"), [(4, True), (60, False)])
def test_a_deeply_shared_graph_is_given_up_not_spelt_out(nodes, spelt):
    # Each node adds the one before it to itself, which makes 2**nodes terms.
    sources = np.arange(nodes)
    program = Program(np.r_[0 * sources, sources, sources, nodes].astype(np.int16))
    grid = Grid(inputs=1, columns=nodes, functions=("add",))
    assert (spell(grid, program, A[None], [1.0, 1.0], np.inf) is not None) == spelt


def test_the_model_is_saved_before_a_report_can_fail(cocgp, write_table, monkeypatch):
    write_table(NOISY)
    monkeypatch.setattr("cocgp.report.page.typeset", lambda model: model.nothing)
    ran = cocgp(FIT, "--out", "m.json", "--report", "r.html", "--json")
    assert ran.status == 1 and "the report failed" in ran.err and "Traceback" not in ran.err
    assert load_model("m.json").text() == json.loads(ran.out)["formula"]
