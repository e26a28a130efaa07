"""The clock of benches that act at falling edges, when every output has settled."""

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge, Timer

PERIOD_NS = 10


async def start(dut):
    Clock(dut.clk, PERIOD_NS, "ns", impl="gpi").start()
    dut.rst.value = 1
    await clocks(4)
    dut.rst.value = 0


async def clocks(count):
    """Goes from one falling edge to a later one, without waking Python for those between."""
    await Timer(count * PERIOD_NS - 1, "ns")
    await FallingEdge(cocotb.top.clk)
