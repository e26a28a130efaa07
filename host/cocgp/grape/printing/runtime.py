"""The helpers whose source follows a printed program that uses them."""


def swap(items: list[int], i: int, j: int) -> None:
    if inside(items, i, j):
        items[i], items[j] = items[j], items[i]


def put(items: list[int], i: int, value: int) -> None:
    if inside(items, i):
        items[i] = value


def inside(items: list[int], *indices: int) -> bool:
    return min(indices) >= 0 and max(indices) < len(items)


def int32(value: int) -> int:
    """Wraps around, as a 32-bit integer does."""
    return (value + 2**31) % 2**32 - 2**31


HELPERS = (swap, put, inside, int32)  # each before those that it calls
