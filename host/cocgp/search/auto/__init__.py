"""The `auto` preset: CGP islands find the parts of a formula, and the host grafts and fits them."""

from cocgp.search.auto.method import Auto

__all__ = ["Auto"]
