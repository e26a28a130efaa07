"""Lists and counts in messages."""

from collections.abc import Iterable
from typing import SupportsIndex


def listed(items: Iterable[object], most: int = 20) -> str:
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def counted(count: SupportsIndex, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
