"""Each paper's Table 2, by method and problem."""

from typing import NamedTuple


class Published(NamedTuple):
    solved: int
    runs: int
    evaluations: float | None = None  # the median, in data points
    seconds: float | None = None  # the median, on an Intel Core i5-2500


_GRAPE = {"sga": (19, 2, 1), "mgg": (80, 39, 72), "spea2": (7, 0, 0), "eacp": (95, 37, 80)}

PUBLISHED = {
    ("standard", "F1"): Published(50, 50, 2.68e6, 35.5),
    ("standard", "F2"): Published(50, 50, 1.08e7, 55.1),
    ("standard", "F3"): Published(39, 50, 4.24e8, 98.9),
    ("standard", "F4"): Published(40, 50, 1.72e9, 44.0),
    ("standard", "F5"): Published(12, 50, 3.28e9, 104.7),
    ("coevolution", "F1"): Published(50, 50, 5.20e5, 17.5),
    ("coevolution", "F2"): Published(50, 50, 5.01e5, 21.1),
    ("coevolution", "F3"): Published(50, 50, 2.19e7, 18.1),
    ("coevolution", "F4"): Published(50, 50, 2.00e8, 17.1),
    ("coevolution", "F5"): Published(50, 50, 2.67e8, 20.5),
} | {
    (method, problem): Published(solved, 100)
    for method, counts in _GRAPE.items()
    for problem, solved in zip(("factorial", "exponentiation", "sorting"), counts, strict=True)
}

# The method that each paper proposes, with which the others are compared
PROPOSED = ("coevolution", "eacp")
