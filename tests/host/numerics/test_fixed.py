import mpmath
import numpy as np
import pytest
from operands import operands, random_words

from cocgp.numerics.fixed import apply_rows, arithmetic
from cocgp_hdl.number import MAX_WIDTH, Format
from cocgp_hdl.opcodes import Opcode

FORMATS = [
    Format(integer, fraction)
    for integer in range(4, 25)
    for fraction in range(4, 25)
    if integer + fraction <= MAX_WIDTH
]


def functions(library):
    return {
        Opcode.ADD: lambda a, b: a + b,
        Opcode.SUB: lambda a, b: a - b,
        Opcode.MUL: lambda a, b: a * b,
        Opcode.DIV: lambda a, b: (a * (b != 0) + (b == 0)) / (b + (b == 0)),
        Opcode.SIN: lambda a, b: library.sin(a),
        Opcode.COS: lambda a, b: library.cos(a),
        Opcode.EXP: lambda a, b: library.exp(a),
        Opcode.LOG: lambda a, b: library.log(abs(a) + (a == 0)),
    }


def golden(format, opcode, a, b=None):
    a = np.asarray(a, np.int64)
    results = np.empty_like(a)
    apply_rows(arithmetic(format), int(opcode), a, a if b is None else np.asarray(b), results)
    return results


def bound(opcode, exact):
    """The bounds of docs/numbers.md, in LSB."""
    if opcode <= Opcode.MUL:
        return 0.5 * (opcode == Opcode.MUL)
    return np.maximum(2, np.abs(exact) * 2.0**-18)


@pytest.mark.parametrize("opcode", Opcode)
@pytest.mark.parametrize("name", ["Q16.16", "Q8.8", "Q16.20"])
def test_each_function_is_within_its_bound_of_mpmath(name, opcode):
    format = Format.parse(name)
    a, b = operands(format, opcode, 1000)
    function, one = functions(mpmath)[opcode], format.one
    with mpmath.workprec(100):
        for x, y, word in np.column_stack([a, b, golden(format, opcode, a, b)]).tolist():
            exact = function(mpmath.mpf(x) / one, mpmath.mpf(y) / one) * one
            exact = min(max(exact, format.lowest), format.highest)
            assert abs(word - exact) <= bound(opcode, float(exact)), (x, y)


@pytest.mark.parametrize("opcode", Opcode)
def test_the_bound_holds_in_every_format(opcode):
    for format in FORMATS:
        a, b = operands(format, opcode, 5000)
        with np.errstate(over="ignore"):
            exact = functions(np)[opcode](format.decode(a), format.decode(b)) * format.one
        exact = exact.clip(format.lowest, format.highest)
        errors = np.abs(golden(format, opcode, a, b) - exact)
        assert (errors <= bound(opcode, exact) + 1e-4).all(), format


@pytest.mark.parametrize("format", [Format(16, 16), Format(8, 8)], ids=str)
def test_identities_are_exact(format):
    x = random_words(format, 5000, np.random.default_rng(0)).clip(min=-format.highest)
    zero, one = np.zeros_like(x), np.full_like(x, format.one)
    for opcode, a, b, expected in [
        (Opcode.MUL, x, one, x),
        (Opcode.DIV, x, one, x),
        (Opcode.DIV, x, -one, -x),
        (Opcode.DIV, x, x, one),
        (Opcode.DIV, x, zero, one),
        (Opcode.DIV, zero, x | 1, zero),
        (Opcode.SIN, zero, x, zero),
        (Opcode.COS, zero, x, one),
        (Opcode.EXP, zero, x, one),
        (Opcode.LOG, one, x, zero),
        (Opcode.LOG, zero, x, zero),
    ]:
        np.testing.assert_array_equal(golden(format, opcode, a, b), expected, opcode.name)
