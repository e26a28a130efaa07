"""How often `auto` finds a program that is right on unseen, larger inputs, and at what CPU cost.

The printed Python is what gets tested, on inputs that neither the search nor its checks drew.
"""

import argparse
import math
import random
import statistics
import time
from typing import Any

from grape_tasks import OTHERS, SHIPPED, TASKS, distinct_examples

from cocgp.grape import PROBLEMS, GrapeSettings, Progress, synthesize, to_python
from cocgp.grape.printing.runtime import int32

GROUPS = {"problems": PROBLEMS, "shipped": SHIPPED, "others": OTHERS}


class Solved(Exception):
    """Ends a search before it shortens its solution."""


def unseen(name: str, seed: int) -> list[tuple[list[Any], Any]]:
    rng = random.Random(seed)
    if name == "factorial":  # every result within 32 bits is among the checks, so these wrap
        return [([n], int32(math.factorial(n))) for n in range(13, 25)]
    if name == "exponentiation":
        return [([a, b], a**b) for a in range(21, 200, 7) for b in range(7) if a**b < 2**31]
    if name == "sorting":
        lists = ([rng.randint(-999, 999) for _ in range(n)] for n in (0, 1, 2, 3, 51, 64, 80))
        return [([items], sorted(items)) for items in lists]
    return [(each["inputs"], each["output"]) for each in TASKS[name].examples(1000 + seed, 40, 4)]


def trial(name: str, seed: int, args: argparse.Namespace) -> tuple[bool, float, float]:
    """Whether the program is right, and the CPU seconds to the first solution and to the end."""
    task = PROBLEMS[name](seed) if name in PROBLEMS else distinct_examples(TASKS[name], seed)
    settings = GrapeSettings(seed=seed, evaluations=int(args.evaluations), subset=args.subset)
    started, first = time.process_time(), math.inf

    def watch(progress: Progress) -> None:
        nonlocal first
        if progress.fitness >= 1:
            first = min(first, time.process_time() - started)
            if args.first:
                raise Solved

    try:
        result = synthesize(task, settings, watch)
    except Solved:
        return True, first, first
    seconds, namespace = time.process_time() - started, dict[str, Any]()
    exec(source := to_python(result.program), namespace)
    tests = unseen(name, seed)
    right = result.solved and all(namespace["program"](*given) == want for given, want in tests)
    if result.solved and not right:
        print(f"# {name}, seed {seed}: wrong on larger inputs\n{source}")
    return right, first, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", help=f"names, or the groups {', '.join(GROUPS)}")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--evaluations", type=float, default=6e7)
    parser.add_argument("--subset", default="coevolved")
    parser.add_argument("--first", action="store_true", help="only time the first solution")
    args = parser.parse_args()

    synthesize(PROBLEMS["factorial"](0), GrapeSettings(evaluations=20_000))  # compiles
    print("task: right; CPU seconds to the first solution (median, mean) and to the end (most)")
    for name in (name for task in args.tasks for name in GROUPS.get(task, [task])):
        right, first, end = zip(
            *(trial(name, seed, args) for seed in range(args.seeds)), strict=True
        )
        times = f"{statistics.median(first):.2f}, {statistics.mean(first):.2f}; {max(end):.1f}"
        print(f"{name}: {sum(right)}/{args.seeds}; {times}", flush=True)


if __name__ == "__main__":
    main()
