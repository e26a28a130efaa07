"""The compiled interpreter against the printed Python, and the fitness against its equations."""

import numpy as np
import pytest

from cocgp.grape import PROBLEMS, GrapeSettings, Problem, to_dot, to_python
from cocgp.grape.examples import HIGHEST, LOWEST, Example
from cocgp.grape.genotype.edits import line_genotype
from cocgp.grape.genotype.vocabulary import assign_roles, draw_vocabulary
from cocgp.grape.interpreter.dataset import DataSet, Source
from cocgp.grape.interpreter.fitness import Cases, row_errors, score
from cocgp.grape.interpreter.machine import NO_RESULT, run
from cocgp.grape.interpreter.memory import CAPACITY, ITEMS, LENGTHS, new_machine
from cocgp.grape.interpreter.nodes import LIST, NO, OP, WORDS, YES, A, B, C, Op, active_size, gene
from cocgp.grape.interpreter.program import Program
from cocgp.grape.search.evolution import Evolution
from cocgp.grape.search.paper import paper_data_set, paper_evolution
from cocgp.selection.chance import seeded
from cocgp.selection.strategies import STRATEGIES

LIMIT = 600
INPUTS = [(3, (2, 7, 1, 1)), (0, ()), (-7, (LOWEST, HIGHEST, -1)), (LOWEST, (5,)), (12, (0, 3, -4))]


def interpret(program, inputs, usual):
    machine = new_machine()
    registers = [source.read(inputs) for source in program.data.registers]
    machine[: len(registers)] = registers
    for which, place in enumerate(program.data.list_inputs):
        machine[LENGTHS + which] = len(inputs[place])
        machine[ITEMS + which * CAPACITY :][: len(inputs[place])] = inputs[place]
    word, steps, _ = run(np.array(program.words), machine, len(registers), LIMIT, usual)
    if word == NO_RESULT:
        return None, steps
    if gene(word, OP) == Op.RETURN:
        return machine[gene(word, A)], steps
    which = gene(word, LIST)
    return machine[ITEMS + which * CAPACITY :][: machine[LENGTHS + which]].tolist(), steps


def compare(programs):
    """Checks each program on each input, and gives the sources and the runs proved endless."""
    sources, proofs = [], 0
    for program in programs:
        assert program.size == active_size(np.array(program.words))
        namespace = {}
        exec(source := to_python(program), namespace)
        for inputs in INPUTS:
            result, _ = interpret(program, inputs, usual=LIMIT)
            watched, steps = interpret(program, inputs, usual=1)
            assert watched == result, source
            proofs += result is None and steps < LIMIT
            if result is not None:
                number, items = inputs[0], list(inputs[1])
                assert namespace["program"](number, items) == result, source
                assert items == list(inputs[1])
                sources.append(source)
    return sources, proofs


@pytest.mark.parametrize("output", [0, ()])
def test_random_graphs(output):
    task = Problem(tuple(Example(inputs, output) for inputs in INPUTS))
    evolution = paper_evolution(task, GrapeSettings("paper", population=400))
    data = paper_data_set(task.examples[0])
    sources, proofs = compare(Program.of(graph, data) for graph in evolution.members.graphs[:400])
    assert proofs > 100
    for form in ("state = 0", "while True", "break", "else:"):
        assert any(form in source for source in sources)


def test_random_lines():
    programs, rng = [], np.random.default_rng(0)
    for seed in range(24):
        examples = [Example(inputs, inputs[1] if seed % 2 else seed) for inputs in INPUTS]
        roles = assign_roles(examples)
        genotype = line_genotype(draw_vocabulary(roles, 14, np.zeros(WORDS, np.int64), rng))
        cases = Cases.of(examples, roles.data, [LIMIT] * len(examples))
        evolution = Evolution(genotype, STRATEGIES["eacp"], cases, seeded(seed), 48, 16)
        evolution.advance(1600, goal=-1.0)
        programs += [Program.of(graph, roles.data) for graph in evolution.members.graphs]
    sources, proofs = compare(programs)
    used = {program.op(node) for program in programs for node in program.reachable(program.start)}
    assert used == set(Op) - {Op.GREATER, Op.GREATER_AT}
    assert proofs and not any("state" in source for source in sources)


def graph_of(*nodes):
    graph = np.zeros(WORDS, np.int64)
    for at, (op, yes, no, a, b, c) in enumerate(nodes):
        graph[at] = op << OP | yes << YES | no << NO | a << A | b << B | c << C
    return graph


