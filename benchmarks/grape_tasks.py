"""Tasks for the GRAPE benchmark: a reference function, and a way to draw inputs at any scale.

Run it to write the files in examples/grape/.
"""

import itertools
import json
import math
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

Draw = Callable[[random.Random, int], Any]  # the scale is 1 to learn from, and larger to test


class Task(NamedTuple):
    function: Callable[..., Any]
    draws: tuple[Draw, ...]
    count: int = 30

    def examples(self, seed: int, count: int, scale: int) -> list[dict[str, Any]]:
        rng = random.Random(seed)
        drawn = ([draw(rng, scale) for draw in self.draws] for _ in range(count))
        return [{"inputs": inputs, "output": self.function(*inputs)} for inputs in drawn]


def integer(low: int, high: int, growth: float = 1) -> Draw:
    return lambda rng, scale: rng.randint(low, int(high * scale**growth))


def items(low: int = -20, high: int = 20, shortest: int = 1) -> Draw:
    return lambda rng, scale: [
        rng.randint(low, high) for _ in range(rng.randint(shortest, 8 * scale))
    ]


def fibonacci(n: int) -> int:
    return round(((1 + 5**0.5) / 2) ** n / 5**0.5)


SHIPPED = {
    "sum": Task(sum, (items(shortest=0),)),
    "maximum": Task(max, (items(-50, 30),)),
    "gcd": Task(math.gcd, (integer(1, 60, 3), integer(1, 60, 3)), 60),
    "count": Task(list.count, (items(0, 4, 0), integer(0, 4, 0))),
    "reverse": Task(lambda xs: xs[::-1], (items(),), 8),
    "fibonacci": Task(fibonacci, (integer(0, 14, 0.7),)),
    "digit_sum": Task(lambda n: sum(map(int, str(n))), (integer(0, 3000, 6),)),
    "positives": Task(lambda xs: [x for x in xs if x > 0], (items(-9, 9),)),
}
OTHERS = {
    "minimum": Task(min, (items(0, 99),), 6),
    "product": Task(
        math.prod, (lambda rng, scale: items(1, 5)(rng, 1) + [2] * 3 * (scale - 1),), 8
    ),
    "count_even": Task(lambda xs: sum(x % 2 == 0 for x in xs), (items(0, 50),), 200),
    "sum_of_squares": Task(lambda xs: sum(x * x for x in xs), (items(),)),
    "sum_above": Task(
        lambda xs, t: sum(x for x in xs if x > t), (items(0, 20), integer(0, 20, 0)), 100
    ),
    "index_of_maximum": Task(lambda xs: xs.index(max(xs)), (items(0, 20),), 100),
    "find": Task(lambda xs, x: xs.index(x) if x in xs else -1, (items(0, 5), integer(0, 5, 0)), 60),
    "range": Task(lambda xs: max(xs) - min(xs), (items(),), 60),
    "second_largest": Task(lambda xs: sorted(xs)[-2], (items(0, 99, 2),), 60),
    "is_sorted": Task(
        lambda xs: int(xs == sorted(xs)),
        (lambda rng, scale: rng.choice([sorted, list])(items(0, 9)(rng, scale)),),
        100,
    ),
    "distinct": Task(lambda xs: len(set(xs)), (items(0, 7),), 60),
    "dot_product": Task(
        lambda xs, ys: sum(x * y for x, y in zip(xs, ys, strict=True)),
        (lambda rng, scale: [rng.randint(-9, 9) for _ in range(4 * scale)],) * 2,
    ),
    "running_total": Task(lambda xs: list(itertools.accumulate(xs)), (items(),)),
    "deduplicate": Task(lambda xs: list(dict.fromkeys(xs)), (items(0, 6),)),
    "differences": Task(lambda xs: [b - a for a, b in itertools.pairwise(xs)], (items(),)),
    "sort_descending": Task(lambda xs: sorted(xs, reverse=True), (items(),), 200),
    "squares": Task(lambda n: [k * k for k in range(n)], (integer(0, 10),), 10),
    "lcm": Task(math.lcm, (integer(1, 30), integer(1, 30)), 60),
    "divisors": Task(lambda n: sum(n % k == 0 for k in range(1, n + 1)), (integer(1, 60),)),
    "is_prime": Task(lambda n: int(all(n % k for k in range(2, n))), (integer(2, 100),), 100),
    "square_root": Task(math.isqrt, (integer(0, 200, 2),), 60),
    "bit_count": Task(int.bit_count, (integer(0, 255, 6),), 40),
    "reverse_digits": Task(lambda n: int(str(n)[::-1]), (integer(0, 3000, 4),), 40),
    "binomial": Task(math.comb, (integer(6, 12, 0.3), integer(0, 6, 0)), 60),
}
TASKS = SHIPPED | OTHERS


def distinct_examples(task: Task, seed: int) -> list[dict[str, Any]]:
    return list({json.dumps(each): each for each in task.examples(seed, task.count, 1)}.values())


if __name__ == "__main__":
    for name, task in SHIPPED.items():
        lines = ",\n".join(f"  {json.dumps(example)}" for example in distinct_examples(task, 0))
        Path(sys.argv[1], f"{name}.json").write_text(f"[\n{lines}\n]\n")
