"""The scikit-learn estimators: thin shells over `cocgp.search.fit`."""

from cocgp.estimator.base import FrontEntry
from cocgp.estimator.classifier import SymbolicClassifier
from cocgp.estimator.regressor import SymbolicRegressor

__all__ = ["FrontEntry", "SymbolicClassifier", "SymbolicRegressor"]
