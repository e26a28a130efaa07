"""A study's speed on one local core and on two, and what Dask adds to each task."""

import argparse
import json
import subprocess
import sys
import tempfile
import time

import distributed
import psutil

from cocgp.parallel import unordered

STUDY = "reproduce eacp --problems exponentiation --methods mgg --generations 20000 --json --quiet"


def study_seconds(runs: int, jobs: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        options = ["--runs", str(runs), "--jobs", str(jobs), "--out", folder]
        started = time.perf_counter()
        command = [sys.executable, "-m", "cocgp", *STUDY.split(), *options]
        assert json.loads(subprocess.check_output(command))["runs"] == runs
        return time.perf_counter() - started


def local_cores(runs: int) -> None:
    """Needs two idle cores."""
    study_seconds(1, 1)  # compiles
    one, two = (study_seconds(runs, jobs) for jobs in (1, 2))
    print(f"{runs} runs: {one:.1f} s on one core, {two:.1f} s on two, {one / two:.2f} times")


def dask_overhead(tasks: int) -> None:
    """CPU time, on tasks that do nothing, in the scheduler's process and in this one."""
    with distributed.SubprocessCluster(
        host="127.0.0.1", n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0"
    ) as cluster:
        with distributed.Client(cluster) as client:
            client.wait_for_workers(2)
            scheduler = psutil.Process(client.run_on_scheduler(lambda: psutil.Process().pid))
            workers = map(psutil.Process, client.run(lambda: psutil.Process().pid).values())
        parts = {"scheduler": [scheduler], "client": [psutil.Process()], "workers": list(workers)}

        def used() -> list[float]:
            return [sum(sum(each.cpu_times()[:2]) for each in part) for part in parts.values()]

        before = used()
        assert sum(unordered(abs, [1] * tasks, 1, cluster.scheduler_address)) == tasks
        for name, start, end in zip(parts, before, used(), strict=True):
            print(f"{name}: {(end - start) / tasks * 1000:.2f} ms of CPU a task")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["local", "dask"])
    parser.add_argument("count", type=int, help="of runs or tasks")
    args = parser.parse_args()
    (local_cores if args.part == "local" else dask_overhead)(args.count)
