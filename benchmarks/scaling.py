"""How much more a ten-second fit with four islands searches on two cores, and on two Dask workers.

It needs two idle cores, and takes about two minutes for each repeat.
"""

import argparse
import contextlib
import statistics
import tempfile

import distributed
from timing import facts, table, write_table

TARGETS = {"two cores": 1.8, "two Dask workers": 1.6}


def searched(preset: str, seconds: float, *options: object) -> int:
    fit = "fit", "data.csv", "--preset", preset, "--lanes", 4, "--time", seconds
    return facts(*fit, *options)["node_evaluations"]


def each_way(preset: str, seconds: float) -> list[int]:
    local = [searched(preset, seconds, "--jobs", jobs) for jobs in (1, 2)]
    # Only now, because even an idle cluster takes a tenth of a core.
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        return [*local, searched(preset, seconds, "--scheduler", cluster.scheduler_address)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presets", nargs="+", default=["auto", "paper", "standard"])
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--repeats", type=int, default=1, help="the median counts")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_table("data.csv", *table(args.rows, 8))
        for preset in args.presets:
            searched(preset, 1, "--jobs", 1)  # compiles
            runs = [each_way(preset, args.seconds) for _ in range(args.repeats)]
            one, *others = map(statistics.median, zip(*runs, strict=True))
            gains = (
                f"{name} {count / one:.2f}× (target {target})"
                for (name, target), count in zip(TARGETS.items(), others, strict=True)
            )
            print(f"{preset}: one core {one:.3g} node evaluations; {', '.join(gains)}", flush=True)


if __name__ == "__main__":
    main()
