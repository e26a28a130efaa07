"""The compiled generation loop, for any genotype and any strategy."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.errors import NumbaExperimentalFeatureWarning
from numpy.typing import NDArray

from cocgp.grape.genotype.members import Genotype, Members
from cocgp.grape.interpreter.fitness import UNFINISHED, Cases, score
from cocgp.grape.interpreter.likeness import REWIRED, altered_nodes, find_twins, is_harmless
from cocgp.grape.interpreter.memory import Machine, new_machine
from cocgp.grape.interpreter.nodes import WORDS
from cocgp.numerics.jit import kernel, leaf
from cocgp.selection.chance import Chance
from cocgp.selection.inline import inlined
from cocgp.selection.pool import STAYS, Pool, Strategy

# Strategies reach the loop as function pointers, so that it compiles and caches once for them all.
warnings.filterwarnings("ignore", "First-class function type", NumbaExperimentalFeatureWarning)

COSTLY_STEPS = 5000  # all the examples' limits together
STEPS_PER_CALL = 10_000_000  # some tens of milliseconds, so that Ctrl-C is prompt


class Judge(NamedTuple):
    cases: Cases
    twins: NDArray[np.int64]
    machine: Machine
    strictness: float
    costly: bool  # whether runs are long enough to repay the subtler ways of avoiding them
    lazy: bool


@inlined
def _run(members: Members, pool: Pool, judge: Judge, member: int, bar: float) -> int:
    cases, graph = judge.cases, members.graphs[member]
    pool.errors[member], steps, members.trails[member] = score(
        graph, cases, judge.machine, judge.strictness, bar, np.int64(0), len(cases.limits)
    )
    return steps


@inlined
def _judge_children(members: Members, pool: Pool, judge: Judge) -> int:
    graphs, trails, errors = members.graphs, members.trails, pool.errors
    steps = 0
    for index in range(len(pool.parents)):
        child, parent = len(pool.heirs) + index, pool.parents[index]
        graph, trail = graphs[child], trails[parent]
        altered = altered_nodes(graph, graphs[parent], trail)
        if not altered or (
            judge.costly
            and altered != REWIRED
            and is_harmless(graph, graphs[parent], trail, altered, judge.twins)
        ):
            errors[child], trails[child] = errors[parent], trail
        else:
            steps += _run(members, pool, judge, child, max(errors[parent], 0) if judge.lazy else 1)
            if trails[child] == UNFINISHED:
                errors[child] *= 1 - index * 1e-12  # equal bounds would crowd each other out
    return steps


@inlined
def _finish_heirs(members: Members, pool: Pool, judge: Judge) -> int:
    """Runs to the end any heir that was picked on a lower bound, and gives the steps taken."""
    steps = 0
    for heir in pool.heirs:
        if heir != STAYS and members.trails[heir] == UNFINISHED:
            steps += _run(members, pool, judge, heir, 1.0)
    if steps:
        pool.heirs[:] = STAYS
    return steps


@inlined
def _inherit(members: Members, pool: Pool) -> None:
    for place in range(len(pool.heirs)):
        heir = pool.heirs[place]
        if heir != STAYS:
            for word in range(WORDS):
                members.genomes[place, word] = members.genomes[heir, word]
                members.graphs[place, word] = members.graphs[heir, word]
            members.trails[place], pool.notes[place] = members.trails[heir], pool.notes[heir]
            pool.sizes[place], pool.errors[place] = pool.sizes[heir], pool.errors[heir]
            pool.heirs[place] = STAYS


@kernel
def _evolve(
    breed: Any,
    mate: Any,
    survive: Any,
    recipe: Any,
    members: Members,
    pool: Pool,
    judge: Judge,
    generations: int,
    goal: float,
) -> tuple[int, int]:
    done = steps = 0
    reached = False
    while done < generations and steps < STEPS_PER_CALL and not reached:
        mate(pool)
        breed(members, pool, recipe)
        steps += _judge_children(members, pool, judge)
        for child in range(len(pool.heirs), len(pool.errors)):
            reached |= pool.errors[child] < goal
        survive(pool)
        while judge.lazy:
            more = _finish_heirs(members, pool, judge)
            if not more:
                break
            steps += more
            survive(pool)
        _inherit(members, pool)
        done += 1
    return done, steps


@leaf
def _judge_population(members: Members, pool: Pool, judge: Judge) -> None:
    for member in range(len(pool.heirs)):
        _run(members, pool, judge, member, 1.0)


@cache
def _compiled_loop(*state: Any) -> Callable[..., tuple[int, int]]:
    recipe, members, pool = state[:3]
    breed = numba.types.FunctionType(numba.void(members, pool, recipe))
    select = numba.types.FunctionType(numba.void(pool))
    return _evolve.compile((breed, select, select, *state, numba.int64, numba.float64))


@cache
def _with_entry_point(function: Any) -> Any:
    """The loop calls a strategy through its entry point for C, which a plain `kernel` lacks."""
    options = getattr(function, "targetoptions", {})
    if not options.get("no_cfunc_wrapper"):
        return function
    return numba.jit(function.py_func, **options | {"no_cfunc_wrapper": False})


class Evolution:
    """One population. `evaluations` counts every program bred, run or not, as the paper does."""

    def __init__(
        self,
        genotype: Genotype,
        strategy: Strategy,
        cases: Cases,
        chance: Chance,
        population: int,
        family: int,
        strictness: float = 0.0,
    ) -> None:
        children = population if strategy.generational else family
        genomes = np.zeros((population + children, WORDS), np.int64)
        self.members = Members(genomes, genomes.copy(), np.zeros(len(genomes), np.int64))
        self.pool = Pool.empty(population, children, chance)
        self.population, self.evaluations, self.steps = population, population, 0
        self._kernels = genotype.breed, *map(_with_entry_point, (strategy.mate, strategy.survive))
        self._recipe, self._machine = genotype.recipe, new_machine()
        self._strictness, self._lazy = strictness, strategy.lazy
        genotype.seed(self.members, self.pool, genotype.recipe)
        self.judge_on(cases)
        self._loop = _compiled_loop(*map(numba.typeof, (self._recipe, *self._state)))
        self.advance(0)  # compiles the three kernels

    def judge_on(self, cases: Cases) -> None:
        """Scores the population afresh, on the cases that later children will meet too."""
        costly, twins = bool(cases.limits.sum() > COSTLY_STEPS), find_twins(cases.registers)
        judge = Judge(cases, twins, self._machine, self._strictness, costly, costly and self._lazy)
        self._state = self.members, self.pool, judge
        _judge_population(*self._state)
        self.pool.errors[self.population :] = 1

    def advance(self, evaluations: int, goal: float = 0.0) -> None:
        """Runs whole generations towards that many more evaluations. It returns early with an
        error below `goal`, and at least every few tens of milliseconds."""
        children = len(self.pool.parents)
        generations = -(-evaluations // children)
        done, steps = self._loop(*self._kernels, self._recipe, *self._state, generations, goal)
        self.evaluations += done * children
        self.steps += steps

    @property
    def best(self) -> int:
        """The member of least error, the latest children included."""
        return int(np.where(self.members.trails == UNFINISHED, 2, self.pool.errors).argmin())
