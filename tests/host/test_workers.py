import os
import signal
import time
from collections import defaultdict, deque
from functools import partial
from operator import truediv

import numpy as np
import psutil
import pytest

from cocgp import Settings, fit, parallel
from cocgp.workers import local
from cocgp.workers.local import Cores


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    """Each test starts a helper of its own, however many cores the machine has."""
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)
    monkeypatch.setattr(local, "_idle", defaultdict(deque))
    yield
    for helper in local._idle[os.getpid()]:
        helper.end()


def warm_cores(warm_up=int):
    cores = Cores(8, warm_up)
    [helper] = cores._helpers
    assert helper.pipe.poll(600)
    return cores, helper.process.pid


def results(cores, tasks, *shared):
    return [result() for result in [cores.submit(task, *shared) for task in tasks]]


def test_work_is_shared_and_the_helper_serves_the_next_job():
    cores, helper = warm_cores()
    assert set(results(cores, [os.getpid] * 40)) == {os.getpid(), helper}
    cores.close()
    again = Cores(2, int)
    assert helper in results(again, [os.getpid] * 40)
    again.close()


def test_large_messages_both_ways_and_changing_shared_objects():
    cores, _ = warm_cores()
    big = np.arange(300_000)
    for shared in big, big[::-1]:
        answers = results(cores, [partial(np.add, big + n) for n in range(20)], shared)
        assert all((answer == big + n + shared).all() for n, answer in enumerate(answers))
    cores.close()


@pytest.mark.parametrize("harm", [signal.SIGKILL, signal.SIGSTOP])
def test_the_caller_does_what_a_dead_or_stalled_helper_leaves(harm):
    cores, helper = warm_cores()
    waits = [cores.submit(partial(pow, n, 2)) for n in range(40)]
    assert waits[0]() == 0
    os.kill(helper, harm)
    assert [wait() for wait in waits] == [n * n for n in range(40)]
    cores.close()


def test_a_failing_task_raises_its_own_error():
    cores, _ = warm_cores()
    with pytest.raises(ZeroDivisionError):
        results(cores, [partial(truediv, 1, 0)] * 20)
    cores.close()


def test_a_helper_ends_when_its_pipe_is_let_go():
    cores = Cores(2, partial(time.sleep, 600))
    [helper] = cores._helpers
    helper.pipe.close()
    assert helper.process.wait(60) == 0


def test_a_stalled_helper_with_a_full_pipe_is_let_go():
    cores, helper = warm_cores()
    os.kill(helper, signal.SIGSTOP)
    assert results(cores, [len] * 20, bytes(10**7)) == [10**7] * 20
    assert not psutil.pid_exists(helper)


def test_a_helper_imports_nothing_from_the_current_folder_and_misses_ctrl_c(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    cores, helper = warm_cores()
    assert helper in results(cores, [os.getpid] * 40)
    assert os.getpgid(helper) != os.getpgid(0)
    cores.close()


def test_a_fit_is_the_same_when_a_helper_does_part_of_it():
    X = np.random.default_rng(0).uniform(1, 2, (300, 3))
    y = np.hypot(*X.T[:2]) + np.floor(3 * X[:, 2])
    settings = {"generations": 3000, "epoch": 20}
    alone = fit(X, y, Settings(**settings))
    cores, helper = warm_cores(partial(fit, X, y, Settings(generations=500)))
    cores.close()
    before = psutil.Process(helper).cpu_times().user
    shared = fit(X, y, Settings(**settings, jobs=2))
    assert psutil.Process(helper).cpu_times().user > before + 0.05
    assert (shared.model, shared.node_evaluations) == (alone.model, alone.node_evaluations)
