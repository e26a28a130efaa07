"""The choose stage: the one formula of the main front that is reported."""

from functools import cached_property

import numpy as np

from cocgp.arrays import Indices
from cocgp.fitting.tape import FREE, STATE
from cocgp.search.auto.front import Entry, Front
from cocgp.search.auto.score import Judge

NEIGHBOUR_ROWS = 256  # whose nearest neighbours show whether a residual is smooth
SMOOTH = 0.5  # the correlation of neighbours' residuals above which they are not noise
STEEPEST_KNEE = 0.6  # in cost for each node; a real term of a law gains more


class Chooser:
    def __init__(self, judge: Judge) -> None:
        self._judge, self._space, self._tuning = judge, judge.space, judge.space.tuning

    def chosen(self, front: Front) -> Entry:
        """Of the shortest description, unless it only chases a smooth error."""
        tuning, (chosen, *longer) = self._tuning, front.undominated
        for entry in longer:
            gain = chosen.merit - entry.merit
            price = tuning.size_cost * (entry.size**2 - chosen.size**2)
            if gain > price and not self._chases(entry, chosen):
                chosen = entry
        return chosen

    def _chases(self, entry: Entry, shorter: Entry) -> bool:
        """A smooth residual is the same evidence many times over. So past a close fit, a formula
        that never reaches the noise must go on gaining nearly as it did."""
        tuning = self._tuning
        is_law = entry.exact and (entry.tape[:, STATE] == FREE).sum() <= tuning.law_constants
        if is_law or shorter.unexplained > tuning.well_fitted:
            return False
        is_far_longer = entry.size > tuning.far_longer * shorter.size
        if (
            is_far_longer
            and shorter.unexplained < tuning.very_well_fitted
            and self.is_smooth(shorter)
        ):
            return True
        if entry.exact:
            return False
        price = min(tuning.knee * self._judge.slope(shorter), STEEPEST_KNEE)
        if shorter.merit - entry.merit > price * (entry.size - shorter.size):
            return False
        return self.is_smooth(entry)

    def is_smooth(self, entry: Entry) -> bool:
        """Whether neighbouring rows' residuals agree in sign, as those of noise would not."""
        signs = np.sign(self._judge.predictions(entry.tape) - self._space.sample.y)
        return bool((signs[: len(self._neighbours)] * signs[self._neighbours]).mean() > SMOOTH)

    @cached_property
    def _neighbours(self) -> Indices:
        from scipy.spatial import KDTree

        space = self._space
        ranks = space.sample.columns[space.varying, : space.size].argsort(axis=1).argsort(axis=1).T
        return np.asarray(KDTree(ranks).query(ranks[:NEIGHBOUR_ROWS], k=[2])[1][:, 0])
