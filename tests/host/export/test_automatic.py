"""`--format auto`, and the specification that a model carries to every export."""

import json
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cocgp.circuits.deployment import deploy
from cocgp.circuits.inputs import Span
from cocgp.circuits.smallest import smallest
from cocgp.cli import main
from cocgp.errors import InputError
from cocgp.export import c_fixed, export, render, verilog
from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import call, column, number
from cocgp.model import Scale
from cocgp.storage import load_model
from cocgp_boards import toolchain

A, B, C = map(column, range(3))
ADC = np.arange(4096)


def times(weight, term):
    return call("mul", number(weight), term)


def grid(*axes):
    return [axis.ravel() for axis in np.meshgrid(*axes)]


def reals(*ranges):
    drawn = np.random.default_rng(0).uniform(*np.transpose(ranges), (20_000, len(ranges)))
    return list(np.vstack([np.transpose(ranges), drawn]).T)


BYTES = grid(np.arange(1, 256), np.arange(1, 200))
SIGNED = grid(np.arange(-100, 101), np.arange(-128, 128))
THERMOCOUPLE = call("add", times(0.32, A), times(20, call("sin", times(1e-3, A))))
# Name: the formula, its table's columns, the error, and the kind of proof
CASES = {
    "even table": (THERMOCOUPLE, [ADC], 0.25, "exhaustive"),
    "nearly a line": (
        call("add", times(0.3, A), times(2e-6, call("square", A))),
        [ADC],
        0.01,
        "exhaustive",
    ),
    "uneven table": (call("pow", A, number(0.4)), [ADC], 0.02, "exhaustive"),
    "parabolas": (call("erf", A), reals((-2, 3)), 2e-5, "exhaustive"),
    "corners": (
        call("add", call("abs", call("sub", A, B)), call("max", A, times(3, B))),
        SIGNED,
        1e-6,
        "exhaustive",
    ),
    "step": (
        call("mul", B, call("step", call("sub", A, number(17.5)))),
        SIGNED,
        1e-6,
        "exhaustive",
    ),
    "root": (
        call("sqrt", call("add", call("square", A), call("square", B))),
        SIGNED,
        0.6,
        "exhaustive",
    ),
    "logarithms": (call("atan", call("div", A, B)), BYTES, 0.003, "exhaustive"),
    "surface": (
        call("pow", call("add", A, number(300)), call("sqrt", times(1e-3, B))),
        BYTES,
        0.02,
        "exhaustive",
    ),
    "products": (
        call("mul", number(9.8), A, B, call("sin", C)),
        reals((0.2, 2), (-1, 1), (-2, 2)),
        0.01,
        "bound",
    ),
    "wide": (
        call("sub", call("mul", A, B), times(0.3, A)),
        grid([0, 7, 2**20], [-(2**19), 5]),
        0.1,
        "bound",
    ),
    "far from zero": (call("log", A), reals((1e9, 1e9 + 50)), 1e-10, "exhaustive"),
    "constant": (number(-2.7), [ADC], 0.01, "exhaustive"),
}
_built = {}


@pytest.fixture
def built(fitted):
    def build(name):
        if name not in _built:
            _built[name] = deploy(fitted(*CASES[name][:3]), 0)
        return _built[name]

    return build


@pytest.mark.parametrize("name", CASES)
def test_compiled_c_meets_the_specification_and_the_stated_error(name, built, run_c):
    _, columns, max_error, proof = CASES[name]
    X, deployment = np.column_stack(columns).astype(float), built(name)
    source, facts, _ = c_fixed.render(deployment)
    results = run_c(source, X, "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error")
    assert facts["proof"] == proof
    assert (results == deployment.predict(X)).all()
    worst = np.abs(results - deployment.model.predict(X)).max()
    assert worst <= facts["worst_error"] <= max_error
    core = source.partition("#include <stdint.h>")[2].partition("#ifndef FORMULA_INTEGERS")[0]
    assert not re.search("float|double|alloc", core) and ("int64_t" in core) == (name == "wide")


def test_verilog_passes_its_bench(built, simulate):
    exports = [verilog.render(built(name)).folder for name in CASES]
    assert simulate(exports) == ["PASS"] * len(CASES)


@pytest.mark.parametrize("name", ["uneven table", "corners", "root", "logarithms", "products"])
def test_the_component_is_bit_exact(name, built, assert_bit_exact):
    assert_bit_exact(built(name), 40)


def test_the_area_is_what_yosys_finds(built, tmp_path):
    result = verilog.render(built("even table"))
    (tmp_path / "f.v").write_text(result.text)
    script = "synth_ecp5 -top formula; tee -o cells.json stat -json"
    toolchain.run(["yosys", "-p", script, "f.v"], tmp_path, lambda line: None)
    cells = json.loads((tmp_path / "cells.json").read_text())["design"]["num_cells_by_type"]
    area = max(cells["LUT4"] + 2 * cells["CCU2C"], cells["TRELLIS_FF"])
    assert not {"MULT18X18D", "DP16KD"} & cells.keys()
    assert area < 128 and result.facts["area"] == pytest.approx(area, rel=0.25)


