import numpy as np
import pytest

from cocgp.circuits.program import BLOCK, Operation, lower
from cocgp.errors import InputError
from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression, call, column, number
from cocgp_hdl.number import Format
from cocgp_hdl.opcodes import Opcode

Q = Format()
X, Y = column(0), column(1)


def power(base, exponent):
    return call("pow", base, number(exponent))


def opcodes(expression):
    return [node.opcode for node in lower(expression, Q).nodes if isinstance(node, Operation)]


@pytest.mark.parametrize(
    "expression",
    [
        X,
        number(-2.5),
        call("add", X, Y, number(1), X),
        call("mul", number(3), X, power(Y, -2), power(X, -1), Y),
        call("mul", power(X, -1), power(Y, -1)),
        call("sub", call("sin", X), call("div", call("cos", Y), call("exp", X))),
        call("log", call("abs", X)),
        call("add", call("mul", number(-1), X, Y), call("mul", number(-1), Y)),
        call("square", X),
        call("abs", X),
        call("sqrt", call("abs", X)),
        call("tanh", X),
        call("pow", Y, X),
        *(power(X, exponent) for exponent in (-17, -3, 0, 1, 2, 5, 6, 17, 18)),
        *(power(Y, exponent) for exponent in (-1.5, 0.37, 2.5)),
    ],
)
def test_circuit_follows_the_formula(expression):
    rng = np.random.default_rng(0)
    rows = Q.decode(Q.encode(rng.uniform(0.7, 1.5, (BLOCK + 5, 2))))
    rows[::2, 0] *= -1
    values, saturated = lower(expression, Q).run(rows.T)
    assert not saturated
    np.testing.assert_allclose(values, evaluate(expression, rows), rtol=3e-4, atol=5e-5)


def test_roots_and_magnitudes_of_zero_are_zero():
    for expression in call("sqrt", X), call("abs", X), power(X, 1.5):
        assert lower(expression, Q).run(np.zeros((1, 1)))[0] == 0


def test_division_and_log_are_protected():
    zero = np.zeros((1, 1))
    assert lower(call("div", number(5), X), Q).run(zero) == (1, False)
    assert lower(call("log", X), Q).run(zero) == (0, False)


def test_no_operation_is_wasted():
    assert opcodes(call("add", call("mul", number(-1), X), Y)) == [Opcode.SUB]
    assert opcodes(call("log", call("abs", X))) == [Opcode.LOG]
    assert opcodes(call("mul", X, power(Y, -4))) == [Opcode.MUL, Opcode.MUL, Opcode.DIV]
    assert opcodes(call("add", call("sin", X), call("sin", X))) == [Opcode.SIN, Opcode.ADD]


def test_an_input_is_not_mistaken_for_an_equal_word():
    expression = call("add", column(1), number(1 / Q.one))
    assert lower(expression, Q).run(np.array([[0.0], [2.0]]))[0] == 2 + 1 / Q.one


def test_saturation_is_reported_even_when_the_result_hides_it():
    circuit = lower(call("sin", call("exp", X)), Q)
    assert not circuit.run(np.array([[1.0, 10.0]]))[1]
    assert circuit.run(np.array([[11.0] + [1.0] * BLOCK]))[1]
    assert circuit.run(np.array([[-1e9]]))[1]


def test_a_deeply_shared_graph_is_lowered_once_a_node():
    expression = X
    for _ in range(60):
        expression = call("mul", expression, expression)
    assert len(lower(expression, Q).nodes) == 61


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (call("mul", X, number(1e5)), "100000 is outside the range of Q16.16"),
        (number(float("nan")), "outside the range"),
        (Expression("clip", (X,), 3.0), "have no clip"),
    ],
)
def test_what_cannot_be_lowered_is_refused(expression, message):
    with pytest.raises(InputError, match=message):
        lower(expression, Q)
