import numpy as np
import pytest

from cocgp import SymbolicRegressor
from cocgp.errors import InputError
from cocgp.formula.evaluate import evaluate
from cocgp.formula.printed import to_form
from cocgp.formula.terms import Atom, of_atom
from cocgp.knowledge.reader import read_template
from cocgp.knowledge.units import Units
from cocgp.search.guided.descent import Descent
from cocgp.search.guided.fits import Fit
from cocgp.search.guided.questions import _cleared
from cocgp.search.guided.rows import Rows
from cocgp.search.guided.scaling_laws import scaling_laws

RNG = np.random.default_rng(0)


def test_every_basis_is_dimensionless():
    units = Units.read("rho=kg/m^3, v=km/h, d=mm, mu=Pa*s, F=N", ["rho", "v", "d", "mu", "F"], None)
    bases = units.bases(RNG.uniform(1, 2, (9, 4)))
    assert len(bases) == 4
    for scale, groups, _ in bases:
        assert scale @ units.dimensions[:-1] == pytest.approx(units.dimensions[-1])
        assert groups / groups[0, 0] == pytest.approx(np.array([[1, 1, 1, -1]]))  # Reynolds's


def test_powers_may_be_written_as_tables_have_them():
    texts = "x=kg/m^3,y=m/s", "x=kg/m3,y=m s-1", "x=kg/m³,y=m·s⁻¹"
    assert len({str(Units.read(text, ["x", "y"], None).dimensions) for text in texts}) == 1


def test_a_factor_of_one_keeps_its_unit():
    X = RNG.uniform(1, 3, (40, 2))
    y = (X[:, 0] + X[:, 1] ** 2) * RNG.normal(1, 0.001, 40)
    model = SymbolicRegressor(units="x0=m,x1=s,y=m", max_generations=1000).fit(X, y)
    assert [(c.value, c.unit) for c in model.constants_] == [(pytest.approx(1, 0.01), "m/s^2")]


def test_units_give_a_law_that_eight_rows_could_not():
    X = RNG.uniform(1, 3, (8, 5))
    y = 0.39 * X[:, 0] * X[:, 1] ** 4 / (X[:, 2] * X[:, 3]) * RNG.normal(1, 0.02, 8)
    units = {"x0": "Pa", "x1": "m", "x2": "Pa*s", "x3": "m", "x4": "K", "y": "m^3/s"}
    model = SymbolicRegressor(units=units, max_generations=8000).fit(X, y)
    [constant] = model.constants_
    assert model.formula_ == f"{constant.value}*x0*x1**4/(x2*x3)" and not constant.unit


def test_a_constant_gets_units_where_no_consistent_formula_fits(cocgp, write_table):
    M, m, r = RNG.uniform(1, 9, (3, 40))
    F = 6.674e-11 * M * m / r**2 * RNG.normal(1, 0.01, 40)
    write_table({"M (kg)": M, "m [kg]": m, "r (m)": r, "F (N)": F})
    fit = "fit data.csv --units headers --generations 2000"
    [constant] = cocgp(fit, "--json").json["constants"]
    assert constant["unit"] == "m^2*N/kg^2" and constant["value"] == pytest.approx(6.674e-11, 0.01)
    assert "m^2*N/kg^2" in cocgp(fit).out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x=metrs,y=s", "'metrs', for 'x', is no unit"),
        ("X=m,y=s", "did you mean 'x'"),
        ("x=m", "target 'y' needs one"),
        ("x,y=s", "as column=unit"),
        ("x=m;y=s", "with commas"),
        ("x=m,x=kg,y=s", "'x' has two"),
        ("x=m**9**9**9,y=s", "is no unit"),
        ("x=m/(s,y=s", "is no unit"),
    ],
)
def test_a_mistake_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        Units.read(text, ["x", "y"], None)


def test_a_column_may_be_named_without_its_unit(cocgp, write_table):
    L, F = RNG.uniform(20, 90, (2, 30))
    f = 50 * np.sqrt(F) / L * RNG.normal(1, 0.01, 30)
    write_table({"f (Hz)": f, "L [cm]": L, "F (N)": F, "T (K)": L + F, "T (degC)": L - F})
    fit = "fit data.csv --target f --decreasing L --template"
    [constant] = cocgp(fit, "f = a*sqrt(F)/L", "--json").json["constants"]
    assert constant["value"] == pytest.approx(50, 0.01)
    assert "may be [T (K)] or [T (degC)]" in cocgp(fit, "a*T/L").refusal
    assert "leave out its unit" in cocgp(fit, "a*F (N)").refusal


def test_a_constant_that_converts_units_has_them():
    x = RNG.uniform(1, 3, (20, 1))
    model = SymbolicRegressor(template="a*x0", units="x0=m,y=cm").fit(x, 50 * x[:, 0])
    assert model.constants_[0].unit == "cm/m"


@pytest.mark.parametrize(
    "law", ["(m*x + M*X)/(m + M)", "-3*x*(1 - exp(-0.6*M*x/(m*X)))", "x^2/sqrt(x^2 + X^2)"]
)
def test_a_law_of_any_groups_is_among_the_scaling_laws(law):
    names, X = ["m", "x", "M", "X"], np.random.default_rng(0).uniform(1, 3, (30, 4))
    y = evaluate(read_template("law", law, names, "y", {}).expression, X)
    basis = Units.read("m=kg,x=m,M=kg,X=m,y=m", [*names, "y"], None).bases(X)[0]
    rows = Rows(X, np.zeros(30, int), y, np.ones(30))
    with np.errstate(all="ignore"):
        fits = [Fit.of(each, 0) for each in scaling_laws(basis, X, y, np.ones(30))]
        assert min(Descent(fit, rows).run(fit, 20, 1e-9)[0] for fit in fits) < 1e-15


def test_thirty_noisy_rows_give_the_centre_of_mass():
    rng = np.random.default_rng(0)
    m, x, M, X = table = rng.uniform(1, 3, (4, 30))
    y = (m * x + M * X) / (m + M)
    model = SymbolicRegressor(units="x0=kg,x1=m,x2=kg,x3=m,y=m", max_generations=6000)
    assert model.fit(table.T, y * rng.normal(1, 0.03, 30)).predict(table.T) == pytest.approx(y)


def test_a_bracket_is_cleared_of_the_fractions_that_groups_leave():
    columns = [of_atom(Atom("positive", k)) for k in range(2)]
    grouped, plain = (
        to_form(read_template("law", text, ["x", "z"], "y", {}).expression, columns)
        for text in ("2*sqrt(x/z)/(sqrt(x/z) + sqrt(z/x)) + 3", "2*x/(x + z) + 3")
    )
    assert _cleared(grouped) == plain
