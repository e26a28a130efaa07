import csv
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import distributed
import pytest

from cocgp import Settings, fit
from cocgp.problems import PROBLEMS
from cocgp.search.loop import Loop
from cocgp.study.plan import read_study
from cocgp.study.tables import Cell, comparison_table, interval, results_table

STUDY = "reproduce eacp --problems factorial --methods mgg,eacp --runs 12 --generations 3000"


def rows(folder):
    with Path(folder, "runs.csv").open() as file:
        return [
            {name: text for name, text in row.items() if "seconds" not in name}
            for row in csv.DictReader(file)
        ]


@contextmanager
def started(*words):
    process = subprocess.Popen([sys.executable, "-m", *map(str, words)], stdout=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_until(condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_rows(folder):
    return Path(folder, "runs.csv").exists() and len(rows(folder)) >= 2


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    from cocgp.cli import main

    folder = tmp_path_factory.mktemp("unbroken")
    assert main([*STUDY.split(), "--jobs", "1", "--out", str(folder)]) == 0
    return folder


def test_a_grape_study_writes_rows_plots_and_a_page(unbroken):
    found = rows(unbroken)
    assert len(found) == 24 and {row["solved"] for row in found} == {"True", "False"}
    page = (unbroken / "report.html").read_text()
    assert page.count("data:image/png") == len(list(unbroken.glob("*.png"))) == 4
    assert "http" not in page.replace("http-equiv", "").split("base64")[0]
    assert "95%" in page and "Right on unseen" in page
    assert "numba" in json.loads((unbroken / "study.json").read_text())["versions"]


def test_a_killed_study_goes_on_to_the_same_rows(cocgp, unbroken):
    with started("cocgp", *STUDY.split(), "--jobs", 2, "--out", "out") as study:
        wait_until(lambda: has_rows("out"))
        assert "another process" in cocgp(f"{STUDY} --out out").refusal
        study.kill()
    assert len(kept := Path("out/runs.csv").read_text().splitlines()) < 25
    with Path("out/runs.csv").open("a") as file:
        file.write("factorial,eacp,11,Tr")
    assert cocgp(f"{STUDY} --jobs 1 --out out").status == 0
    assert rows("out") == rows(unbroken)
    assert set(kept) <= set(Path("out/runs.csv").read_text().splitlines())


def test_another_study_or_other_files_are_left_alone(cocgp, unbroken):
    before = (unbroken / "runs.csv").read_bytes()
    for change in ("--seed 1", "--runs 13", "--generations 10", "--problems sorting"):
        assert "different study" in cocgp(f"{STUDY} {change} --out", unbroken).refusal
    assert (unbroken / "runs.csv").read_bytes() == before
    Path("runs.csv").write_text("mine")
    assert "other files" in cocgp(f"{STUDY} --out .").refusal
    assert os.listdir() == ["runs.csv"]


def test_a_users_grid(cocgp):
    Path("sweep.toml").write_text(
        'problems = ["F1"]\nruns = 2\n[settings]\npreset = "paper"\ngenerations = 20000\n'
        '[methods."a<b>"]\n[grid]\noffspring = [4, 12]\n'
    )
    cells = cocgp("reproduce sweep.toml --jobs 1 --out out --json").json["cells"]
    assert [cell["method"] for cell in cells] == ["a<b> offspring=4", "a<b> offspring=12"]
    assert all(cell["solved"] for cell in cells)
    for row in rows("out"):
        offspring = int(row["method"].split("=")[1])
        assert int(row["evaluations"]) == int(row["generations"]) * offspring * 12
    assert "a<b>" not in Path("out/report.html").read_text()


def test_runs_that_are_solved_before_their_first_generation_are_plotted(cocgp):
    Path("easy.toml").write_text('problems = ["F1"]\nruns = 2\n[methods.auto]\n')
    assert cocgp("reproduce easy.toml --jobs 1 --out out").status == 0
    assert [row["generations"] for row in rows("out")] == ["0", "0"]
    assert Path("out/report.html").read_text().count("<img") == 4


def test_every_coevolution_method_runs(cocgp):
    ran = cocgp("reproduce coevolution --problems F4 --runs 1 --generations 100 --jobs 1 --out out")
    assert ran.status == 0 and "1.72e9" in ran.out and len(rows("out")) == 5


def test_the_default_studies_are_the_papers():
    assert len(read_study("coevolution").plan()) == 5 * 5 * 50
    runs = read_study("eacp").plan()
    assert len(runs) == 4 * 3 * 100 and {run.settings["evaluations"] for run in runs} == {5e6}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("problems = [", "not valid TOML"),
        ("runs = 3", "problems"),
        ('problems = ["F9"]', "unknown problem 'F9'"),
        ('problems = ["F1"]\nruns = 0', "runs"),
        ('problems = ["F1"]\n[grid]\nlambda = [1]', "no setting 'lambda'"),
        ('problems = ["F1"]\n[grid]\noffspring = [4, 0]', "offspring must be"),
        ('problems = ["F1"]\n[grid]\noffspring = []', "no runs"),
        ('problems = ["F1"]\n[methods."=SUM(A1)"]', "begin with a letter"),
        ('algorithm = "grape"\nproblems = ["sorting"]\n[settings]\ngenerations = "x"', "whole"),
    ],
)
def test_a_bad_study_is_refused_before_anything_is_written(cocgp, content, words):
    Path("bad.toml").write_text(content)
    assert words in cocgp("reproduce bad.toml --out out").refusal
    assert not Path("out").exists()


