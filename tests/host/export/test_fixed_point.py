import math
import re
from dataclasses import replace

import numpy as np
import pytest
from operands import operands, random_words

from cocgp.circuits import proof
from cocgp.circuits.deployment import deploy
from cocgp.circuits.inputs import Span
from cocgp.circuits.named import NamedCircuit
from cocgp.errors import InputError
from cocgp.export import export, render
from cocgp.formula.expression import call, column, number
from cocgp.model import Scale
from cocgp.operators import CORE_FUNCTIONS
from cocgp_hdl.number import Format
from cocgp_hdl.opcodes import Opcode

A, B, C = map(column, range(3))
FORMATS = [Format(16, 16), Format(8, 8), Format(16, 20), Format(12, 24), Format(4, 4)]
ANY_ERROR = {"max_error": math.inf}
LAW = call("add", call("div", call("mul", A, B), call("add", A, number(3))), call("cos", C))


@pytest.fixture(autouse=True)
def short_proofs(monkeypatch):
    """These tests are of the bits, and make hundreds of exports."""
    for name, value in {"MOST_SWEPT": 1 << 16, "SAMPLED": proof.BLOCK, "CLIMBS": 1}.items():
        monkeypatch.setattr(proof, name, value)


def circuit_values(model, format):
    deployment = deploy(model, 0, format, math.inf)
    return deployment.predict(deployment.sample)


def edge_model(make_model, format, opcode):
    rows = format.decode(np.column_stack(operands(format, opcode, 200)))
    rows = np.random.default_rng(0).permutation(rows)
    return make_model(call(opcode.name.lower(), *(A, B)[: opcode.arity]), rows=rows)


@pytest.mark.parametrize("format", FORMATS, ids=str)
def test_c_is_bit_exact(format, make_model, random_program, run_c):
    models = [edge_model(make_model, format, opcode) for opcode in Opcode]
    models += [make_model(random_program(s, CORE_FUNCTIONS), shift=-7.5, unit=1e-3) for s in (0, 1)]
    for model in [*models, make_model(number(1.5))]:
        source = export(model, "c", format=format, **ANY_ERROR)
        np.testing.assert_array_equal(run_c(source, model.sample), circuit_values(model, format))


def test_c_is_as_near_to_predict_as_it_says(make_model, run_c):
    model = make_model(LAW, shift=1e9, unit=250.0)
    result, X = render(model, "c", format="Q16.16"), np.array(model.sample)
    error = np.abs(run_c(result.text, X) - model.predict(X)).max()
    assert error <= result.facts["worst_error"] < 250 * 2e-4
    assert result.facts["proof"] == "bound"


@pytest.mark.parametrize("seed", range(6))
def test_a_bound_holds_on_every_input(seed, make_model, random_program):
    format, rows = Format(8, 8), np.array([[0.5] * 3, [0.75] * 3])
    model = make_model(random_program(seed, CORE_FUNCTIONS), rows=rows)
    circuit, spans = (
        NamedCircuit.of(model, 0, format),
        dict.fromkeys(range(3), Span(0.5, 0.75, False)),
    )
    X = np.random.default_rng(0).uniform(0.5, 0.75, (100_000, 3))
    worst = np.abs(proof.predict(circuit, dict(enumerate(X.T))) - model.predict(X)).max()
    assert worst <= circuit.drift(model.formula.searched, spans)


def test_what_cannot_be_bounded_is_called_sampled(make_model):
    result = render(
        make_model(call("sqrt", call("square", call("sub", A, B)))), "c", format="Q16.16"
    )
    assert result.facts["proof"] == "sampled" and "that is no proof" in result.text


def test_c_keeps_awkward_names_as_text(make_model, awkward_names, run_c):
    model = make_model(call("add", *map(column, range(len(awkward_names)))), names=awkward_names)
    X = np.array(model.sample)
    results = run_c(export(model, "c", format="Q16.16"), X)
    np.testing.assert_allclose(results, model.predict(X), atol=1e-3)


