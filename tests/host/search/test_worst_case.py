"""The `max` loss, specifications, and fronts ranked by area."""

from dataclasses import replace

import numpy as np
import pytest

from cocgp import Settings, fit
from cocgp.circuits.deployment import deploy
from cocgp.search.auto.hard_rows import HardRows
from cocgp.search.auto.mistyped import mended
from cocgp.search.data import Data


def rare_layer(rows):
    rng = np.random.default_rng(0)
    X = rng.random((rows, 2))
    return X, X[:, 1] ** 2 + np.exp(-3000 * X[:, 0]) + rng.uniform(-0.01, 0.01, rows)


def test_a_trainer_breeds_the_rows_where_it_fails_into_the_predictor():
    X, y = rare_layer(100_000)
    rng, errors = np.random.default_rng(0), np.abs(y - X[:, 1] ** 2)
    errors[X[:, 0] < 1e-4] = 0  # the table's extremes are in any subset
    predictor = HardRows(Data.checked(X, y, None, Settings()), 1024, rng)
    assert predictor.is_fooled(errors) and (errors[predictor.rows] > 0.1).sum() < 3
    count, predictor.rows = len(predictor.rows), predictor.bred(errors, rng)
    assert not predictor.is_fooled(errors) and (errors[predictor.rows] > 0.1).sum() > 30
    assert len(set(predictor.rows)) == count


def test_a_narrow_peak_that_the_extreme_row_shows_is_bred_and_patched():
    rng = np.random.default_rng(0)
    X = rng.random((200_000, 2))
    y = X[:, 0] + 2 / (1 + ((X[:, 1] - 0.7) / 1e-4) ** 2) + rng.uniform(-0.01, 0.01, len(X))
    assert fit(X, y, Settings(loss="max", tolerance=0.05, hit_share=1, generations=20_000)).solved


def test_a_rare_region_of_a_long_table_is_fitted():
    X, y = rare_layer(200_000)
    result = fit(X, y, Settings(max_error=0.08, generations=300_000))
    assert result.solved and np.abs(result.model.predict(X) - y).max() <= 0.04


def test_a_formula_that_is_exact_but_for_a_rare_region_does_not_end_the_search():
    X = np.random.default_rng(0).random((100_000, 2))
    y = X[:, 0] + X[:, 1] + (np.abs(X[:, 0] - 0.3) < 2e-5)
    result = fit(X, y, Settings(max_error=0.01, generations=2000))
    assert not result.solved and result.generations == 2000


def test_noise_near_the_specification_buys_no_long_formula():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, (300, 1))
    y = 3 * np.log(X[:, 0]) + rng.uniform(-0.07, 0.07, 300)
    result = fit(X, y, Settings(max_error=0.1, generations=20_000))
    assert result.solved and result.model.formula.size <= 8


def test_a_wrong_row_of_a_calibration_table_is_named(cocgp, write_table):
    x = np.linspace(300, 3700, 50).round()
    y = 3 * np.sqrt(x) + np.random.default_rng(0).normal(0, 0.03, 50) + 2 * (np.arange(50) == 20)
    write_table({"x": x, "y": y})
    fit = "fit data.csv --max-error 0.25 --template"
    assert "1 row off by more, and line 22" in cocgp(fit, "3*sqrt(x)").err
    spiked = cocgp(fit, "a*sqrt(x) + b*exp(-(x - 1688)^2/99)")
    assert "only for line 22." in spiked.err and "solved" in spiked.out


def test_a_mistyped_row_gets_no_spike_unless_asked_for(cocgp, write_table):
    x = np.linspace(300, 3700, 35)
    write_table({"x": x, "y": (3 * np.sqrt(x) + 2 * (x == 2000)).round(2)})
    fit = "fit data.csv --max-error 0.25 --generations 2000 --json"
    facts = cocgp(fit, "--out", "m.json").json
    assert facts["outliers"] == [19] and facts["without_outliers"]["worst_error"] < 0.05
    assert not facts["solved"] and facts["worst_error"] == pytest.approx(2, abs=0.05)
    assert "a row that is wrong" in cocgp("export m.json --to c").refusal
    assert cocgp(fit, "--loss", "max").json["worst_error"] < 1.5


@pytest.mark.parametrize("row", [0, 9, 48, 98])
@pytest.mark.parametrize("columns", [1, 2])
def test_a_row_that_breaks_with_its_neighbours_is_mended(row, columns):
    grid = np.indices((99,) if columns == 1 else (11, 9)).reshape(columns, -1).T
    y = np.sqrt(20 + grid.sum(axis=1))
    typed = np.where(np.arange(99) == row, -y if row else 10 * y, y)
    assert mended(1.0 * grid, typed, 0.01) == pytest.approx(y, abs=0.002)


@pytest.mark.parametrize(
    "curve",
    [np.sqrt, np.log, np.reciprocal, np.floor, lambda x: abs(x - 2), lambda x: np.sin(9 * x)],
)
def test_steep_ends_steps_and_kinks_are_not_mistyped(curve):
    for x in (np.linspace(1e-6, 4, 41), np.geomspace(1e-3, 4, 200), np.linspace(1e-6, 4, 1001)):
        assert (mended(x[:, None], curve(x), 1e-4) == curve(x)).all()


def test_a_long_table_resumes_as_if_it_had_not_stopped():
    X, y = rare_layer(20_000)
    settings = Settings(loss="max", generations=40_000)
    first = fit(X, y, replace(settings, generations=30_000))
    assert first.checkpoint["counters"]["generations"] > 0
    assert fit(X, y, settings, resume=first.checkpoint).model == fit(X, y, settings).model


@pytest.mark.parametrize("preset", ["auto", "standard"])
def test_a_front_ranked_by_area(preset):
    X = np.random.default_rng(0).integers(1, 64, (500, 3)).astype(float)
    y = X[:, 0] * np.sin(X[:, 1] / 40) + np.sqrt(X[:, 2] + X[:, 0])
    settings = Settings(
        preset, generations=5000, cost="area", max_error=2 if preset == "auto" else None
    )
    model = fit(X, y, settings).model
    areas, errors = zip(*((formula.area, formula.error) for formula in model.front), strict=True)
    assert len(areas) > 1 and (np.diff(areas) > 0).all() and (np.diff(errors) < 0).all()
    if preset == "auto":
        assert model.chosen == next(place for place, error in enumerate(errors) if error <= 2)
        assert model.formula.area == pytest.approx(
            deploy(model, model.chosen).circuit.area, rel=0.5
        )
