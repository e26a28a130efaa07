"""What every preset promises: repeatable results, budgets, resuming and stopping."""

import json
from dataclasses import replace

import numpy as np
import pytest

from cocgp import Settings, fit
from cocgp.devices.software import Cpu
from cocgp.errors import DeviceError, InputError
from cocgp.problems import PROBLEMS

PRESETS = ["auto", "paper", "standard"]
RNG = np.random.default_rng(0)
X = RNG.uniform(0.5, 3, (90, 3))
Y = X[:, 0] * np.sin(X[:, 1]) + X[:, 2] + RNG.normal(0, 0.1, 90)


def outcome(result):
    return result.model.front, result.model.chosen, result.generations, result.node_evaluations


@pytest.mark.parametrize("preset", PRESETS)
def test_jobs_and_progress_do_not_change_the_result(preset):
    settings = Settings(preset, generations=2500, lanes=3)
    alone = fit(X, Y, settings)
    assert alone.generations == 2500
    assert outcome(fit(X, Y, replace(settings, jobs=4), progress=bool)) == outcome(alone)
    assert outcome(fit(X, Y, replace(settings, seed=1))) != outcome(alone)


@pytest.mark.parametrize("lanes", [1, 2])
@pytest.mark.parametrize("preset", PRESETS)
def test_the_simulated_core_agrees_with_the_model(preset, lanes):
    settings = Settings(preset, generations=300, lanes=lanes, device="model", seed=lanes)
    simulated = fit(X, Y, replace(settings, device="sim"))
    assert outcome(simulated) == outcome(fit(X, Y, settings))
    assert simulated.cycles > 0 < simulated.node_evaluations


@pytest.mark.parametrize("device", ["cpu", "model"])
@pytest.mark.parametrize("preset", PRESETS)
def test_resuming_equals_an_unbroken_run(preset, device):
    settings = Settings(preset, generations=1500, epoch=10, lanes=2, device=device)
    checkpoint = fit(X, Y, replace(settings, generations=905)).checkpoint
    assert 640 <= checkpoint["counters"]["generations"] < 905
    resumed = fit(X, Y, settings, resume=json.loads(json.dumps(checkpoint, allow_nan=False)))
    assert outcome(resumed) == outcome(fit(X, Y, settings))


@pytest.mark.parametrize("preset", PRESETS)
def test_a_damaged_checkpoint_is_refused(preset):
    checkpoint = fit(X, Y, Settings(preset, generations=1)).checkpoint
    for key in checkpoint["state"]:
        damaged = checkpoint | {"state": checkpoint["state"] | {key: [[9999, "x"]]}}
        with pytest.raises(InputError, match="damaged"):
            fit(X, Y, Settings(preset, generations=2), resume=damaged)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("failure", [KeyboardInterrupt(), DeviceError("unplugged")])
def test_an_early_end_keeps_the_best_so_far(preset, failure):
    class Failing(Cpu):
        epochs = 0

        def finish_epoch(self):
            self.epochs += 1
            if self.epochs > 10:
                raise failure
            return super().finish_epoch()

    result = fit(X, Y, Settings(preset), device=Failing(2))
    assert result.stopped == (str(failure) or "interrupted")
    assert result.model.formula.r2 > 0.3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"time": 0}, "time must be"),
        ({"generations": 1.5}, "whole number"),
        ({"preset": "best"}, "one of"),
        ({"functions": ("add", "zeta")}, "unknown function 'zeta'"),
        (
            {"functions": ("add", "sqrt"), "device": "model", "preset": "paper"},
            "lacks the function sqrt",
        ),
        ({"loss": "hits", "preset": "paper"}, "needs a tolerance"),
        ({"format": "Q8.8"}, "floating point"),
    ],
)
def test_bad_settings_are_named(change, cause):
    with pytest.raises(InputError, match=cause):
        fit(X, Y, Settings(**change))


@pytest.mark.parametrize(("factor", "cause"), [(1e-160, "varies by less"), (1e160, "within")])
def test_a_column_beyond_the_limits_is_named(factor, cause):
    with pytest.raises(InputError, match=f"'y' .*{cause}"):
        fit(X, Y * factor)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_warm_start_takes_other_rows(preset):
    settings = Settings(preset, generations=1000)
    first = fit(X, Y, settings)
    again = fit(
        X[:60], Y[:60], replace(settings, generations=1), resume=first.warm_state, warm=True
    )
    assert again.model.formula.r2 > first.model.formula.r2 - 0.1


@pytest.mark.parametrize("seed", range(4))
def test_solved_is_about_the_printed_formula_whatever_the_devices_rounding(seed):
    X, y, tolerance = PROBLEMS["F2"]
    settings = Settings("paper", generations=3400, tolerance=tolerance, device="model", seed=seed)
    result = fit(X, y, settings)
    assert result.solved == (np.mean(np.abs(result.model.predict(X) - y) < tolerance) >= 0.97)