def test_verilog_passes_its_bench_and_a_faulty_one_fails(
    simulate, make_model, random_program, awkward_names
):
    cases = [
        (make_model(random_program(seed, CORE_FUNCTIONS)), format)
        for seed, format in enumerate(FORMATS[:3])
    ]
    every_column = call("add", *map(column, range(len(awkward_names))))
    cases += [(make_model(every_column, names=awkward_names), "Q8.8")]
    cases += [
        (make_model(expression), "Q8.8") for expression in (B, number(-1.5), call("sub", A, B))
    ]
    exports = [render(model, "verilog", format=f, **ANY_ERROR).folder for model, f in cases]

    module, bench = exports[-1]["formula.v"], exports[-1]["formula_tb.v"]
    exports += [
        {"formula.v": module, "formula_tb.v": bench.replace("{in_a, in_b,", "{in_b, in_a,")},
        {"formula.v": module, "formula_tb.v": re.sub(r"(LATENCY = \d+)", r"\1 + 1", bench)},
    ]
    assert simulate(exports) == ["PASS"] * len(cases) + ["FAIL"] * 2


@pytest.mark.parametrize("format", FORMATS, ids=str)
@pytest.mark.parametrize("opcode", Opcode)
def test_each_unit_alone_is_bit_exact(opcode, format, make_model, assert_bit_exact):
    assert_bit_exact(deploy(edge_model(make_model, format, opcode), 0, format, math.inf), 250)


@pytest.mark.parametrize("name", CORE_FUNCTIONS)
def test_units_take_constant_operands(name, make_model, assert_bit_exact):
    format, constant = Format(), number(-2.7)
    rows = format.decode(random_words(format, 40, np.random.default_rng(0)))[:, None]
    pairs = [(A, constant), (constant, A), (constant, number(0.3))]
    for args in pairs if Opcode[name.upper()].arity == 2 else [(constant,)]:
        assert_bit_exact(deploy(make_model(call(name, *args), rows=rows), 0, format, math.inf), 40)


def test_a_circuit_holds_only_what_its_formula_needs(make_model):
    result = render(make_model(call("sub", A, C)), "verilog", format="Q16.16")
    assert [entry["port"] for entry in result.facts["inputs"]] == ["in_a", "in_c"]
    assert "in_b" not in result.text and " * " not in result.text.partition("lint_off")[2]
    assert result.facts["latency"] == 2


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (call("exp", call("mul", number(3), A)), "Q8.8 overflows"),
        (call("mul", call("mul", A, number(0.003)), number(100)), "Q8.8 is too coarse"),
    ],
)
@pytest.mark.parametrize("to", ["c", "verilog"])
def test_an_unfaithful_export_is_refused_with_remedies_that_work(to, expression, cause, make_model):
    model = make_model(expression)
    with pytest.raises(InputError, match=cause) as refusal:
        export(model, to, format="Q8.8")
    format, error = re.search(
        r"use --format (\S+),.* --max-error (\S+)", str(refusal.value)
    ).groups()
    assert (
        deploy(model, 0, format).proof.worst_error
        < deploy(model, 0, "Q8.8", float(error)).proof.worst_error
    )


def test_a_column_that_overflows_outside_the_kept_rows_is_refused(make_model):
    model = replace(make_model(A), input_scales=(Scale(-2, 200),) * 3)
    with pytest.raises(InputError, match="column 'a' reaches 200"):
        export(model, "c", format="Q8.8")


def test_the_searched_format_is_the_default_and_only_overflow_refuses_it(make_model, caplog):
    coarse = call("mul", call("mul", A, number(0.003)), number(100))
    model = make_model(coarse, call("exp", call("mul", number(3), A)), format=Format(8, 8))
    assert deploy(model, 0).format == Format(8, 8)
    assert "too coarse" in caplog.text
    with pytest.raises(InputError, match="overflows"):
        deploy(model, 1)


def test_a_constant_that_no_format_holds_is_met_with_a_simpler_formula(make_model):
    model = make_model(number(1), A, call("tanh", call("mul", number(1e12), A)))
    with pytest.raises(InputError, match=r"constant 1e\+12 is outside.*; take --index 1,"):
        deploy(model, 2, "Q16.16")
