import numpy as np
import pytest
import sympy

from cocgp import Settings, fit
from cocgp.circuits.program import lower
from cocgp.fitting.sample import Sample
from cocgp.fitting.tape import to_sum, to_tape
from cocgp.formula import terms
from cocgp.formula.evaluate import evaluate
from cocgp.formula.printed import to_expression
from cocgp.formula.scores import r2
from cocgp.problems import PROBLEMS
from cocgp.search.auto import edits
from cocgp.search.auto.wildness import Wildness

NAMES = ["a", "b", "c"]


def table(law, rows=300, low=0.5, high=3.0, seed=0):
    X = np.random.default_rng(seed).uniform(low, high, (rows, 3))
    return X, sympy.lambdify(NAMES, sympy.sympify(law))(*X.T)


def noisy(law, noise=0.1, **options):
    X, y = table(law, **options)
    return X, y + np.random.default_rng(9).normal(0, noise, len(y))


@pytest.mark.parametrize(
    "law",
    ["a*b**2/(4*pi*c)", "a*b/(a + c) + cos(c)", "2.4*exp(-0.31*a)*b", "c*sqrt(a**2 + b**2)"],
)
def test_an_exact_law_comes_back_as_written_and_ends_the_search(law):
    result = fit(*table(law), Settings(generations=400_000), features=NAMES)
    assert result.solved
    assert sympy.simplify(result.model.sympy() - sympy.sympify(law)) == 0


def test_a_law_saved_to_seven_digits_counts_as_exact():
    X, y = (np.vectorize(lambda v: float(f"{v:.7g}"))(part) for part in table("3*sqrt(a)/b"))
    result = fit(X, y, Settings(generations=50_000), features=NAMES)
    assert result.solved
    assert result.model.text() == "3*sqrt(a)/b"


@pytest.mark.parametrize("device", ["cpu", "model"])
@pytest.mark.parametrize("name", ["F1", "F2", "F3"])
def test_the_papers_problems(name, device):
    X, y, tolerance = PROBLEMS[name]
    result = fit(X, y, Settings(generations=10**6, tolerance=tolerance, device=device))
    assert result.solved
    assert np.mean(np.abs(result.model.predict(X) - y) < tolerance) >= 0.97


def test_noise_is_not_fitted():
    result = fit(*noisy("2.7*a*b + sin(c)"), Settings(generations=20_000), features=NAMES)
    fresh, truth = table("2.7*a*b + sin(c)", seed=1)
    assert np.abs(result.model.predict(fresh) - truth).mean() < 0.03
    assert result.model.formula.size <= 14
    assert not result.solved


@pytest.mark.parametrize("device", ["cpu", "model"])
def test_the_front_is_what_its_text_says_and_has_no_poles(device):
    X, y = noisy("a/(b**2 + 0.3) + Abs(c)", low=-2, high=2, rows=120)
    model = fit(X, y, Settings(generations=6000, device=device), features=NAMES).model
    between = np.random.default_rng(1).uniform(X.min(0), X.max(0), (20_000, 3))
    sizes = []
    for index, formula in enumerate(model.front):
        read = sympy.sympify(model.text(index))
        assert r2(y, sympy.lambdify(NAMES, read)(*X.T) + 0 * y) == pytest.approx(
            formula.r2, abs=1e-9
        )
        assert np.isfinite(model.predict(between, index)).all()
        sizes.append(len(list(sympy.preorder_traversal(read))))
    assert len(sizes) > 4
    assert sizes == [formula.size for formula in model.front] == sorted(set(sizes))
    assert np.all(np.diff([formula.error for formula in model.front]) < 0)


@pytest.mark.parametrize("format", ["Q16.16", "Q8.8"])
def test_a_fixed_point_formula_does_not_depend_on_saturation(format):
    X, y = noisy("a**3*exp(b)", high=6)
    model = fit(X, y, Settings(generations=5000, device="model", format=format)).model
    columns = np.array(
        [(x - s.shift) / s.unit for x, s in zip(X.T, model.input_scales, strict=True)]
    )
    for formula in model.front:
        assert not lower(formula.searched, model.format).run(columns)[1]
    values = lower(model.formula.searched, model.format).run(columns)[0]
    assert r2(y, values * model.target_scale.unit + model.target_scale.shift) > 0.99


