from dataclasses import replace

import numpy as np
import pytest
import sympy

from cocgp import Settings, fit
from cocgp.cgp.genome import Grid, Program
from cocgp.devices.software import Cpu
from cocgp.errors import InputError
from cocgp.formula.evaluate import evaluate
from cocgp.formula.symbolic import to_sympy, to_text
from cocgp.problems import PROBLEMS
from cocgp.search.spelling import spell


def through_sympy(text, x):
    with np.errstate(all="ignore"):
        return sympy.lambdify(["x0"], sympy.sympify(text))(x) + 0 * x


@pytest.mark.parametrize("device", ["cpu", "model"])
@pytest.mark.parametrize("name", ["F1", "F2", "F3"])
def test_paper_solves_and_the_printed_formula_has_the_hits(name, device):
    X, y, tolerance = PROBLEMS[name]
    result = fit(X, y, Settings("paper", generations=10**6, tolerance=tolerance, device=device))
    assert result.solved
    assert np.mean(np.abs(through_sympy(result.model.text(), X[:, 0]) - y) < tolerance) >= 0.97
    assert result.nominal_point_evaluations == result.generations * 12 * 12
    assert len(result.predictor_rows) == 12


@pytest.mark.parametrize("preset", ["paper", "standard"])
def test_islands_stop_at_the_first_generation_in_which_one_has_a_solution(preset):
    X, y, tolerance = PROBLEMS["F1"]
    settings = Settings(preset, generations=10**5, tolerance=tolerance, lanes=6)
    result = fit(X, y, settings)
    assert result.solved and np.mean(np.abs(result.model.predict(X) - y) < tolerance) >= 0.97
    assert fit(X, y, replace(settings, generations=result.generations)).solved
    assert not fit(X, y, replace(settings, generations=result.generations - 1)).solved


def test_islands_go_on_from_lanes_that_shared_their_predictors():
    X, y, _ = PROBLEMS["F4"]
    settings = Settings("paper", generations=700, epoch=10, lanes=2)
    before = fit(X, y, settings, device=Cpu(2)).checkpoint
    after = fit(X, y, replace(settings, generations=1), resume=before).checkpoint
    assert [each["parents"][0] for each in after["state"]["islands"]] == before["state"]["parents"]
    assert after["state"]["best"] == before["state"]["best"]
    assert fit(X, y, settings, resume=after).generations == 700
    with pytest.raises(InputError, match="2 islands, not 3"):
        fit(X, y, replace(settings, lanes=3), resume=after)


def test_standard_scores_every_row():
    X, y, tolerance = PROBLEMS["F1"]
    result = fit(X, y, Settings("standard", generations=10**5, tolerance=tolerance))
    assert result.solved
    assert result.nominal_point_evaluations == result.generations * 12 * 200
    assert 0 < result.point_evaluations < result.nominal_point_evaluations


def test_a_subset_full_of_hits_is_not_a_solution():
    X = np.linspace(1, 2, 400)[:, None]
    y = X[:, 0] + 100 * (np.arange(400) % 20 == 7)
    result = fit(X, y, Settings("paper", generations=3000, tolerance=0.1))
    assert not result.solved
    assert result.model.formula.error == pytest.approx(0.05)
    assert result.generations == 3000


def test_paper_takes_a_table_longer_than_the_cores_pool_and_standard_says_it_cannot():
    X = np.linspace(-3, 3, 1000)[:, None]
    assert fit(X, X[:, 0] ** 3, Settings("paper", generations=10**5, device="model")).solved
    with pytest.raises(InputError, match="at most 256 rows"):
        fit(X, X[:, 0], Settings("standard", device="model"))


@pytest.mark.parametrize("bound", [np.inf, 50.0])
def test_spelled_formulas_hide_no_protection(bound):
    rng, grid = np.random.default_rng(0), Grid(1, columns=7)
    x = np.array([-2.5, -1, 0, 0.5, 1, 3.75])
    protected = {
        "div": lambda a, b: np.where(b == 0, 1, a / b),
        "log": lambda a: np.where(a == 0, 0, np.log(np.abs(a))),
        "sub": np.subtract,
        "mul": np.multiply,
    }
    guards = 0
    for _ in range(150):
        genes, values = grid.random_genes(rng), {0: x}
        with np.errstate(all="ignore"):
            for source, (name, sources) in grid.active(genes).items():
                function = protected.get(name) or getattr(np, name)
                values[source] = np.clip(function(*(values[s] for s in sources)), -bound, bound)
            if max(np.abs(v).max() for v in values.values()) > 1e6:
                continue
            spelled = spell(grid, Program(genes), x[None], [1.0, 1.0], bound)
        if not spelled:
            continue
        expression = spelled[0]
        text = to_text(to_sympy(expression, ["x0"]))
        guards += "Piecewise" in text or "Min" in text
        assert evaluate(expression, x[:, None]) == pytest.approx(values[genes[-1]], abs=1e-9)
        assert through_sympy(text, x) == pytest.approx(values[genes[-1]], abs=1e-9), text
    assert guards > 10
