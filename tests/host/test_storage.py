import json
import math
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cocgp import storage
from cocgp.errors import InputError
from cocgp.formula.expression import Expression, call, column, number
from cocgp.model import Formula, Model, Scale
from cocgp.storage import Run, Saved, load, load_model, save
from cocgp_hdl.number import Format

LAW = call("add", call("mul", number(0.1), column(0), call("sin", column(1))), number(1e-300))
MODEL = Model(
    features=("flow rate", "θ"),
    target="y",
    front=(Formula(number(2), number(0), -math.inf, 3.0), Formula(LAW, column(1), 0.9, 0.1)),
    chosen=1,
    input_scales=(Scale(0, 1), Scale(-2, 2, 0.5, 4)),
    target_scale=Scale(-1, 1),
    format=Format(8, 8),
    sample=((0.5, 1.5),),
)


def with_formula(expression):
    return replace(MODEL, front=(Formula(expression, expression, 0, 0),), chosen=0)


def nested(depth):
    return call("sin", nested(depth - 1)) if depth > 1 else column(0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def test_round_trip_as_strict_json(path):
    saved = Saved(MODEL, ("-200",), Run({"seed": 1}, "abc", 9, '{"best": Infinity}'))
    save(path, saved)
    assert load(path) == saved
    document = json.loads(path.read_text(), parse_constant=pytest.fail)
    path.write_text(json.dumps(document, indent=2, sort_keys=True))
    assert load(path) == saved


def test_a_file_of_each_version_loads():
    for version in range(1, storage.VERSION + 1):
        model = load_model(Path(__file__).parent / "data" / f"model-v{version}.json")
        assert model.features == ("mass", "length", "angle")
        assert model.predict(np.array([[1, 1, 0.5]])) == pytest.approx(9.81 * math.sin(0.5), 0.01)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: text.replace("0.1", "0.7"), "has changed"),
        (lambda text: text.replace('"version": 2', '"version": 7'), "version 7, from a newer"),
        (lambda text: '{"a": 1}', "not a cocgp model"),
        (lambda text: "[1]", "not a cocgp model"),
    ],
)
def test_a_damaged_file_is_refused_by_name(path, damage, cause):
    save(path, MODEL)
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=f"model.json.*{cause}"):
        load(path)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (with_formula(call("load", column(0))), "unknown operation 'load'"),
        (with_formula(call("sin", column(0), column(1))), "sin has 2 operands"),
        (with_formula(call("add", column(0))), "add has 1 operands"),
        (with_formula(column(2)), "input has the value 2"),
        (with_formula(column(-1)), "input has the value -1"),
        (with_formula(Expression("input", (), 0.5)), "input has the value 0.5"),
        (with_formula(number(math.nan)), "number has the value nan"),
        (with_formula(nested(storage.MAX_DEPTH + 1)), "past the limit"),
        (replace(MODEL, chosen=2), "not on the front"),
        (replace(MODEL, features=("a", "a")), "its own name"),
        (replace(MODEL, sample=((1.0,),)), "sample row"),
        (replace(MODEL, target=None), "model.target"),
        (replace(MODEL, target_scale=Scale(0, 1, 0, 0)), "no unit"),
    ],
)
def test_a_sound_checksum_does_not_excuse_a_bad_model(path, model, cause):
    save(path, model)
    with pytest.raises(InputError, match=cause):
        load(path)


def test_the_deepest_allowed_formula_loads(path):
    model = with_formula(nested(storage.MAX_DEPTH))
    save(path, model)
    assert load_model(path) == model


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    save(path, MODEL)
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(InputError, match="No space"):
        save(path, with_formula(column(0)))
    assert load_model(path) == MODEL
    assert list(path.parent.iterdir()) == [path]
