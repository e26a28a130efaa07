"""Labels, such as samples or materials, which a formula sees as columns of 0 and 1."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from cocgp.arrays import Floats
from cocgp.errors import InputError

log = logging.getLogger(__name__)

MAX_LABELS = 100


@dataclass(frozen=True)
class Groups:
    """A model's last features say which of these labels a row has."""

    column: str
    labels: tuple[str, ...]

    @classmethod
    def of(cls, column: str, cells: NDArray[Any]) -> "Groups":
        labels = tuple(sorted(set(map(as_label, set(cells.tolist())))))
        if len(labels) > MAX_LABELS:
            raise InputError(f"{column!r} has {len(labels):,} labels, and may have {MAX_LABELS}")
        warn_of_twins(labels)
        return cls(column, labels)

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(f"{self.column}={label}" for label in self.labels)

    def codes(self, cells: NDArray[Any]) -> NDArray[np.int64]:
        """Each cell's place among the labels, or −1."""
        places = {label: place for place, label in enumerate(self.labels)}
        each = cells.tolist()
        own = {cell: places.get(as_label(cell), -1) for cell in set(each)}
        return np.fromiter(map(own.__getitem__, each), np.int64, len(each))

    def widened(self, X: Floats, cells: NDArray[Any]) -> Floats:
        """X with a column for each label. A row with another label has none set."""
        return np.column_stack([X, self.codes(cells)[:, None] == np.arange(len(self.labels))])

    def unseen(self, cells: NDArray[Any]) -> list[str]:
        return sorted(set(map(as_label, cells[self.codes(cells) < 0].tolist())))


def as_label(cell: object) -> str:
    """The numbers 1 and 1.0 are one label, and so are two ways to encode an accent."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else normalize("NFC", str(cell))


def warn_of_twins(labels: Iterable[str]) -> None:
    """Such labels are often one, mistyped. They may be two, as Co and CO are."""
    seen: dict[str, str] = {}
    for label in labels:
        twin = seen.setdefault(normalize("NFKC", label).casefold().strip(" .,"), label)
        if twin != label:
            log.warning("%r and %r are taken as two labels; if they are one, mend it.", twin, label)