def test_only_the_chosen_functions_appear_within_the_size_limit():
    settings = Settings(generations=5000, functions=("add", "mul"), max_size=15)
    model = fit(*noisy("sin(2*a)/b"), settings).model
    for index, formula in enumerate(model.front):
        assert model.sympy(index).is_polynomial()
        assert formula.size <= 15


def test_weights_choose_the_rows_and_absolute_loss_resists_outliers():
    X, truth = table("2*a + b")
    y = truth + 40 * (np.arange(300) % 10 == 0)
    weighted = fit(X, y, Settings(generations=3000), weights=np.where(y == truth, 1, 1e-9))
    robust = fit(X, y, Settings(generations=3000, loss="absolute"))
    assert np.abs(weighted.model.predict(X) - truth).max() < 0.01
    assert np.median(np.abs(robust.model.predict(X) - truth)) < 0.05


@pytest.mark.parametrize("device", ["cpu", "model"])
def test_the_inputs_that_matter_are_found_among_many(device):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (200, 40 if device == "cpu" else 12))
    y = X[:, 11] * X[:, 7] + rng.normal(0, 0.02, 200)
    model = fit(
        X, y, Settings(generations=200_000 if device == "model" else 20_000, device=device)
    ).model
    assert {symbol.name for symbol in model.sympy().free_symbols} == {"x11", "x7"}


def test_a_long_table_is_scored_on_every_row():
    X, y = noisy("a*b + c", rows=50_000)
    model = fit(X, y, Settings(generations=600)).model
    assert model.formula.r2 == pytest.approx(r2(y, model.predict(X)), abs=1e-12)
    assert model.formula.error < 0.102


@pytest.mark.parametrize("seed", range(3))
def test_a_few_repeated_points_are_not_passed_off_as_a_law(seed):
    x = np.repeat([1.0, 2, 3, 4, 5], 20)[:, None]
    y = np.repeat(np.random.default_rng(seed).normal(size=5), 20)
    result = fit(x, y, Settings(generations=3000, seed=seed))
    assert not result.solved
    assert np.isfinite(result.model.predict(np.linspace(1, 5, 4001)[:, None])).all()


def test_a_regime_of_one_row_is_seen():
    x = np.zeros(50_000)
    x[31_415] = 7
    assert fit(x[:, None], 2 * x, Settings(generations=500)).model.text() == "2*x0"


def test_three_points_on_a_line():
    x = np.array([1.0, 2, 3])
    assert fit(x[:, None], 2 * x + 1, Settings(generations=500)).model.text() == "2*x0 + 1"


def test_a_column_may_be_an_exponent():
    result = fit(
        *table("a**b"), Settings(generations=50_000, functions=("mul", "pow")), features=NAMES
    )
    assert result.model.text() == "a**b"


def test_only_what_explodes_outside_the_table_strays():
    x = np.linspace(1, 2, 100)
    wildness = Wildness(Sample.of(x[None], x, None, False), np.array([[1.0, 2.0]]), np.array([0]))
    line = terms.of_atom(terms.Atom("positive", 0))
    steep = terms.add(line, terms.power(line, 30), 1e-12)
    root = terms.power(terms.add(line, terms.ONE, -0.9), 0.5)
    assert wildness.stray(to_tape(line)) == 0
    assert 3 < wildness.stray(to_tape(steep)) <= wildness.stray(to_tape(root))


def test_a_product_of_columns_of_either_sign_needs_no_search():
    result = fit(*table("3*a*b**2/c", low=-2), Settings(generations=1), features=NAMES)
    assert result.model.text() == "3*a*b**2/c" and result.generations == 0


@pytest.mark.parametrize("name", edits.BENDS)
def test_a_slight_bend_leaves_a_formula_as_it_was(name):
    x = terms.of_atom(atom := terms.Atom("input", 0))
    tape = to_tape(terms.add(terms.power(x, 2), terms.ONE))
    bent = to_sum(edits.bent(tape, 1, 1, name, 1e-5), [atom])
    X = np.linspace(-1, 1, 9)[:, None]
    assert name in str(bent)
    assert evaluate(to_expression(bent), X) == pytest.approx(X[:, 0] ** 2 + 1, abs=1e-4)
