import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from cocgp import Settings, SymbolicRegressor
from cocgp.errors import InputError

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.uniform(1, 3, (120, 2)), columns=["flow rate", "<b>"])
PRODUCT = (FRAME["flow rate"] * FRAME["<b>"]).rename("power")
NOISY = np.sin(2 * PRODUCT) + RNG.normal(0, 0.05, 120)


@parametrize_with_checks(
    [SymbolicRegressor(max_generations=150)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "repeated rows change the random subsets"
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_frames_give_their_names_and_targets_their_formulas():
    targets = pd.DataFrame({"power": PRODUCT, "half": FRAME["<b>"] / 2})
    model = SymbolicRegressor().fit(FRAME, targets)
    flow, bold = sympy.Symbol("flow rate"), sympy.Symbol("<b>")
    assert model.sympy() == [flow * bold, bold / 2]
    assert [sympy.sympify(text) for text in model.formula_] == model.sympy()
    assert model.predict(FRAME) == pytest.approx(targets.to_numpy())
    assert "def formula(" in model.export("python", target=1)
    page = model._repr_mimebundle_()["text/html"]
    assert "half = [&lt;b&gt;]/2" in page


def test_pipelines_grid_search_and_pickles():
    pipeline = make_pipeline(StandardScaler(), SymbolicRegressor(max_generations=1000))
    search = GridSearchCV(pipeline, {"symbolicregressor__max_size": [1, 30]}, cv=2).fit(
        FRAME, PRODUCT
    )
    assert search.best_params_ == {"symbolicregressor__max_size": 30}
    assert pickle.loads(pickle.dumps(search)).score(FRAME, PRODUCT) > 0.999


@pytest.mark.parametrize("preset", ["auto", "paper"])
def test_a_warm_start_keeps_what_was_found(preset):
    y = NOISY + np.exp(np.cos(3 * FRAME["flow rate"]))  # too much to find in one generation
    model = SymbolicRegressor(max_generations=5000, preset=preset, warm_start=True).fit(FRAME, y)
    before = model.front_[-1].error
    model.set_params(max_generations=1).fit(FRAME[::-1], y[::-1])
    assert model.front_[-1].error < before * 1.02
    model.set_params(warm_start=False).fit(FRAME, y)
    assert model.front_[-1].error > before * 1.02


def test_the_callback_sees_results_and_can_stop_the_fit():
    seen = []

    def stop(result):
        seen.append(result.generations)
        raise KeyboardInterrupt

    with pytest.warns(UserWarning, match="interrupted"):
        model = SymbolicRegressor(time_limit=600, callback=stop).fit(FRAME, NOISY)
    assert seen == [model.results_[0].generations]


def test_settings_reach_the_search():
    settings = Settings("paper", generations=200, predictor_rows=5)
    result = SymbolicRegressor(settings=settings).fit(FRAME, NOISY).results_[0]
    assert (result.generations, len(result.predictor_rows)) == (200, 5)


@pytest.mark.parametrize("gap", [np.nan, np.inf])
def test_predict_refuses_a_gap_anywhere_in_a_long_table(gap):
    model = SymbolicRegressor().fit(FRAME.to_numpy(), FRAME.iloc[:, 0])
    X = np.random.default_rng(0).uniform(1, 2, (100_000, FRAME.shape[1]))
    assert (model.predict(X) == X[:, 0]).all()
    X[-1, -1] = gap
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        model.predict(X)
    with pytest.raises(InputError, match="index must be"):
        model.predict(X[:5], index=99)


def test_a_specification_reaches_the_model():
    x = np.arange(200.0)[:, None]
    fitted = SymbolicRegressor(max_generations=4000, max_error=0.05).fit(x, np.sqrt(x[:, 0] + 9))
    assert fitted.model_.specification.max_error == 0.05
    assert np.abs(fitted.predict(x) - np.sqrt(x[:, 0] + 9)).max() < 0.05