AVR_MAIN = """
#include <avr/io.h>
#include <avr/sleep.h>
static const double rows[][3] = {ROWS};
int main(void) {
    UCSR0B = 1 << TXEN0;
    for (unsigned row = 0; row < sizeof rows / sizeof *rows; row++) {
        const int32_t word = (int32_t)floor((formula(rows[row]) - SHIFT) / STEP + 0.5);
        for (int place = 28; place >= -4; place -= 4) {
            loop_until_bit_is_set(UCSR0A, UDRE0);
            UDR0 = place < 0 ? '\\n' : "0123456789abcdef"[word >> place & 15];
        }
    }
    sleep_mode();
}
"""


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("uneven table", "auto"),
        ("logarithms", "auto"),
        ("root", "auto"),
        ("logs", "Q8.8"),
        ("logs", "Q16.16"),
    ],
)
def test_c_suits_small_chips(name, format, built, make_model, tmp_path):
    """It runs on a simulated AVR, whose int has 16 bits and whose double has 32."""
    if format == "auto":
        deployment = built(name)
    else:
        formula = call("add", call("sin", call("div", A, call("exp", B))), call("log", C))
        deployment = deploy(make_model(formula), 0, format, np.inf)
    X = np.vstack([np.rint(deployment.sample[:16] * 16) / 16, deployment.sample[:1] + 1e30])
    output, source = deployment.circuit.output, c_fixed.render(deployment).text
    rows = ", ".join(f"{{{', '.join(map(repr, row))}}}" for row in X.tolist())
    main = AVR_MAIN.replace("ROWS", rows).replace("SHIFT", repr(output.shift))
    (tmp_path / "f.c").write_text(source)
    (tmp_path / "main.c").write_text(source + main.replace("STEP", repr(output.step)))

    def run(command):
        options = {"cwd": tmp_path, "text": True, "stderr": subprocess.STDOUT, "timeout": 60}
        return subprocess.check_output(command.split(), **options)

    strict = "-std=c99 -Os -Wall -Wextra -Werror"
    run(f"avr-gcc {strict} -mmcu=atmega328p main.c -lm -o main.elf")
    printed = re.findall("[0-9a-f]{8}", run("simavr -m atmega328p -f 16000000 main.elf"))
    expected = deployment.circuit.run(deployment.encode(X)) % 2**32
    assert [int(word, 16) for word in printed] == expected.tolist()
    run(f"avr-gcc {strict} -mmcu=atmega328p -DFORMULA_INTEGERS_ONLY -c f.c")
    assert not re.search(r"^\.(ro)?data +[1-9]", run("avr-size -A f.o"), re.M)  # nothing in RAM
    arm = f"arm-none-eabi-gcc {strict} -mcpu=cortex-m0 -mthumb -ffreestanding"
    run(f"{arm} -DFORMULA_INTEGERS_ONLY -c f.c")
    assert format != "auto" or not run("arm-none-eabi-nm --undefined-only f.o")


def test_whole_columns_are_ports_of_their_own_width_and_clamp(built, run_c):
    deployment = built("logarithms")
    source, facts, _ = c_fixed.render(deployment)
    ports = [[port[key] for key in ("bits", "signed", "shift", "step")] for port in facts["inputs"]]
    assert ports == [[8, False, 0, 1]] * 2 and facts["output"]["shift"] == 0
    outside, ends = np.array([[0, 255], [1e9, -3]]), np.array([[1, 199], [255, 1]])
    assert (run_c(source, outside) == run_c(source, ends)).all()
    words = dict(enumerate(outside[:1].astype(int).T))
    assert deployment.decode(deployment.circuit.run(words)) == run_c(source, ends[:1])


def test_corners_and_steps_are_exact_and_cheap(built):
    for name in "corners", "step":
        assert built(name).proof.worst_error == 0 and built(name).circuit.area < 150


@pytest.fixture
def imperfect(fitted):
    """A table, and a model that is off from it by up to 0.2 of the 0.25 specified."""
    y = 0.32 * ADC + 20 * np.sin(ADC / 1000) + 0.2 * np.sin(ADC / 300)
    return y, fitted(THERMOCOUPLE, [ADC], 0.25, y)


@pytest.mark.parametrize("every", [1, 7])
def test_the_specification_holds_against_the_table(every, imperfect, fitted):
    y = imperfect[0]
    deployment = deploy(fitted(THERMOCOUPLE, [ADC[::every]], 0.25, y[::every]), 0)
    worst = np.abs(deployment.predict(ADC[:, None]) - y).max()
    assert worst <= deployment.facts()["table_error"] <= 0.25
    # Only a row for every input lets the circuit use more than the fit leaves at its worst row.
    assert (deployment.proof.worst_error > 0.05) == (every == 1)


