"""CPU seconds that each command and estimator method takes, apart from the search itself."""

import argparse
import contextlib
import itertools
import tempfile
from functools import partial
from subprocess import CalledProcessError

import timing
from timing import table, write_table

from cocgp import SymbolicRegressor
from cocgp.errors import InputError
from cocgp.export import TARGETS

DEVICES = ("cpu", "model", "sim")
command, timed = (
    partial(each, clock=timing.cpu_seconds) for each in (timing.command, timing.timed)
)


def commands(X, y, device, args):
    write_table("data.csv", X, y)
    fit = "fit", "data.csv", "--device", device, "--jobs", 1, "--quiet", "--force"
    yield "fit", command(*fit, "--generations", 1)[0]
    yield "fit --report", command(*fit, "--generations", 1, "--report", "report.html")[0]
    command(*fit, "--time", args.seconds, "--out", "model.json")
    yield "predict", command("predict", "model.json", "data.csv", "--quiet")[0]
    for to in args.exports:
        with contextlib.suppress(CalledProcessError):  # fixed point can't hold every formula
            yield f"export {to}", command("export", "model.json", "--to", to, "--quiet")[0]


def methods(X, y, device, args):
    model = SymbolicRegressor(args.seconds, device=device).fit(X, y)
    calls = {
        ".predict": partial(model.predict, X),
        ".score": partial(model.score, X, y),
        ".sympy": model.sympy,
        ".latex": model.latex,
        ".front_": lambda: model.front_,
        ".save": partial(model.save, "saved.json"),
        **{f".export {to}": partial(model.export, to) for to in args.exports},
    }
    for name, call in calls.items():
        with contextlib.suppress(InputError):
            yield name, timed(call)[0]


def other_commands():
    for words in (
        "grape factorial --evaluations 1000",
        "selftest --device sim",
        "build --lanes 16 --verilog core.v",
        "reproduce coevolution --quick --out coevolution",
        "reproduce eacp --quick --out eacp",
    ):
        print(f"{words}: {command(*words.split(), '--quiet')[0]:.2f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[20, 5000, 50_000])
    parser.add_argument("--columns", type=int, nargs="+", default=[1, 200])
    parser.add_argument("--devices", nargs="+", default=DEVICES)
    parser.add_argument("--exports", nargs="+", default=TARGETS)
    parser.add_argument("--seconds", type=float, default=1.0, help="of each search")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tables-only", action="store_true", help="skip grape, build and so on")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for device in args.devices:
            list(methods(*table(300, 2), device, args))  # compiles, builds and imports
        worst = {}
        for case in itertools.product(args.devices, args.rows, args.columns):
            given = *table(*case[1:], args.seed), case[0], args
            times = dict([*commands(*given), *methods(*given)])
            print(*case, *(f"| {name} {time:.2f}" for name, time in times.items()), flush=True)
            for name, time in times.items():
                worst.setdefault(name, []).append((time, case))
        for name, times in worst.items():
            print(f"{name}: from {min(times)[0]:.3f} to {max(times)[0]:.3f}, on {max(times)[1]}")
        if not args.tables_only:
            other_commands()
