"""The Pareto front of size against error."""

import math
from collections.abc import Callable, Iterable
from typing import TypeVar

Member = TypeVar("Member")


def undominated(
    members: Iterable[Member], size_and_error: Callable[[Member], tuple[float, float]]
) -> list[Member]:
    """Those that no other matches or beats on both counts, smallest first.

    The earlier of two equals stays, and an error of NaN never does.
    """
    points = [(size_and_error(member), member) for member in members]
    points = sorted((p for p in points if not math.isnan(p[0][1])), key=lambda point: point[0])
    front: list[tuple[float, Member]] = []
    for (_, error), member in points:
        if not front or error < front[-1][0]:
            front.append((error, member))
    return [member for _, member in front]
