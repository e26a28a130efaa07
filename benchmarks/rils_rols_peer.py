"""A peer for laws: RILS-ROLS with its own settings. Its time limit is by the clock.

Needs `pip install pybind11 setuptools wheel`, then `pip install --no-build-isolation rils-rols`.
"""

from rils_rols.rils_rols import RILSROLSRegressor


def recover(X, y, seconds, seed):
    model = RILSROLSRegressor(max_time=round(seconds), max_fit_calls=10**9, random_state=seed)
    model.fit(X, y)
    return str(model.model_string())
