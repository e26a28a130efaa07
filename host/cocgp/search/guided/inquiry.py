"""What a guided search asks of each kind of problem."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from cocgp.formula.expression import Expression
from cocgp.model import Formula
from cocgp.search.data import Data


class Answer(NamedTuple):
    """A formula of a question's columns."""

    expression: Expression
    nats: float  # how surprising its form is
    given: Collection[float]  # numbers in it that were not fitted


class Question(NamedTuple):
    """A plain table for `auto` to search."""

    key: str  # a later question with this key goes on from this one's fronts
    data: Data
    hear: Callable[[Answer], None]
    hint: Expression | None = None  # a formula to start from
    turns: int = 1


class Inquiry(ABC):
    solved = False
    settled = False  # more pondering is unlikely to gain

    @abstractmethod
    def questions(self, number: int, rng: np.random.Generator) -> list[Question]:
        """Those of one round, in the light of the best formula so far."""

    def ponder(self, rng: np.random.Generator) -> None:
        """An epoch's work while no question is open."""
        self.settled = True

    @property
    @abstractmethod
    def cost(self) -> float:
        """Of the best formula so far."""

    @abstractmethod
    def formulas(self, final: bool) -> tuple[list[Formula], int]: ...

    def outliers(self, formula: Formula) -> tuple[int, ...]:
        return ()

    @abstractmethod
    def state(self) -> dict[str, Any]: ...

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None: ...