def test_statistics():
    def cell(method, costs):
        base = {"right_on_unseen": False, "cpu_seconds": 1}
        found = [base | {"solved": cost < 99, "evaluations": cost} for cost in costs]
        return Cell("sorting", method, found)

    assert interval(10, 10) == pytest.approx((0.025**0.1, 1))
    cells = [cell("eacp", [99] * 4), cell("mgg", [1, 2, 3, 10])]
    assert results_table(cells).rows[1]["Evaluations"] == "2.5"
    [row] = comparison_table(cells).rows
    assert (row["Method"], row["Cheaper"], row["p, rate"]) == ("mgg", "100%", f"{2 / 70:.3f}")


@pytest.fixture
def cluster(tmp_path):
    """A scheduler in this process, and two worker processes, all on loopback."""
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    worker = ["distributed.cli.dask_worker", "--nthreads=1", "--no-nanny", "--no-dashboard"]
    worker += ["--host=127.0.0.1", f"--local-directory={tmp_path / 'dask'}"]
    with distributed.LocalCluster(n_workers=0, **options) as local:
        address = local.scheduler_address
        with started(*worker, address) as one, started(*worker, address):
            wait_until(lambda: len(local.scheduler.workers) == 2)
            yield local.scheduler, one


def test_a_cluster_that_loses_a_worker_gives_the_local_results(cocgp, cluster, unbroken):
    scheduler, worker = cluster
    with started(
        "cocgp", *STUDY.split(), "--scheduler", scheduler.address, "--out", "out"
    ) as study:
        wait_until(lambda: has_rows("out"))
        worker.send_signal(signal.SIGKILL)
        assert len(rows("out")) < 24
        assert study.wait(600) == 0
    assert rows("out") == rows(unbroken) and len(scheduler.workers) == 1


@pytest.mark.parametrize("preset", ["paper", "standard", "auto"])
def test_a_fit_outlives_a_worker(cluster, monkeypatch, preset):
    scheduler, worker = cluster
    X, y, _ = PROBLEMS["F4"]
    settings = Settings(preset, generations=400 if preset == "auto" else 5000, epoch=20, lanes=4)

    def finish_then_kill(loop, finish=Loop._finish):
        finish(loop)
        if loop._epochs == 5:
            worker.send_signal(signal.SIGKILL)

    local = fit(X, y, settings)
    monkeypatch.setattr(Loop, "_finish", finish_then_kill)
    remote = fit(X, y, replace(settings, scheduler=scheduler.address))
    assert (remote.model, remote.node_evaluations) == (local.model, local.node_evaluations)
    assert len(scheduler.workers) == 1


def test_an_unreachable_scheduler_is_named(cocgp, monkeypatch):
    monkeypatch.setattr("cocgp.parallel.CONNECT_SECONDS", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        for command in (f"{STUDY} --out out", "fit F1 --preset paper --lanes 2"):
            ran = cocgp(command, "--scheduler", address)
            assert ran.status == 1 and f"no Dask scheduler answers at {address}" in ran.err


def test_dask_is_needed_only_with_a_scheduler(cocgp, monkeypatch):
    for name in ("dask", "distributed"):
        monkeypatch.setitem(sys.modules, name, None)
    small = "reproduce eacp --problems factorial --methods mgg --runs 1 --generations 5 --jobs 1"
    assert "cocgp[cluster]" in cocgp(f"{small} --out out --scheduler unused").err
    assert cocgp(f"{small} --out out").status == 0