def test_a_named_format_that_misses_the_specification_is_refused(imperfect):
    searched = call("add", times(0.64, A), times(20 / 512, call("sin", times(1.024, A))))
    model = imperfect[1]
    model = replace(
        model,
        front=(replace(model.formula, searched=searched),),
        input_scales=(Scale(0, 4095, 0, 1024),),
        target_scale=model.target_scale._replace(unit=512),
    )
    with pytest.raises(InputError, match=r"Q8.8 is too coarse.*past the 0.25 specified") as refusal:
        export(model, "c", format="Q8.8")
    better = re.search(r"use --format (\S+),", str(refusal.value))[1]
    facts = render(model, "c", format=better).facts
    assert facts["table_error"] <= 0.25 and (facts["proof"], facts["rows_checked"]) == (
        "exhaustive",
        4096,
    )


@pytest.mark.parametrize("to", ["python", "c", "verilog"])
def test_a_formula_that_misses_the_specification_is_refused(to, imperfect, fitted):
    model = fitted(THERMOCOUPLE, [ADC], 0.05, imperfect[0])
    with pytest.raises(InputError, match=r"off by up to 0.2 on the table.* --max-error") as refusal:
        export(model, to)
    assert export(model, to, max_error=float(str(refusal.value).split()[-1]))


def test_a_sweep_finds_an_error_that_the_kept_rows_miss(fitted):
    spike = call(
        "div", number(40), call("add", call("square", call("sub", A, number(30))), number(0.2))
    )
    model = fitted(spike, [np.arange(128)], None)
    model = replace(model, sample=((0.0,), (5.0,), (127.0,)))
    with pytest.raises(InputError, match=r"Q8.8 overflows.* 72 within its inputs' ranges"):
        export(model, "c", format="Q8.8")


def test_with_no_specification_rounding_adds_little_to_the_fits_error(imperfect, fitted):
    y = imperfect[0]
    model = fitted(THERMOCOUPLE, [ADC], None, y)
    residuals = deploy(model, 0).predict(ADC[:, None]) - y
    assert np.sqrt(np.mean(residuals**2)) < 1.05 * model.formula.error


@pytest.mark.parametrize("whole", [True, False])
def test_a_classifier_gives_the_place_of_its_best_score(whole, fitted, run_c):
    scores = (
        number(0),
        call("sub", times(0.03, A), number(1)),
        call("sin", times(2e-4, call("mul", A, B))),
    )
    X = np.column_stack(SIGNED if whole else reals((-100, 100), (-128, 127)))
    model, root = fitted(scores[2], list(X.T), None), call("argmax", *scores)
    model = replace(model, front=(replace(model.formula, expression=root),))
    source, facts, _ = render(model, "c", format="auto")
    exact, places = np.array([evaluate(score, X) for score in scores]), run_c(source, X).astype(int)
    assert set(places) == {0, 1, 2} and (places == exact.argmax(0)).mean() > 0.99
    behind = exact.max(0) - exact[places, np.arange(len(X))]
    assert behind.max() <= facts["worst_error"] < 0.005 and facts["output"]["bits"] == 2
    assert facts["proof"] == ("exhaustive" if whole else "bound")


def test_a_step_on_a_slanted_line_is_exact_on_every_input(fitted):
    line = call("add", times(0.31370001, A), times(-1, B), number(2.7))
    deployment = deploy(fitted(call("step", line), grid(np.arange(2048), np.arange(512)), 0.01), 0)
    assert deployment.proof == ("exhaustive", 0, 2048 * 512)


def test_a_function_of_a_ratio_is_one_curve_however_it_is_written():
    spans = dict.fromkeys((0, 1), Span(1, 255, True))
    plain = call("div", number(1), call("add", call("div", A, B), number(0.3)))
    tangled = call("div", call("pow", B, number(1.0000001)), call("add", A, times(0.3, B)))
    areas = [smallest(call("tanh", f), 0.004, spans, {})[0].area for f in (plain, tangled)]
    assert areas[1] <= 1.1 * areas[0]


def test_a_ramp_is_exact(fitted):
    ramp = call("ramp", call("sub", A, times(2, B)))
    assert deploy(fitted(ramp, SIGNED, 1e-6), 0).proof[:2] == ("exhaustive", 0)


def test_a_pole_is_refused_by_name(fitted):
    model = fitted(call("div", B, call("sub", A, number(0.3))), reals((0, 1), (1, 2)), 0.01)
    with pytest.raises(InputError, match=r"no circuit was found.*pole"):
        export(model, "verilog")


def test_a_model_of_the_first_release_exports(run_c):
    model = load_model(Path(__file__).parents[1] / "data" / "model-v1.json")
    X, (source, facts, _) = np.array(model.sample), render(model, "c", format="auto")
    assert np.abs(run_c(source, X) - model.predict(X)).max() <= facts["worst_error"]


@pytest.mark.parametrize("asked", ["--max-error 0.05", "--tolerance 0.05 --hit-share 1"])
def test_the_specification_travels_from_the_fit(asked, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.savetxt(
        "t.csv", np.c_[ADC, 9 * np.log(ADC + 80)][:1024], delimiter=",", header="x,y", comments=""
    )
    assert main(f"fit t.csv {asked} --generations 20000 --out m.json".split()) == 0
    capsys.readouterr()
    assert main(["export", "m.json", "--to", "verilog", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["table_error"] <= facts["max_error"] == 0.05 and facts["format"] == "auto"
    assert (facts["proof"], facts["inputs"][0]["bits"]) == ("exhaustive", 10)
