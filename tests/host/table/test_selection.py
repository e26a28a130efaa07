import logging

import numpy as np
import pytest

from cocgp.errors import InputError
from cocgp.table import Column, ReadOptions, Table, read_table, select
from cocgp.table.sentinels import suspected_sentinel

NAN = np.nan
UNIFORM = np.random.default_rng(0).uniform(size=200)


def table(**columns):
    made = [Column(name, np.array(values, float)) for name, values in columns.items()]
    return Table(made, range(2, 2 + len(made[0].values)))


def test_says_what_it_used_and_left_out(caplog):
    source = table(
        id=[1, 2, 3, 4],
        a=[1, NAN, 3, 5],
        sparse=[NAN, NAN, NAN, 1],
        y=[2, 4, np.inf, 8],
        no=[NAN] * 4,
    )
    with caplog.at_level(logging.INFO):
        data = select(source)
    assert (data.features, data.target, data.y.tolist()) == (("a",), "y", [2, 8])
    for told in ("row numbers", "over half missing", "(empty): no", "first at line 3", "2 of 4"):
        assert told in caplog.text


def test_columns_go_by_name_then_case_then_number():
    source = table(t=[1, 2], T=[3, 4], Speed=[5, 6], **{"1": [7, 8]})
    data = select(source, target="speed", features=["1", "2"], weights="t")
    assert (data.features, data.target, data.weights.tolist()) == (("1", "T"), "Speed", [1, 2])


def test_a_counter_is_a_feature_when_nothing_else_is():
    assert select(table(id=[1, 2, 3], y=[1, 4, 9])).features == ("id",)


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"target": "sped"}, "did you mean 'speed'"),
        ({"target": "y", "features": ["speed", "y"]}, "named twice"),
        ({"weights": "signed"}, "0 or more"),
        ({"features": ["odd", "even"]}, "every row has a missing cell"),
    ],
)
def test_bad_choices(choice, cause):
    source = table(speed=[1, 2], signed=[1, -2], odd=[1, NAN], even=[NAN, 1], y=[3, 4])
    with pytest.raises(InputError, match=cause):
        select(source, **{"features": ["speed"], **choice})


@pytest.mark.parametrize(
    ("values", "sentinel"),
    [
        ([*(UNIFORM * 1400 + 2), *[-200] * 9], -200),
        ([*(UNIFORM * 40 - 5), *[-99.9] * 2], -99.9),
        ([*np.round(UNIFORM * 31), *[-1] * 40], -1),
        ([*UNIFORM, -9999], -9999),
        ([*UNIFORM, 999, 999], 999),
        ([*UNIFORM, 9.96921e36, 9.96921e36], 9.96921e36),
        ([-200, -100, 0, 100] * 20, None),
        ([1e20, 1e21, 1e22, 1e23] * 3, None),
        ([-1, 0, 1] * 20, None),
        ([-1, 1] * 20, None),
        ([*range(-1, 30)] * 5, None),
        ([*range(100)] * 3, None),
        ([*(UNIFORM * 100 + 50), *[0] * 90], None),
        (np.clip(UNIFORM * 4 - 2, -1, 1), None),
        ([*UNIFORM, -200], None),
    ],
)
def test_sentinels_are_told_from_data(values, sentinel):
    assert suspected_sentinel(np.array(values, float)) == sentinel


def test_a_sentinel_is_not_fitted_unasked(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("a;y\n1,5;1\n-200;2\n2,5;3\n-200,0;4\n3;5\n")
    with pytest.raises(InputError, match="--missing=-200"):
        select(read_table(path))
    assert select(read_table(path, ReadOptions(missing=("-200",)))).y.tolist() == [1, 3, 5]
    assert len(select(read_table(path), check_sentinels=False).y) == 5


def test_a_split_keeps_rows_whole_and_apart():
    data = select(table(x=UNIFORM, w=UNIFORM * 2, y=UNIFORM * 3), weights="w")
    kept, held = data.split(0.25, seed=1)
    assert len(held.y) == 50
    assert sorted([*kept.y, *held.y]) == sorted(data.y)
    assert (held.X[:, 0] * 3 == held.y).all() and (held.X[:, 0] * 2 == held.weights).all()
    assert len({part.fingerprint() for part in (data, kept, data.split(0.25, seed=2)[0])}) == 3
    with pytest.raises(InputError, match="at least 2"):
        data.split(0.001, seed=1)


@pytest.mark.parametrize("name", ["Nr.", "No", "Point", "Sample no.", "Lfd. Nr.", "test #"])
def test_a_row_counter_does_not_explain_evenly_spaced_set_points(name):
    columns = {name: [1, 2, 3], "mV": [0.0, 2.02, 4.1], "celsius": [0, 50, 100]}
    assert select(table(**columns)).features == ("mV",)
    assert select(table(**columns | {name: [1, 2, 4]})).features == (name, "mV")


def test_a_last_column_that_only_counts_is_no_default_target():
    columns = {"a": UNIFORM[:6], "b": UNIFORM[6:12]}
    with pytest.raises(InputError, match="only counts the rows; pass --target"):
        select(table(**columns, Messung=range(1, 7)))
    assert select(table(**columns, y=range(1, 7))).target == "y"
    assert select(table(a=UNIFORM[:6], id=range(6))).target == "id"


def test_repeated_rows_stay_on_one_side_of_a_split():
    data = select(table(x=np.tile(UNIFORM[:40], 5), y=np.tile(UNIFORM[40:80], 5)))
    kept, held = data.split(0.25, seed=0)
    assert len(held.y) == 50 and not {*kept.y} & {*held.y}


def test_side_columns_and_labels_follow_their_rows(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(
        "metal,lot,x,y,dy\nCu,1,1,2,.1\n,1,2,3,.2\nAl,2,3,4,.3\nCu,b,4,5,.4\nAl,2,5,6,\n"
    )
    roles = {"numbers": {"sigma": "dy"}, "labels": {"group": "lot", "unused": None}}
    data = select(read_table(path), "metal", classify=True, **roles).take(np.array([2, 1]))
    assert (data.features, data.classes, data.y.tolist()) == (("x", "y"), ("Al", "Cu"), [1, 0])
    assert data.lines.tolist() == [5, 4]
    assert {role: side.tolist() for role, side in data.sides.items()} == {
        "sigma": [0.4, 0.3],
        "group": ["b", "2"],
    }
    with pytest.raises(InputError, match="is text"):
        select(read_table(path), "metal", ["x"])
