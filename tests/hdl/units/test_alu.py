import numpy as np
import pytest
from amaranth.sim import Simulator
from operands import operands

from cocgp.numerics.fixed import apply_rows, arithmetic
from cocgp_hdl.number import Format
from cocgp_hdl.opcodes import Opcode
from cocgp_hdl.units.alu import Alu
from cocgp_sim.bench import run_bench


def golden_cases(format, count):
    """Rows of opcode, a, b and result, shuffled so that every opcode follows every other."""
    blocks = []
    for opcode in Opcode:
        a, b = operands(format, opcode, count)
        results = np.empty_like(a)
        apply_rows(arithmetic(format), int(opcode), a, b, results)
        blocks.append(np.column_stack([np.full_like(a, opcode), a, b, results]))
    return np.random.default_rng(0).permutation(np.concatenate(blocks))


@pytest.mark.parametrize("name", ["Q16.16", "Q8.8", "Q16.20"])
def test_verilog_equals_the_golden_model(name, tmp_path):
    format = Format.parse(name)
    alu = Alu(format)
    np.save(tmp_path / "cases.npy", golden_cases(format, 2000))
    run_bench(alu, "alu.py", {"CASES": str(tmp_path / "cases.npy"), "LATENCY": str(alu.latency)})


@pytest.mark.parametrize("name", ["Q4.4", "Q24.4", "Q4.24", "Q12.24", "Q24.12", "Q11.7"])
def test_the_most_lopsided_formats_equal_the_golden_model(name):
    format = Format.parse(name)
    alu, cases, results = Alu(format), golden_cases(format, 1000)[:800].tolist(), []

    async def stream(context):
        for op, a, b, _ in cases + cases[: alu.latency]:
            for port, value in (alu.op, op), (alu.a, a), (alu.b, b):
                context.set(port, value)
            results.append(context.get(alu.result))
            await context.tick()

    simulator = Simulator(alu)
    simulator.add_clock(1e-8)
    simulator.add_testbench(stream)
    simulator.run()
    assert results[alu.latency :] == [case[-1] for case in cases]
