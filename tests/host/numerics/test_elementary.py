import mpmath
import numba
import numpy as np
import pytest

from cocgp.numerics import elementary
from cocgp.numerics.simd import load, store

NAMES = ["exp", "log", "sin", "cos", "tanh"]


@numba.njit
def every_function(x, out):
    for i in range(0, len(x), 64 // x.itemsize):
        vector = load(x, i)
        store(out[0], i, elementary.exp(vector))
        store(out[1], i, elementary.log(vector))
        store(out[2], i, elementary.sin(vector))
        store(out[3], i, elementary.cos(vector))
        store(out[4], i, elementary.tanh(vector))


def computed(values, dtype):
    x = np.resize(np.array(values, dtype), -(-len(values) // 16) * 16)
    out = np.empty((len(NAMES), len(x)), dtype)
    every_function(x, out)
    return dict(zip(NAMES, out[:, : len(values)], strict=True))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_functions_match_mpmath(dtype):
    rng = np.random.default_rng(0)
    x = (rng.choice([-1, 1], 400) * 10 ** rng.uniform(-4, 1.9, 400)).astype(dtype)
    for name, values in computed(x, dtype).items():
        arguments = np.abs(x) if name == "log" else x
        truth = np.array([float(getattr(mpmath, name)(float(a))) for a in arguments])
        scale = np.abs(truth) if name == "exp" else np.maximum(np.abs(truth), 1)
        assert np.max(np.abs(values - truth) / scale) < 5 * np.finfo(dtype).eps, name


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_extremes_stay_honest(dtype):
    results = computed([-1e4, 1e4, np.nan, 1e30], dtype)
    assert results["exp"][:2].tolist() == [0, np.inf]
    assert results["tanh"][:2].tolist() == [-1, 1]
    assert all(np.isnan(values[2]) for values in results.values())
    assert abs(results["sin"][3]) <= 1.0001
