"""The default search, with a file for each of the stages that `docs/search.md` describes."""

from cocgp.search.auto.method import Auto
from cocgp.search.auto.tuning import Tuning
from cocgp.search.auto.worst_case import WorstCase

__all__ = ["Auto", "Tuning", "WorstCase"]
