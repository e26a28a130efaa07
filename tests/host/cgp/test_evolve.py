"""The compiled loop against a plain Python reading of the rules, and against NumPy."""

import numpy as np
import pytest
import scipy.special

from cocgp.cgp.evolve import lane_seed
from cocgp.cgp.genome import Grid, Program
from cocgp.devices import Epoch, Loss, Rules, Target, open_device
from cocgp.errors import InputError
from cocgp.operators import OPERATORS

NUMPY = {
    "ramp": lambda x: np.maximum(x, 0),
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": lambda a, b: np.where(b == 0, 1, a / b),
    "log": lambda a: np.where(a == 0, 0, np.log(np.abs(a))),
    "pow": np.power,
    "erf": scipy.special.erf,
    "asin": np.arcsin,
    "sigmoid": scipy.special.expit,
    "step": lambda a: np.heaviside(a, 0),
    "min": np.minimum,
    "max": np.maximum,
}


def loaded(name, rules, columns, target, lanes=1, jobs=1):
    device = open_device(name, lanes, jobs=jobs)
    device.set_rules(rules)
    device.load_inputs(columns)
    device.load_target(target)
    device.push_subset(np.arange(columns.shape[1]))
    return device


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize("rows", [1, 17, 700])
def test_each_function_scores_as_in_numpy(name, rows):
    rng = np.random.default_rng(rows)
    columns, y = (
        rng.uniform(0 if name in ("sqrt", "pow") else -3, 3, (2, rows)),
        rng.normal(size=rows),
    )
    columns /= 3 if name == "asin" else 1
    columns[:, ::5] = 0 if name in ("div", "log") else 1
    device = loaded("cpu", Rules(Grid(2, columns=1, functions=(name,))), columns, Target(y))
    with np.errstate(all="ignore"):
        output = (NUMPY.get(name) or getattr(np, name))(*columns[: OPERATORS[name].arity])
    [score] = device.score([Program(np.array([0, 0, 1, 2], np.int16))])
    assert score == pytest.approx(np.abs(output - y).sum(), rel=1e-5)


def test_projected_loss_is_least_squares():
    rng = np.random.default_rng(1)
    x, weight, y, *basis = rng.normal(size=(6, 100))
    y += np.sin(x) * weight
    rules = Rules(Grid(1, columns=1, functions=("sin",)), loss=Loss.PROJECTED)
    device = loaded("cpu", rules, x[None], Target(y, weight, np.array(basis)))
    left = [np.linalg.lstsq(np.array(b).T, y)[1][0] for b in ([*basis, np.sin(x) * weight], basis)]
    [score] = device.score([Program(np.array([0, 0, 0, 1], np.int16))])
    assert score == pytest.approx(np.log(left[0] / left[1]), abs=1e-5)


def plain_epoch(device, rules, parent, generations, state):
    def draw():
        nonlocal state
        state ^= state << 13 & 0xFFFFFFFF
        state ^= state >> 17
        state ^= state << 5 & 0xFFFFFFFF
        return state >> 16, state & 0xFFFF

    grid, genes = rules.grid, parent.genes
    [score], nodes = device.score([parent]), len(grid.active(genes))
    for _ in range(generations):
        used = {3 * grid.nodes}
        for source, (_, sources) in grid.active(genes).items():
            used |= {
                source - grid.terminals + part * grid.nodes for part in range(len(sources) + 1)
            }
        best, best_score = genes, score
        for _ in range(rules.offspring):
            child, changed, child_score = genes.copy(), False, score
            for _ in range(1 + (draw()[0] * rules.mutations >> 16)):
                high, low = draw()
                gene = high * len(genes) >> 16
                value = low * int(grid.choices[gene]) >> 16
                child[gene] = value + (grid.skips[gene] if value >= grid.terminals else 0)
                changed |= gene in used and child[gene] != genes[gene]
            if changed:
                if len(grid.active(child)) > rules.max_active:
                    continue
                [child_score] = device.score([parent._replace(genes=child)])
                nodes += len(grid.active(child))
            if child_score <= best_score:
                best, best_score = child, child_score
        genes, score = best, best_score
    return genes.tolist(), score, nodes


@pytest.mark.parametrize("name", ["cpu", "model"])
@pytest.mark.parametrize("loss", [Loss.HITS, Loss.ABSOLUTE])
def test_an_epoch_follows_the_rules(name, loss):
    rng = np.random.default_rng(2)
    grid = Grid(2, 1, 40, 2, 9) if name == "cpu" else Grid(2, 1, 10, 3, 4)
    rules = Rules(grid, 5, 9, loss, tolerance=0.5, node_cost=1 / 64, max_active=9)
    columns = rng.uniform(-2, 2, (2, 40))
    device = loaded(name, rules, columns, Target(columns[0] ** 2 - columns[1]))
    parent = Program(grid.random_genes(rng), (0.75,))
    device.set_parent(parent)
    [report] = device.run_epoch(Epoch(7, 40))
    genes, score, nodes = plain_epoch(device, rules, parent, 40, lane_seed(7, 0))
    assert (report.program.genes.tolist(), report.score) == (genes, score)
    assert (report.generations, report.node_evaluations) == (40, nodes * 40)


def test_epochs_in_flight_see_only_what_came_before_them():
    def reports(jobs, lag):
        rng, grid = np.random.default_rng(3), Grid(1)
        x, subset = np.linspace(-2, 2, 200), np.zeros(100, np.int64)
        with loaded("cpu", Rules(grid), x[None], Target(x**3), 3, jobs) as device:
            device.set_parent(Program(grid.random_genes(rng)))
            found = []
            for epoch in range(6 + lag):
                subset[:] = rng.integers(200, size=100)
                device.push_subset(subset)
                device.start_epoch(Epoch(epoch, 60))
                found += device.finish_epoch() if epoch >= lag else []
        return [(report.program.genes.tolist(), *report[1:]) for report in found]

    assert reports(1, 0) == reports(1, 2) == reports(4, 2)


def test_calls_out_of_order_are_named():
    device = open_device("cpu")
    with pytest.raises(InputError, match="no rules"):
        device.start_epoch(Epoch(0, 1))
    with pytest.raises(InputError, match="in flight"):
        device.finish_epoch()
    with pytest.raises(InputError, match="lacks the function tanh"):
        open_device("model").set_rules(Rules(Grid(1, functions=("add", "tanh"))))
