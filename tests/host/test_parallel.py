import os
import signal
import subprocess
import sys
import time
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from operator import truediv
from threading import current_thread
from uuid import uuid4

import distributed
import numpy as np
import pytest

from cocgp import Settings, fit, parallel, search
from cocgp.errors import DeviceError
from cocgp.search.auto import Tuning
from cocgp.storage import load


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    """However many the machine has."""
    monkeypatch.setattr(parallel, "usable_cores", lambda: 3)
    parallel._end_workers()
    yield
    parallel._end_workers()


def results(pool, function, *args, count=8):
    return [task.result() for task in [pool.submit(function, *args) for _ in range(count)]]


def until_all_work(pool, processes, *args, report=lambda: None):
    """What each process reported, once each has done a task."""
    seen = set()
    while len({pid for pid, _ in seen}) < processes:
        seen |= {*results(pool, lambda *a: time.sleep(0.02) or (os.getpid(), report(*a)), *args)}
    return seen


def workers_of(pool, processes=2):
    return [pid for pid, _ in until_all_work(pool, processes) if pid != os.getpid()]


class Stamped:
    """Every copy that is unpickled is another number."""

    def __reduce__(self):
        return uuid4, ()


def test_one_job_does_here_only_what_is_asked_for():
    done = []
    with parallel.executor(1) as pool:
        assert isinstance(pool, Executor)
        assert list(pool.map(pow, [2, 3], [2, 2])) == [4, 9]
        tasks = [pool.submit(done.append, n) for n in range(3)]
        tasks[1].result()
    assert done == [1] and not parallel._executors


def test_a_short_job_starts_no_process():
    with parallel.Pool(2, grace=600) as pool:
        assert set(results(pool, os.getpid)) == {os.getpid()}
    assert not parallel._executors


def test_nothing_waits_for_a_worker_to_start():
    with parallel.Pool(1, partial(time.sleep, 600), grace=0) as pool:
        assert set(results(pool, os.getpid)) == {os.getpid()}
    assert parallel._executors


def test_a_shared_object_reaches_each_worker_once_and_they_serve_the_next_job():
    with parallel.executor(3) as pool:
        pool.share(shared := Stamped())
        seen = until_all_work(pool, 3, shared, report=str) | until_all_work(
            pool, 3, shared, report=str
        )
    assert len(seen) == 3
    with parallel.executor(3) as pool:
        assert {*workers_of(pool, 3), os.getpid()} == {pid for pid, _ in seen}


def test_large_arguments_and_results():
    big = np.arange(300_000)
    with parallel.executor(2) as pool:
        workers_of(pool)
        pool.share(big)
        answers = pool.map(np.add, [big] * 20, [big * n for n in range(20)])
        assert all((answer == big * (n + 1)).all() for n, answer in enumerate(answers))


@pytest.mark.parametrize("harm", [signal.SIGKILL, signal.SIGSTOP, signal.SIGINT])
def test_a_harmed_worker_changes_no_result(harm):
    with parallel.executor(2) as pool:
        [worker] = workers_of(pool)
        tasks = [pool.submit(lambda n: time.sleep(0.01) or n * n, n) for n in range(20)]
        os.kill(worker, harm)
        assert [task.result() for task in tasks] == [n * n for n in range(20)]
        if harm == signal.SIGINT:
            assert workers_of(pool) == [worker]


def test_a_failing_task_raises_its_own_error():
    with parallel.executor(2) as pool:
        workers_of(pool)
        for task in [pool.submit(truediv, 1, 0) for _ in range(6)]:
            with pytest.raises(ZeroDivisionError):
                task.result()


def test_long_tasks_outlive_all_their_workers():
    def square(n, caller=os.getpid()):  # noqa: B008
        return n * n if n < 4 or os.getpid() == caller else os._exit(1)

    assert sorted(parallel.unordered(square, range(9), jobs=2)) == [n * n for n in range(9)]


def test_a_worker_imports_nothing_from_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    assert os.getpid() not in parallel.unordered(lambda _: os.getpid(), range(2), jobs=2)


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"])
def test_a_busy_worker_ends_with_its_parent(ending):
    script = f"""if True:
        import os, time
        from cocgp.parallel import Pool
        pool = Pool(1, grace=0)
        pool.hire()
        first, _, _ = pool.submit(os.getpid), *(pool.submit(time.sleep, 6000) for _ in "ab")
        print(first.result(timeout=600), flush=True)
        {ending}"""
    # This returns only when every process that holds the pipes has ended.
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=300)
    assert int(ran.stdout) and not ran.stderr


@pytest.mark.parametrize(
    "settings",
    [Settings(generations=2000, epoch=100), Settings("paper", generations=10**5, lanes=3)],
)
def test_a_fit_is_the_same_when_a_worker_does_part_of_it_and_dies(monkeypatch, settings):
    X = np.random.default_rng(0).uniform(1, 2, (200, 3))
    y = np.hypot(*X.T[:2]) + np.floor(3 * X[:, 2])
    tuning = Tuning(solo_steps=0, steps_per_lag=1)
    alone, settings = fit(X, y, settings, tuning=tuning), replace(settings, jobs=2)
    with search._executor(settings) as pool:
        [worker] = workers_of(pool)
    outcomes, collect = [], parallel.Pool._collect

    def collect_and_kill(pool, task, ready, sent):
        outcomes.append(task and not sent.exception())
        if outcomes.count(True) == 3 and outcomes[-1]:
            os.kill(worker, signal.SIGKILL)
        collect(pool, task, ready, sent)

    monkeypatch.setattr(parallel.Pool, "_collect", collect_and_kill)
    helped = fit(X, y, settings, tuning=tuning)
    assert outcomes.count(True) >= 3
    assert (helped.model, helped.node_evaluations) == (alone.model, alone.node_evaluations)


def test_the_command_line_uses_every_core(cocgp):
    cocgp("fit F1 --preset standard --generations 1 --out m.json")
    assert load("m.json").run.settings["jobs"] == 3


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and its workers as threads of this process, on loopback."""
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, processes=False, local_directory=tmp_path, **options
    ) as local:
        yield local


def test_a_shared_object_reaches_each_dask_worker_once_and_then_leaves(cluster):
    with parallel.executor(scheduler=cluster.scheduler_address) as pool:
        pool.share(shared := Stamped())
        copies = results(pool, lambda copy: time.sleep(0.02) or copy, shared, count=20)
        assert len(set(copies)) == 2
    assert not [name for name in cluster.scheduler.worker_plugins if "cocgp" in name]


def test_only_the_caller_fetches_from_a_cluster(cluster, monkeypatch):
    """A fetch in another thread never ends if the pool closes meanwhile, nor does the process."""
    threads, fetch = set(), distributed.Future.result
    monkeypatch.setattr(
        distributed.Future, "result", lambda self: threads.add(current_thread()) or fetch(self)
    )
    with parallel.executor(scheduler=cluster.scheduler_address) as pool:
        assert results(pool, abs, -1) == [1] * 8
    assert threads == {current_thread()}


def test_a_scheduler_that_stops_is_named(cluster):
    with parallel.executor(scheduler=cluster.scheduler_address) as pool:
        tasks = [pool.submit(time.sleep, 0.2) for _ in range(20)]
        cluster.close()
        with pytest.raises(DeviceError, match="the Dask cluster failed"):
            [task.result() for task in tasks]
