"""GRAPE as published: its data sets, functions and step limits."""

from cocgp import interruption
from cocgp.errors import InputError
from cocgp.grape.evidence import weigh
from cocgp.grape.examples import Example, Problem
from cocgp.grape.genotype.graphs import graph_genotype
from cocgp.grape.interpreter.dataset import DataSet, Source, input_sources, kinds
from cocgp.grape.interpreter.fitness import Cases
from cocgp.grape.interpreter.nodes import Op
from cocgp.grape.interpreter.program import Program
from cocgp.grape.result import Progress, Result, Watcher
from cocgp.grape.search.evolution import Evolution
from cocgp.grape.settings import PAPER_EVALUATIONS, UNLIMITED, GrapeSettings
from cocgp.numerics.clock import Clock
from cocgp.selection.chance import seeded

CHECKPOINTS = 100
COPIES = 5
INTEGER_STEPS = 500
LIST_STEPS = 3000
INTEGER_FUNCTIONS = (Op.ADD, Op.SUB, Op.MUL, Op.EQUAL, Op.GREATER, Op.LESS)
LIST_FUNCTIONS = (*INTEGER_FUNCTIONS, Op.DIV, Op.SWAP, Op.EQUAL_AT, Op.GREATER_AT, Op.LESS_AT)


def paper_data_set(example: Example) -> DataSet:
    """Five copies of each input, of 0 if there is a list, and of 1."""
    numbers = (0, 1) if any(kinds(example)) else (1,)
    sources = input_sources(example) + [Source("number", number) for number in numbers]
    return DataSet(kinds(example), tuple(source for source in sources for _ in range(COPIES)))


def paper_evolution(problem: Problem, settings: GrapeSettings) -> Evolution:
    first = problem.examples[0]
    lists, returns_list = sum(kinds(first)), isinstance(first.output, tuple)
    if lists > 1 or (returns_list and not lists):
        raise InputError("the paper preset can't build a list or take several; use the auto preset")
    functions = [*(LIST_FUNCTIONS if lists else INTEGER_FUNCTIONS)]
    if returns_list:
        functions += [Op.RETURN_LIST]
    else:
        # The paper's own functions have no way to get a number out of a list.
        functions += [Op.RETURN, Op.GET] if lists else [Op.RETURN]

    data = paper_data_set(first)
    limits = [LIST_STEPS if lists else INTEGER_STEPS] * len(problem.examples)
    return Evolution(
        graph_genotype(
            functions,
            len(data.registers),
            float(settings.crossover),
            settings.swap,
            settings.mutation,
        ),
        settings.selection,
        Cases.of(problem.examples, data, limits),
        seeded(settings.seed),
        settings.population,
        settings.children,
    )


def search_as_published(problem: Problem, settings: GrapeSettings, watch: Watcher) -> Result:
    """One population on one thread. It is solved once a program passes the training examples."""
    with Clock(None).running():  # which says when Numba is compiling
        evolution = paper_evolution(problem, settings)
    pool, living = evolution.pool, slice(evolution.population)
    budget = settings.evaluations or (UNLIMITED if settings.time else PAPER_EVALUATIONS)
    stride = max(min(budget, PAPER_EVALUATIONS) // CHECKPOINTS, 1)
    error, graph = 2.0, evolution.members.graphs[0]
    solved_at, clock = None, Clock(settings.time)
    with interruption.deferred():
        while True:
            if pool.errors[best := evolution.best] < error:
                error, graph = float(pool.errors[best]), evolution.members.graphs[best].copy()
            spent = evolution.evaluations
            solved_at = solved_at or (spent if error < 0 else None)
            watch(Progress(spent, 1 - error, pool.sizes[living], 1 - pool.errors[living]))
            finished = solved_at and not settings.keep_going
            if finished or spent >= budget or clock.expired():
                break
            evolution.advance(min(stride - spent % stride, budget - spent), min(error, 0.0))
    seconds = clock.seconds

    program = Program.of(graph, paper_data_set(problem.examples[0]))
    passed_checks = bool(problem.checks and solved_at and program.passes(problem.checks))
    passed = problem.examples + (problem.checks if passed_checks else ())
    return Result(
        program,
        solved_at=solved_at,
        fitness=1 - error,
        checked=len(problem.checks),
        passed_checks=passed_checks,
        evaluations=evolution.evaluations,
        search_seconds=seconds,
        interrupted=interruption.requested.is_set(),
        evidence=weigh(passed, solved_at) if solved_at else None,
    )
