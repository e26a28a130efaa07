import json
import math
import signal
from pathlib import Path

import numba
import numpy as np
import pytest

from cocgp.grape import PROBLEMS, GrapeSettings, Problem, synthesize, to_python
from cocgp.grape.evidence import weigh
from cocgp.grape.examples import Example
from cocgp.grape.search.auto import luby
from cocgp.numerics import jit
from cocgp.selection.pool import Strategy, mate_one_pair

EXAMPLES = Path(__file__).parents[3] / "examples" / "grape"
LONG = np.random.default_rng(1).integers(-999, 999, 60).tolist()
NOISE = [((n,), value) for n, value in enumerate(LONG)]


def function_of(source):
    namespace = {}
    exec(source, namespace)
    return namespace["program"]


@pytest.mark.parametrize(
    ("task", "inputs", "output"),
    [
        ("factorial", [13], math.factorial(13) % 2**32),
        ("exponentiation", [-23, 5], -(23**5)),
        ("sorting", [LONG], sorted(LONG)),
        ("sum.json", [LONG], sum(LONG)),
        ("maximum.json", [[-70, -60, -80]], -60),
        ("gcd.json", [123456, 7890], 6),
        ("count.json", [[7, 1, 7] * 20, 7], 40),
        ("reverse.json", [LONG], LONG[::-1]),
        ("fibonacci.json", [40], 102334155),
        ("positives.json", [LONG], [x for x in LONG if x > 0]),
    ],
)
def test_auto_finds_programs_that_are_right_on_larger_inputs(cocgp, task, inputs, output):
    task = EXAMPLES / task if task.endswith(".json") else task
    found = cocgp("grape --evaluations 1e6 --jobs 1 --json", task).json
    assert found["supported"] and found["checked"] and found["size"] <= 6
    assert function_of(found["python"])(*inputs) == output


def test_a_maximum_starts_from_the_list_and_not_from_a_number_that_happens_to_work():
    examples = [((items,), max(items)) for items in np.abs(LONG).reshape(12, 5).tolist()]
    for seed in range(4):
        result = synthesize(examples, GrapeSettings(evaluations=100_000, seed=seed))
        assert function_of(to_python(result.program))([-5, -3, -4]) == -3


@pytest.mark.parametrize("examples", [NOISE, PROBLEMS["factorial"](0)])
def test_workers_leave_the_result_alone(examples):
    one, three = (synthesize(examples, GrapeSettings(evaluations=150_000, jobs=n)) for n in (1, 3))
    assert (one.program, one.evaluations) == (three.program, three.evaluations)
    assert 150_000 <= one.evaluations < 150_200


def test_a_fit_to_the_training_examples_alone_is_no_solution():
    squares = tuple(Example((n,), n * n) for n in range(8))
    checks = tuple(Example((n,), LONG[n]) for n in range(8, 14))
    result = synthesize(Problem(squares, checks), GrapeSettings(evaluations=100_000))
    assert not result.solved and not result.passed_checks


def test_a_failed_check_joins_the_training_examples():
    positive = tuple(Example((n,), n) for n in range(8))
    checks = tuple(Example((-n,), n) for n in range(1, 30))
    result = synthesize(Problem(positive, checks), GrapeSettings(evaluations=200_000))
    assert result.solved and 0 < result.checked < len(checks)
    assert function_of(to_python(result.program))(-1000) == 1000


@pytest.mark.parametrize("strategy", ["eacp", "mgg", "sga", "spea2"])
def test_every_strategy_serves_both_presets(cocgp, strategy):
    paper = cocgp("grape factorial --preset paper --evaluations 2e4 --json --strategy", strategy)
    assert paper.json["evaluations"] == 20_000 and paper.json["fitness"] > 0.7
    auto = cocgp("grape factorial --evaluations 2e5 --json --strategy", strategy)
    assert auto.json["solved"]


def test_the_paper_preset_stops_at_a_solution_of_the_training_examples(cocgp):
    found = cocgp("grape factorial --preset paper --seed 2 --json").json
    assert found["solved"] and found["evaluations"] < 5_000_000
    assert list(map(function_of(found["python"]), range(6))) == [1, 1, 2, 6, 24, 120]


@pytest.mark.parametrize("compiled", [numba.njit, jit.kernel], ids=["njit", "kernel"])
def test_a_researcher_can_add_a_strategy(compiled, monkeypatch):
    monkeypatch.setattr(jit, "_is_writable", lambda folder: False)  # a test's code isn't cached

    @compiled
    def replace_worst(pool):
        population = len(pool.heirs)
        worst = pool.errors[:population].argmax()
        pool.heirs[worst] = population + pool.errors[population:].argmin()

    settings = GrapeSettings("paper", Strategy(mate_one_pair, replace_worst), evaluations=30_000)
    means = []
    synthesize(PROBLEMS["factorial"](0), settings, lambda now: means.append(now.fitnesses.mean()))
    assert means[-1] > means[0] + 0.3


