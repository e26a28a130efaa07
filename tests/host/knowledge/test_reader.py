import math

import numpy as np
import pytest

from cocgp.errors import InputError
from cocgp.formula.evaluate import evaluate
from cocgp.knowledge.reader import read_definitions, read_template
from cocgp.search.guided.fits import Fit

COLUMNS = ["x", "flow rate", "θ", "pressure"]
ROW = np.array([[0.7, 2.0, 0.3, 5.0]])


def read(text, defined=()):
    return read_template("template", text, COLUMNS, "y", read_definitions(defined))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("y = 1 - x - 2*x/4/x", -0.2),
        ("-x^2 + 2^-x", -0.49 + 2**-0.7),
        ("[flow rate]*sin(θ)/(2*pi*x**2)", math.sin(0.3) / (math.pi * 0.49)),
        ("log10(pressure) + cosh(x) + acos(θ)", math.log10(5) + math.cosh(0.7) + math.acos(0.3)),
        ("max(x, θ) + min(x, 0) + step(x - 1)", 0.7),
        ("lambda*x + hyp(twice(x), 1)", 3 * 0.7 + math.hypot(1.4, 1)),
        ("y(x) = 2·x² \u2212 np.sin(θ)÷e^(-x)", 0.98 - math.sin(0.3) * math.exp(0.7)),
        ("e^2*x", 9 * 0.7),
        ("+".join(["x"] * 400), 280),
    ],
)
def test_a_formula_means_what_it_says(text, value):
    template = read(text, ["twice(u) = 2*u", "hyp(a, b) = sqrt(a^2 + b^2)"])
    expression = Fit(template.expression, ()).at([3.0])
    assert evaluate(expression, ROW)[0] == pytest.approx(value)


def test_other_names_are_constants_and_parts():
    template = read("a*exp(-k*x) + f(θ, x - a)/k")
    assert template.constants == ("a", "k")
    assert [(part.name, len(part.args)) for part in template.parts] == [("f", 2)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a*exp(-k*x", "never closed, at character 6"),
        ("a*x +* 2", "character 6"),
        ("a*presure + x", "did you mean 'pressure'"),
        ("a*X + b", "did you mean 'x'"),
        ("a*z + b", "none of the columns"),
        ("a*sqr(x)", "did you mean 'sqrt'"),
        ("a*exq(x)", "did you mean 'exp'"),
        ("x*f(Temp)", "no column 'Temp'"),
        ("a*(x > 2)", "as step"),
        ("[flow]*a", "no column 'flow'"),
        ("a*x(1 + x)", "put a \\* after it"),
        ("a*y + x", "is the target"),
        ("max(x)", "takes 2 arguments"),
        ("f(x) + f(θ)", "same arguments"),
        ("f(g(x))", "no part"),
        ("x/0", "no finite value"),
        ("x*9**9**9", "no finite value"),
        ("x.real", "only numbers"),
        ("open('x')", "only numbers"),
        ("sin(" * 40 + "x" + ")" * 40, "nested 30 deep"),
        ("-" * 1900 + "x", "nested|can't be read"),
        ("x+" * 1500 + "x", "2,000 characters"),
        ("", "syntax"),
    ],
)
def test_a_mistake_gets_one_line(text, cause):
    with pytest.raises(InputError, match=f"^template: .*({cause})") as refusal:
        read(text)
    assert "\n" not in str(refusal.value) and len(str(refusal.value)) < 250


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["f = u"], "write it as"),
        (["f(u) = u + v"], "'v' is no argument"),
        (["sin(u) = u"], "already"),
        (["f(u) = f(u)"], "'f' is no argument or known function"),
        (["f0(u) = sin(u) + u", *(f"f{k + 1}(u) = f{k}(f{k}(u))" for k in range(30))], "too large"),
    ],
)
def test_a_bad_definition_is_refused(texts, cause):
    with pytest.raises(InputError, match=cause):
        read_definitions(texts)
