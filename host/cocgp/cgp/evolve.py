"""The (1+λ) loop. In fixed point it is the golden model: a lane of the core matches it exactly."""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numpy.typing import NDArray

from cocgp.cgp.rows import TILE, Rows, apply, loss
from cocgp.numerics.jit import leaf
from cocgp.numerics.simd import inlined

Genes = NDArray[np.uint16]

# Rows of the scratch array, each as long as a genome
CHILD, BEST, USED, ACTIVE = range(4)


class Plan(NamedTuple):
    """A lane's rules as the loop reads them, with scores in the arithmetic's own units."""

    choices: Genes
    skips: Genes
    opcodes: Genes
    arities: Genes
    terminals: int
    nodes: int
    offspring: int
    mutations: int
    max_active: int
    node_cost: float
    goal: float


class Scratch(NamedTuple):
    genomes: Genes
    pending: NDArray[np.uint64]  # a bit for each node that is needed but not yet visited

    @classmethod
    def of(cls, nodes: int) -> "Scratch":
        return cls(np.zeros((4, 3 * nodes + 1), np.uint16), np.zeros(nodes // 64 + 1, np.uint64))


def lane_seed(seed: int, lane: int) -> int:
    """A well-mixed generator state, never zero, for one lane in one epoch."""
    x = (seed + (lane + 1) * 0x9E3779B9) & 0xFFFFFFFF
    for multiplier in (0x85EBCA6B, 0xC2B2AE35):
        x = (x ^ x >> 15) * multiplier & 0xFFFFFFFF
    return x ^ x >> 16 or 1


@inlined
def xorshift(x: int) -> int:
    x ^= x << 13 & 0xFFFFFFFF
    x ^= x >> 17
    return x ^ x << 5 & 0xFFFFFFFF


@inlined
def _require(pending: NDArray[np.uint64], node: int) -> None:
    """Marks a node as needed. A negative one is a terminal, and marks nothing."""
    pending[max(node, 0) >> 6] |= np.uint64(node >= 0) << np.uint64(node & 63)


@inlined
def _decode(plan: Plan, genes: Genes, scratch: Scratch) -> int:
    """Lists the active nodes, last first, and counts them."""
    pending, count = scratch.pending, 0
    _require(pending, genes[3 * plan.nodes] - plan.terminals)
    for word in range(len(pending) - 1, -1, -1):
        while pending[word]:
            bit = 63 - np.int64(leading_zeros(pending[word]))
            pending[word] ^= np.uint64(1) << np.uint64(bit)
            node = word * 64 + bit
            scratch.genomes[ACTIVE, count] = node
            count += 1
            _require(pending, genes[plan.nodes + node] - plan.terminals)
            last = plan.arities[genes[node]] * plan.nodes + node
            _require(pending, genes[last] - plan.terminals)
    return count


@inlined
def _offset(rows: Rows, source: int, start: int) -> int:
    tile = (rows.inputs + 1) * rows.stride + (source - rows.inputs) * TILE
    return source * rows.stride + start if source < rows.inputs else tile


@leaf
def run(rows: Rows, plan: Plan, genes: Genes, scratch: Scratch) -> tuple[float, int]:
    """Gives a program's score and its active nodes, or -1 for those if it has too many to run."""
    count = _decode(plan, genes, scratch)
    if count > plan.max_active:
        return math.inf, -1
    memory, output = rows.memory, rows.inputs * rows.stride
    for start in range(0, rows.size, TILE):
        size = min(TILE, rows.size - start)
        for step in range(count - 1, -1, -1):
            node = scratch.genomes[ACTIVE, step]
            a = _offset(rows, genes[plan.nodes + node], start)
            b = _offset(rows, genes[2 * plan.nodes + node], start)
            out = _offset(rows, plan.terminals + node, start) if step else output + start
            apply(rows.arithmetic, memory, plan.opcodes[genes[node]], a, b, out, size)
        if count == 0:
            source = _offset(rows, genes[3 * plan.nodes], start)
            _copy(memory[source : source + size], memory[output + start :])
    for i in range(rows.size, rows.stride):  # padding must not bring in a NaN
        memory[output + i] = 0
    score = loss(rows, memory[output : output + rows.stride]) + plan.node_cost * count
    return (score if score < math.inf else math.inf), count


@inlined
def _copy(source: NDArray[np.generic], destination: NDArray[np.generic]) -> None:
    for i in range(len(source)):
        destination[i] = source[i]


@inlined
def _mark_used(plan: Plan, genes: Genes, scratch: Scratch) -> None:
    used = scratch.genomes[USED]
    for gene in range(len(used)):
        used[gene] = gene == len(used) - 1
    for step in range(_decode(plan, genes, scratch)):
        node = scratch.genomes[ACTIVE, step]
        used[node] = used[plan.nodes + node] = 1
        used[plan.arities[genes[node]] * plan.nodes + node] = 1


@inlined
def _mutate(plan: Plan, parent: Genes, scratch: Scratch, state: int) -> tuple[int, int]:
    """Makes the child. Gives the generator's state, and how many active genes changed."""
    child, changed = scratch.genomes[CHILD], 0
    _copy(parent, child)
    state = xorshift(state)
    for _ in range(1 + ((state >> 16) * plan.mutations >> 16)):
        state = xorshift(state)
        gene = np.uint32((state >> 16) * len(parent) >> 16)
        value = (state & 0xFFFF) * plan.choices[gene] >> 16
        value += plan.skips[gene] * (value >= plan.terminals)
        # A gene's second mutation may undo its first.
        differs = np.int64(value != parent[gene]) - np.int64(child[gene] != parent[gene])
        changed += scratch.genomes[USED, gene] * differs
        child[gene] = value
    return state, changed


@leaf
def evolve(
    rows: Rows, plan: Plan, parent: Genes, scratch: Scratch, state: int, limit: int, work: int
) -> tuple[float, int, int, int]:
    """Runs one epoch, updating `parent`. Gives its score, and the generations, evaluations and
    node evaluations spent."""
    score, count = run(rows, unbounded(plan), parent, scratch)
    generations, evaluations, nodes = 0, 1, count
    child, best = scratch.genomes[CHILD], scratch.genomes[BEST]
    _mark_used(plan, parent, scratch)
    while True:
        best_score, rewired = score, False
        _copy(parent, best)
        for _ in range(plan.offspring):
            state, changed = _mutate(plan, parent, scratch, state)
            child_score = score
            if changed:
                child_score, count = run(rows, plan, child, scratch)
                if count < 0:
                    continue
                evaluations += 1
                nodes += count
            if child_score <= best_score:
                best_score, rewired = child_score, changed != 0
                _copy(child, best)
        score = best_score
        _copy(best, parent)
        if rewired:
            _mark_used(plan, parent, scratch)
        generations += 1
        if generations >= limit or nodes * rows.size >= work or score <= plan.goal:
            return score, generations, evaluations, nodes * rows.size


@leaf
def unbounded(plan: Plan) -> Plan:
    """The same plan with no limit on active nodes, for programs that the host sent."""
    return Plan(*plan[:8], plan.nodes, plan.node_cost, plan.goal)