FACTORIAL = graph_of(
    (Op.GREATER, 1, 3, 0, 5, 0),
    (Op.MUL, 2, 0, 6, 0, 6),
    (Op.SUB, 0, 0, 0, 5, 0),
    (Op.RETURN, 0, 0, 6, 0, 0),
)


def factorial_error(graph, limit=500):
    examples = PROBLEMS["factorial"](0).examples
    cases = Cases.of(examples, paper_data_set(examples[0]), [limit] * 6)
    return score(graph, cases, new_machine(), 0.0, 1.0, 0, 6)[0]


def test_equation_3():
    terms = [abs(want - n) / (want + abs(want - n)) for n, want in enumerate([1, 1, 2, 6, 24, 120])]
    assert factorial_error(graph_of((Op.RETURN, 0, 0, 0, 0, 0))) == pytest.approx(np.mean(terms))


def test_equation_4_and_the_step_limit():
    steps = [2, 2, 5, 8, 11, 14]
    assert factorial_error(FACTORIAL, limit=14) == -1 / sum(steps)
    assert factorial_error(FACTORIAL, limit=13) == 1


def test_equation_5_takes_the_nearest_slot():
    given = (2, 257, 7, 5, 1, 1)  # 257 shares its low byte with 1
    data = DataSet((True,), (Source("number", 0),))
    cases = Cases.of([Example((given,), tuple(sorted(given)))], data, [9])
    terms = [1 - 1 / 2**distance for distance in (2, 4, 2, 0, 3, 4)]
    errors = row_errors(graph_of((Op.RETURN_LIST, 0, 0, 0, 0, 0)), cases)
    assert errors == pytest.approx([np.mean(terms)])


def test_a_graph_prints_as_a_plain_loop_and_draws_every_connection():
    program = Program.of(FACTORIAL, paper_data_set(Example((0,), 1)))
    assert to_python(program).startswith(
        "def program(n):\n    a = n\n    b = 1\n    while a > 1:\n"
        "        b = int32(b * a)\n        a = int32(a - 1)\n    return b\n"
    )
    for edge in ("start -> n0", 'n0 -> n1 [label=" yes"]', 'n0 -> n3 [label=" no"]', "n2 -> n0"):
        assert edge in to_dot(program)


@pytest.mark.parametrize("problem", ["factorial", "sorting"])
def test_no_saving_changes_a_fitness_or_a_choice(problem):
    task, pools = PROBLEMS[problem](0), []
    if problem == "sorting":  # of short lists, on which evolution gets going at once
        short = [items[:3] for (items,), _ in task.examples]
        task = Problem(tuple(Example((items,), tuple(sorted(items))) for items in short))
    for lazy in (True, False):
        strategy = STRATEGIES["eacp"]._replace(lazy=lazy)
        evolution = paper_evolution(task, GrapeSettings("paper", strategy, population=100))
        while evolution.evaluations < 40_000:
            evolution.advance(50, goal=-1.0)
        pools.append((evolution.members.graphs[:100].tolist(), evolution.steps))

    limits = [3000 if problem == "sorting" else 500] * len(task.examples)
    cases = Cases.of(task.examples, paper_data_set(task.examples[0]), limits)
    machine = new_machine()
    for _ in range(100):
        evolution.advance(50, goal=-1.0)
        fresh = [
            score(graph, cases, machine, 0.0, 1.0, 0, len(limits))[0]
            for graph in evolution.members.graphs[100:]
        ]
        assert evolution.pool.errors[100:].tolist() == fresh
    assert pools[0][0] == pools[1][0]
    assert pools[0][1] != pools[1][1] or problem == "factorial"  # the lazy way was really taken


def test_mutation_and_crossover_have_table_1s_rates():
    def changed_share(**rates):
        settings = GrapeSettings("paper", "sga", population=4000, **rates)
        evolution = paper_evolution(PROBLEMS["factorial"](0), settings)
        graphs = evolution.members.graphs
        before = graphs.copy()
        evolution.advance(1, goal=-1.0)
        differs = graphs[4000:].view(np.uint8) != before[evolution.pool.parents].view(np.uint8)
        return differs[:, 0:240:8].mean() * 30 / 29  # YES genes, which may redraw the same value

    assert changed_share(crossover=0) == pytest.approx(0.02, rel=0.08)
    assert changed_share(mutation=0) == pytest.approx(0.7 * 0.1, rel=0.08)
