"""Runs the generated core under Verilator, behind a byte pipe."""

from cocgp_sim.pipe import SimulatedCore

__all__ = ["SimulatedCore"]
