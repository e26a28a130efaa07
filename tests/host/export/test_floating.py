import re

import numpy as np
import pytest
import sympy

from cocgp.export import export
from cocgp.export.text import identifiers
from cocgp.formula.expression import Expression, call, column, number
from cocgp.operators import OPERATORS

A, B, C = map(column, range(3))
EDGES = np.array([[x, y, 1.0] for x in (-1, 0, 2**-16) for y in (-1, 0, 2**-16)])


def run_python(source, X):
    module = {}
    exec(source, module)
    return module["formula"](*X.T)


@pytest.fixture
def assert_code_predicts(run_c):
    def check(model, X, index=None):
        expected = model.predict(X, index)
        for to, run in ("python", run_python), ("c", run_c):
            results = run(export(model, to, index), X)
            np.testing.assert_allclose(results, expected, rtol=1e-9, strict=True, err_msg=to)

    return check


def weighted_sum(count):
    return call("add", *(call("mul", number(i + 1.5), column(i)) for i in range(count)))


@pytest.mark.parametrize("seed", range(12))
def test_code_agrees_with_predict_on_random_programs(
    seed, make_model, random_program, assert_code_predicts
):
    often_nan = "sqrt", "pow", "asin"
    ops = [op for op in OPERATORS if seed % 2 or op not in often_nan]
    model = make_model(random_program(seed, [*ops, "clip", "unless_zero", "sub", "div"]))
    assert_code_predicts(model, np.vstack([model.sample, EDGES]))


@pytest.mark.parametrize(
    "expression",
    [
        B,
        number(-3),
        call("div", A, A),
        call("log", A),
        Expression("unless_zero", (B, call("div", A, B)), 1.0),
        call("sub", A, call("add", number(-1), B)),
        call("div", A, call("mul", number(-2), B)),
        call("add", A, call("mul", number(-2), B), call("sub", number(-1), C)),
        call("mul", number(1.2345678901234567e-5), A),
        call("add", A, call("div", number(-1), number(0))),
        call("add", A, call("pow", number(-8), number(0.5))),
    ],
)
def test_code_hides_no_protection_and_keeps_every_digit(
    expression, make_model, assert_code_predicts
):
    assert_code_predicts(make_model(expression), EDGES)


def test_c_multiplies_small_powers_and_has_a_float_version(make_model, run_c):
    powers = [call("pow", call("add", A, number(3)), number(p)) for p in (2, -1.5, 0.37)]
    model = make_model(call("add", *powers, call("square", B), call("sigmoid", C)))
    source, X = export(model, "c"), np.array(model.sample)
    assert source.count(" pow(") == source.count(" powf(") == 1
    # Any double in the float version would be an error under this flag.
    single = source.replace("double formula(", "double unused(") + (
        "double formula(const double x[]) {"
        " const float y[] = {x[0], x[1], x[2]}; return (double)formula_float(y); }"
    )
    results = run_c(single, X, "-Wdouble-promotion")
    assert 0 < np.abs(results - model.predict(X)).max() < 1e-5


def test_there_is_no_float_version_that_would_lose_the_formula(make_model):
    source = export(make_model(call("sin", A), shift=1e9, unit=3.0), "c")
    assert "formula_float" not in source and "no single-precision version" in source


def test_any_entry_of_the_front_exports(make_model, assert_code_predicts):
    assert_code_predicts(make_model(A, call("cos", B)), EDGES, index=1)


def test_a_shared_part_is_computed_once(make_model, assert_code_predicts):
    expression = A
    for _ in range(8):
        expression = call("sin", call("add", expression, expression))
    model = make_model(expression)
    assert export(model, "c").count("sin(") == 8
    assert_code_predicts(model, EDGES)


def test_awkward_names_stay_text_and_apart(make_model, awkward_names, assert_code_predicts):
    model = make_model(weighted_sum(len(awkward_names)), names=awkward_names)
    X = np.array(model.sample)
    assert_code_predicts(model, X)

    module = {}
    exec(export(model, "python"), module)
    assert tuple(module["COLUMNS"]) == awkward_names

    formula = sympy.sympify(export(model, "sympy"))
    value = formula.subs(dict(zip(map(sympy.Symbol, awkward_names), X[0], strict=True)))
    assert float(value) == pytest.approx(model.predict(X)[0])


def test_a_name_that_is_already_an_identifier_keeps_it():
    assert identifiers(["flow rate", "flow_rate", "°"]) == ["flow_rate_0", "flow_rate", "x2"]


def test_latex_is_an_equation_with_names_as_text(make_model):
    expression = call("div", call("mul", number(1.25e-7), A, call("sin", B)), C)
    model = make_model(expression, names=("x1", r"\input{a} 5%", "e", "flow_rate"))
    assert export(model, "latex") == (
        r"\text{flow\_rate} = \frac{1.25 \cdot 10^{-7} \cdot x_{1} \cdot "
        r"\sin{\left(\text{\textbackslash{}input\{a\} 5\%} \right)}}{\text{e}}" + "\n"
    )


def test_dot_draws_each_distinct_node_once_and_marks_the_divisor(make_model):
    lines = export(make_model(call("div", call("sin", A), A)), "dot").splitlines()
    assert {line.strip(" ;") for line in lines if "->" in line} == {
        "n0 -> out",
        "n1 -> n0",
        "n2 -> n0 [label=divisor]",
        "n2 -> n1",
    }


def test_dot_keeps_names_inside_their_quotes(make_model, awkward_names):
    source = export(make_model(weighted_sum(len(awkward_names)), names=awkward_names), "dot")
    statement = r'rankdir=LR|n\d+ -> \w+|\w+ \[label="([^"\\]|\\["\\])*", shape=\w+\]'
    for line in source.splitlines()[1:-1]:
        assert re.fullmatch(f"    ({statement});", line)
