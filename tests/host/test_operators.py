import numpy as np
import pytest

from cocgp.cgp.genome import Grid, Program
from cocgp.devices import Rules, Target
from cocgp.devices.island import Evaluator, Island
from cocgp.formula.evaluate import operate
from cocgp.operators import OPERATORS
from cocgp.operators.kernels import KERNELS
from cocgp_hdl.opcodes import Opcode


def test_the_table_starts_with_the_cores_opcodes_and_each_entry_has_its_kernel():
    for opcode in Opcode:
        function = OPERATORS[opcode.name.lower()]
        assert (function.opcode, function.arity) == (opcode, opcode.arity)
    assert set(KERNELS) == set(OPERATORS)
    assert all(KERNELS[name].slope for name, function in OPERATORS.items() if function.shape)


@pytest.mark.parametrize("name", OPERATORS)
def test_each_kernel_is_numpys_function(name):
    columns = np.random.default_rng(0).uniform(0.1, 1 if name in ("asin", "tan") else 3, (2, 100))
    rules = Rules(Grid(inputs=2, columns=1, functions=(name,)))
    island = Island(None, rules, columns, Target(columns[0]), np.arange(100))
    outputs = Evaluator(island).outputs(Program(np.array([0, 0, 1, 2], np.int16)))
    expected = operate(name, list(columns[: OPERATORS[name].arity]))
    assert outputs == pytest.approx(expected, rel=2e-6, abs=1e-6)
