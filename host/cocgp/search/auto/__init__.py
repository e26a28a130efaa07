"""The default search, with a file for each of the stages that `docs/search.md` describes."""

from cocgp.search.auto.method import Auto
from cocgp.search.auto.tuning import Tuning

__all__ = ["Auto", "Tuning"]
