"""What the search benchmarks share: their options, and a fit whose budget is CPU time."""

import argparse
import ast
import os
import time
from importlib import import_module

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


def parser(description, seconds=10.0, seeds=3):
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--seconds", type=float, default=seconds)
    options.add_argument("--seeds", type=int, default=seeds)
    options.add_argument("--first-seed", type=int, default=0)
    options.add_argument("--tools", default="cocgp,operon", type=lambda text: text.split(","))
    options.add_argument("--only", type=lambda text: text.split(","), help="names to run")
    options.add_argument("--set", action="append", default=[], metavar="SETTING=VALUE")
    options.add_argument("--verbose", action="store_true", help="print each formula")
    return options


def seeds(args):
    return range(args.first_seed, args.first_seed + args.seeds)


def peer(name):
    return import_module(f"{name}_peer")


def settings(args, **given):
    from cocgp import Settings

    for pair in args.set:
        name, value = pair.split("=")
        given[name] = value if value.isalpha() else ast.literal_eval(value)
    return Settings(**given)


def fit(X, y, settings, **options):
    """Other work on the machine then costs cocgp no more than it costs Operon."""
    import cocgp
    from cocgp.numerics.clock import Clock

    Clock.now = staticmethod(time.process_time)
    return cocgp.fit(X, y, settings, **options)