@pytest.mark.parametrize("preset", ["auto", "paper"])
def test_ctrl_c_keeps_the_best_so_far(preset):
    def watch(progress):
        if progress.evaluations > 30_000:
            signal.raise_signal(signal.SIGINT)

    result = synthesize(NOISE, GrapeSettings(preset, evaluations=10**12, jobs=2), watch)
    assert result.interrupted and not result.solved and result.fitness > 0.5
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_time_limit_ends_an_unsolved_search(cocgp):
    Path("noise.json").write_text(json.dumps([{"inputs": x, "output": y} for x, y in NOISE]))
    ran = cocgp("grape noise.json --time 0.2 --dot p.dot")
    assert ran.status == 0 and ran.out.startswith("# Not solved")
    assert isinstance(function_of(ran.out)(3), int)
    assert Path("p.dot").read_text().startswith("digraph")
    assert "--force" in cocgp("grape noise.json --dot p.dot").refusal
    assert "replace the examples" in cocgp("grape noise.json --dot noise.json --force").refusal


def test_a_few_random_labels_support_no_program(cocgp):
    rng = np.random.default_rng(2)
    pairs = zip(rng.integers(10_000, size=6).tolist(), [0, 1, 1, 0, 1, 0], strict=True)
    examples = [{"inputs": [n], "output": label} for n, label in pairs]
    Path("labels.json").write_text(json.dumps(examples))
    found = cocgp("grape labels.json --evaluations 5e5 --jobs 1 --json").json
    assert found["solved"] and not found["supported"]
    assert "6 examples are too few to trust" in found["verdict"]


@pytest.mark.parametrize(
    ("rule", "bits"),
    [
        (lambda a, b: a % 2, math.log2(math.comb(40, 20))),
        (lambda a, b: a + a % 2, math.log2(math.comb(40, 20))),
        (lambda a, b: (a, b)[a % 2], 40),
        (lambda a, b: int(a == 0), math.log2(40)),
    ],
)
def test_the_outputs_hold_the_bits_of_the_best_blind_guess(rule, bits):
    examples = [Example((a, 1000 - 9 * a), rule(a, 1000 - 9 * a)) for a in range(0, 280, 7)]
    assert weigh(examples, 1).bits == pytest.approx(bits)


def test_restart_lengths():
    assert [luby(n) for n in range(1, 16)] == [1, 1, 2, 1, 1, 2, 4, 1, 1, 2, 1, 1, 2, 4, 8]


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ("7", "must look like"),
        ('{"inputs": [2]}', 'no "output"'),
        ('{"inputs": 2, "output": 2}', '"inputs" must list'),
        ('{"inputs": [2.5], "output": 2}', "input 1 is 2.5"),
        ('{"inputs": [2], "output": NaN}', "the output is nan"),
        ('{"inputs": ["2"], "output": 2}', "not an integer"),
        ('{"inputs": [2], "output": true}', "write 1 for true"),
        ('{"inputs": [[1, [2]]], "output": 2}', "item 2 of input 1"),
        ('{"inputs": [2], "output": 2147483648}', "32-bit"),
        ('{"inputs": [[2]], "output": 2}', "(list) -> integer, but example 1 is (integer)"),
        ('{"inputs": [2, 3], "output": 2}', "(integer, integer)"),
        ('{"inputs": [1], "output": 2}', "contradicts example 1"),
        (json.dumps({"inputs": [[0] * 257], "output": 2}), "257 items"),
    ],
)
def test_a_bad_example_is_named(cocgp, second, words):
    Path("bad.json").write_text(f'[{{"inputs": [1], "output": 1}}, {second}]')
    refusal = cocgp("grape bad.json").refusal
    assert "example 2: " in refusal and words in refusal


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("[{", "", "not valid JSON"),
        ("[" * 100_000, "", "nested too deeply"),
        ("{}", "", "must be a list"),
        ("[]", "", "at least 2"),
        ("[]", "--strategy best", "strategy must be"),
        ("[]", "--time nan", "time must be"),
        ("[]", "--evaluations 0", "evaluations must be"),
        ('[{"inputs":[1],"output":[]},{"inputs":[2],"output":[]}]', "--preset paper", "auto"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_or_option_is_refused(cocgp, content, options, words):
    Path("bad.json").write_text(content)
    assert words in cocgp(f"grape bad.json {options}").refusal
