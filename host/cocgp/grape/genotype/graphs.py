"""The paper's genotype: any graph, as a string of integers under uniform crossover and mutation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cocgp.grape.genotype.members import Genotype, Members
from cocgp.grape.interpreter.nodes import NODES, OP, WORDS, Op, active_size, with_gene
from cocgp.numerics.jit import leaf, pointed_to
from cocgp.selection.chance import Chance, below, bits, uniform
from cocgp.selection.inline import inlined
from cocgp.selection.pool import Pool

GENES_PER_NODE = 6
GENES = NODES * GENES_PER_NODE + 1
QUANTILES = 4096


class Recipe(NamedTuple):
    functions: NDArray[np.int64]
    choices: NDArray[np.int64]  # for each of a node's genes
    crossover: float
    swap_gaps: NDArray[np.uint8]
    mutation_gaps: NDArray[np.uint8]


def graph_genotype(
    functions: Sequence[Op], registers: int, crossover: float, swap: float, mutation: float
) -> Genotype:
    choices = np.array([NODES, NODES, len(functions), registers, registers, registers])
    recipe = Recipe(np.array(functions, np.int64), choices, crossover, _gaps(swap), _gaps(mutation))
    return Genotype(_seed, _breed, recipe)


def _gaps(rate: float) -> NDArray[np.uint8]:
    """Quantiles of the gap between genes picked at this rate: one draw a pick, not one a gene."""
    still_unpicked = (1 - rate) ** np.arange(1, GENES + 1)
    quantiles = (np.arange(QUANTILES) + 0.5) / QUANTILES
    return (quantiles[:, None] < still_unpicked).sum(axis=1).astype(np.uint8)


@inlined
def _locate(index: int) -> tuple[int, int]:
    """A gene's node and its place in the node."""
    node = (index & 255) // GENES_PER_NODE
    return node & 31, (index - node * GENES_PER_NODE) & 7


@inlined
def _redraw(genome: NDArray[np.int64], index: int, recipe: Recipe, chance: Chance) -> None:
    node, place = _locate(index)
    value = below(chance, recipe.choices[place])
    if 8 * place == OP:
        value = recipe.functions[value]
    genome[node] = with_gene(genome[node], 8 * place, value)


@leaf
def _seed(members: Members, pool: Pool, recipe: Recipe) -> None:
    for member in range(len(pool.heirs)):
        for index in range(GENES):
            _redraw(members.graphs[member], index, recipe, pool.chance)
        pool.sizes[member] = active_size(members.graphs[member])


@pointed_to
def _breed(members: Members, pool: Pool, recipe: Recipe) -> None:
    graphs, chance, population = members.graphs, pool.chance, len(pool.heirs)
    for pair in range(0, len(pool.parents), 2):
        one, other = graphs[population + pair], graphs[population + pair + 1]
        mother, father = graphs[pool.parents[pair]], graphs[pool.parents[pair + 1]]
        for word in range(WORDS):
            one[word] = mother[word]
        for word in range(WORDS):
            other[word] = father[word]

        if uniform(chance) < recipe.crossover:
            index = np.int64(recipe.swap_gaps[bits(chance) & QUANTILES - 1])
            while index < GENES:
                node, place = _locate(index)
                difference = (mother[node] ^ father[node]) & 255 << 8 * place
                one[node] ^= difference
                other[node] ^= difference
                index += 1 + recipe.swap_gaps[bits(chance) & QUANTILES - 1]

        for child in range(population + pair, population + pair + 2):
            index = np.int64(recipe.mutation_gaps[bits(chance) & QUANTILES - 1])
            while index < GENES:
                _redraw(graphs[child], index, recipe, chance)
                index += 1 + recipe.mutation_gaps[bits(chance) & QUANTILES - 1]
            pool.sizes[child] = active_size(graphs[child])
