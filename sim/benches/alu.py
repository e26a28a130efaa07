"""Streams the cases in the file CASES through the ALU, a new one on every clock.

Each row is an opcode, two operands and the golden model's result.
"""

import os

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge

from cocgp_hdl.opcodes import Opcode


@cocotb.test()
async def results_equal_the_golden_model(dut):
    cases, latency = np.load(os.environ["CASES"]).tolist(), int(os.environ["LATENCY"])
    Clock(dut.clk, 10, "ns", impl="gpi").start()
    for clock in range(len(cases) + latency):
        await FallingEdge(dut.clk)
        if clock >= latency:
            op, a, b, expected = cases[clock - latency]
            result = dut.result.value.to_signed()
            assert result == expected, f"{Opcode(op).name}({a}, {b}) = {result}, not {expected}"
        if clock < len(cases):
            dut.op.value, dut.a.value, dut.b.value, _ = cases[clock]
