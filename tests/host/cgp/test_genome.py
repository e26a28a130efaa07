import numpy as np
import pytest

from cocgp.cgp.genome import Grid, Program
from cocgp.errors import InputError


def test_sources_obey_columns_and_levels_back():
    grid, rng = Grid(2, 1, columns=5, rows=3, levels_back=2), np.random.default_rng(0)
    genomes = np.array([grid.random_genes(rng) for _ in range(600)])
    for node in range(15):
        column = node // 3
        allowed = {0, 1, 2} | {3 + n for n in range(15) if column - 2 <= n // 3 < column}
        assert set(genomes[:, node]) == set(range(8))
        assert set(genomes[:, 15 + node]) == set(genomes[:, 30 + node]) == allowed
    assert set(genomes[:, -1]) == set(range(18))


def test_active_nodes_of_the_papers_figure_1():
    triples = [
        (0, 0, 0),
        (0, 0, 0),
        (0, 0, 2),
        (2, 2, 1),
        (3, 1, 3),
        (3, 0, 2),
        (3, 6, 1),
        (3, 6, 0),
    ]
    first, second, function = zip(*triples, strict=True)
    genes = np.array([*function, *first, *second, 8], np.int16)
    active = Grid(1, columns=4, rows=2).active(genes)
    assert active == {3: ("mul", [0, 0]), 6: ("mul", [3, 0]), 8: ("add", [3, 6])}


@pytest.mark.parametrize("genes", [[0, 0, 0], [8, 0, 0, 1], [0, 1, 0, 1], [0, 0, -1, 1]])
def test_a_program_off_the_grid_is_refused(genes):
    with pytest.raises(InputError):
        Grid(1, columns=1).check(Program(np.array(genes, np.int16)))
