"""Runs the generated core under Verilator, behind a byte pipe."""
