"""One island of the (1+λ) search, a file for each stage."""

from cocgp_hdl.lane.lane import Lane

__all__ = ["Lane"]
