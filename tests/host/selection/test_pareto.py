import math

from hypothesis import given, settings
from hypothesis import strategies as st

from cocgp.selection.pareto import undominated

ERRORS = st.sampled_from([0, 1, 2, 3, math.inf, math.nan])


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 4), ERRORS)))
def test_the_front_is_what_brute_force_leaves(points):
    def beats(one, other):
        (size, error), (other_size, other_error) = points[one], points[other]
        as_good = size <= other_size and error <= other_error
        return as_good and (one < other or points[one] != points[other])

    members = range(len(points))
    left = [m for m in members if points[m][1] >= 0 and not any(beats(r, m) for r in members)]
    assert undominated(members, points.__getitem__) == sorted(left, key=points.__getitem__)
