"""Neither Ctrl-C nor a careless output name loses anything."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from cocgp import Settings, SymbolicRegressor, interruption, search
from cocgp.export import TARGETS
from cocgp.storage import load_model

X = np.random.default_rng(0).uniform(1, 3, (200, 2))
Y = np.sin(3 * X[:, 0] * X[:, 1]) + np.random.default_rng(1).normal(0, 0.3, 200)
FIT = "fit data.csv --generations 100"


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


@pytest.fixture
def data(write_table):
    return write_table({"a": X[:, 0], "b": X[:, 1], "y": Y})


@pytest.mark.parametrize("preset", ["auto", "paper", "standard"])
def test_ctrl_c_at_any_call_leaves_a_formula(preset):
    search.fit(X, Y, Settings(preset, generations=2000))  # compiles
    usual = signal.getsignal(signal.SIGINT)
    for calls in np.geomspace(30, 30_000, 12).astype(int):
        countdown = iter(range(calls))

        def count(*_, countdown=countdown):
            if next(countdown, None) is None and signal.getsignal(signal.SIGINT) is not usual:
                sys.setprofile(None)
                ctrl_c()

        sys.setprofile(count)
        result = search.fit(X, Y, Settings(preset, time=600))
        assert result.stopped == "interrupted" and result.model.text()
        assert signal.getsignal(signal.SIGINT) is usual and not interruption.requested.is_set()


def test_the_estimator_keeps_a_formula_for_every_target():
    model = SymbolicRegressor(time_limit=600, callback=lambda _: ctrl_c())
    with pytest.warns(UserWarning, match="interrupted"):
        model.fit(X, np.c_[Y, -Y])
    assert model.predict(X).shape == (200, 2)


def test_only_a_later_second_ctrl_c_is_raised(monkeypatch):
    with interruption.deferred():
        ctrl_c()
        ctrl_c()
        monkeypatch.setattr(interruption, "ECHO_SECONDS", 0)
        with pytest.raises(KeyboardInterrupt):
            ctrl_c()


def test_work_that_never_reaches_its_search_is_ended(monkeypatch):
    monkeypatch.setattr(interruption, "ECHO_SECONDS", 0)
    monkeypatch.setattr(interruption, "REASSURE_SECONDS", 0.01)
    with pytest.raises(KeyboardInterrupt), interruption.deferred(0.05):
        ctrl_c()
        while True:
            pass


def test_an_error_that_ctrl_c_causes_is_ctrl_c():
    with pytest.raises(KeyboardInterrupt), interruption.deferred():
        ctrl_c()
        raise SystemError


def test_a_fit_runs_on_another_thread():
    results = []
    thread = threading.Thread(target=lambda: results.append(search.fit(X, X[:, 0])))
    thread.start()
    thread.join()
    assert results[0].solved


def test_ctrl_c_before_the_search_gives_a_formula_and_keeps_the_old_one(cocgp, data, monkeypatch):
    cocgp(FIT, "--out", "m.json")
    before, fit = Path("m.json").read_bytes(), search.fit
    monkeypatch.setattr(search, "fit", lambda *args, **given: ctrl_c() or fit(*args, **given))
    ran = cocgp(FIT, "--out", "m.json", "--force")
    assert ran.status == 130 and ran.out.startswith("y = ")
    assert Path("m.json").read_bytes() == before


@pytest.mark.parametrize("option", ["--out", "--report"])
@pytest.mark.parametrize("force", ["", "--force"])
def test_two_fits_never_share_an_output(cocgp, data, monkeypatch, option, force):
    def fit_beside_another(*args, **given):
        assert "another cocgp is writing" in cocgp(f"{FIT} {option} ./result {force}").refusal
        return fit(*args, **given)

    fit = search.fit
    monkeypatch.setattr(search, "fit", fit_beside_another)
    assert cocgp(FIT, option, "result").status == 0
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "result"]


@pytest.mark.parametrize("to", TARGETS)
def test_an_export_replaces_only_exports(cocgp, write_table, monkeypatch, tmp_path, to):
    write_table({"a": X[:, 0], "y": 2 * X[:, 0]})
    cocgp(FIT, "--out", "m.json")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    export = f"export m.json --to {to} --out result"
    path = Path("result", "formula_tb.v") if to == "verilog" else Path("result")
    path.parent.mkdir(exist_ok=True)
    path.write_text("x\n")
    assert "--force" in cocgp(export).refusal and path.read_text() == "x\n"
    assert cocgp(export, "--force", "--index", 0).status == 0
    first = path.read_text()
    if to not in ("sympy", "latex"):  # the others are known on any machine
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "elsewhere"))
    assert cocgp(export, "--index", len(load_model("m.json").front) - 1).status == 0
    assert path.read_text() != first


@pytest.mark.parametrize("option", ["--verilog report.json", "--out ."])
def test_a_build_replaces_nothing_of_the_users(cocgp, option):
    Path("report.json").write_text("mine")
    assert "--force" in cocgp(f"build --lanes 1 {option}").refusal
    assert Path("report.json").read_text() == "mine"


@pytest.mark.parametrize(
    ("parameters", "varies"),
    [
        ({}, True),
        ({"max_generations": 5}, False),
        ({"max_generations": 5, "time_limit": 1}, True),
        ({"settings": Settings(generations=5)}, False),
        ({"settings": Settings(time=1), "max_generations": 5}, True),
    ],
)
def test_the_estimator_says_whether_its_result_can_vary(parameters, varies):
    assert SymbolicRegressor(**parameters).__sklearn_tags__().non_deterministic == varies


def test_ctrl_c_is_deferred_inside_polars_too(data):
    """In a new process, since Polars takes the signal for itself as it is imported."""
    script = """if True:
        import os, sys, time
        from cocgp import interruption
        from cocgp.table import read_table
        with interruption.deferred():
            read_table(sys.argv[1])
            import polars as pl
            def press(cells):
                os.kill(os.getpid(), 2)
                time.sleep(0.1)
                return cells
            query = pl.LazyFrame({"a": [1]}).select(pl.col("a").map_batches(press, pl.Int64))
            assert query.collect().item() == 1 and interruption.requested.is_set()"""
    subprocess.run([sys.executable, "-c", script, data], check=True)
