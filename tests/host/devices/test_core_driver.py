"""The simulated core, through the driver that a board uses, equals the golden model."""

from dataclasses import replace

import numpy as np
import pytest
from configs import SMALL
from scenarios import plain, random_program, transcript

from cocgp import Settings, fit
from cocgp.cgp.genome import Grid, Program
from cocgp.devices import Epoch, Loss, Rules, Target
from cocgp.devices.core import Core
from cocgp.devices.software import Model
from cocgp.errors import DeviceError, InputError
from cocgp.numerics.clock import Clock
from cocgp.problems import PROBLEMS
from cocgp_hdl.config import CoreConfig
from cocgp_hdl.number import Format
from cocgp_sim import SimulatedCore

GRID = Grid(inputs=2, constants=1)
COLUMNS = np.random.default_rng(0).uniform(-2, 2, (2, 256))
VALUES = COLUMNS[0] * COLUMNS[1] + np.cos(COLUMNS[0])
PARENT = Program(GRID.random_genes(np.random.default_rng(0)), (0.5,))


def simulated(lanes=1, **wanted):
    return Core(SimulatedCore(CoreConfig(lanes), clocks_per_byte=4), **wanted)


def loaded(device, rules=None, rows=64):
    device.set_rules(rules or Rules(GRID))
    device.load_inputs(COLUMNS)
    device.load_target(Target(VALUES))
    device.push_subset(np.arange(rows))
    device.set_parent(PARENT)
    return device


def agreed_report(rules, epoch, rows=64):
    (core,), (model,) = (
        loaded(device, rules, rows).run_epoch(epoch)
        for device in (simulated(), Model(CoreConfig()))
    )
    assert plain(core) == plain(model)
    return core


@pytest.mark.parametrize(("lanes", "seeds"), [(1, range(30)), (2, range(30, 42))])
def test_random_work_equals_the_model(lanes, seeds):
    with simulated(lanes) as core:
        for seed in seeds:
            same = transcript(core, seed) == transcript(Model(core.config), seed)
            assert same, f"seed {seed} differs from the model"


def test_a_small_core_equals_the_model_when_crowded():
    """Its few nodes fill the ring and recycle every slot, and its coarse numbers often tie."""
    config = replace(SMALL, lanes=1)
    core = Core(SimulatedCore(config, clocks_per_byte=4))
    for seed in range(100):
        same = transcript(core, seed, work=30_000) == transcript(Model(config), seed, work=30_000)
        assert same, f"seed {seed} differs from the model"


@pytest.mark.parametrize("loss", [Loss.ABSOLUTE, Loss.HITS])
def test_grown_programs_on_short_predictors_equal_the_model(loss):
    """Random programs are too small to share much with their offspring."""
    X, y, tolerance = PROBLEMS["F4"]
    rng, grid, devices = np.random.default_rng(0), Grid(1), (simulated(), Model(CoreConfig()))
    parent = Program(grid.random_genes(rng))
    for device in devices:
        device.set_rules(Rules(grid, loss=loss, tolerance=tolerance))
        device.load_inputs(X.T)
        device.load_target(Target(y))
        device.set_parent(parent)
    for seed, subset in enumerate(rng.integers(len(y), size=(12, 12))):
        for device in devices:
            device.push_subset(subset)
        core, model = (plain(*device.run_epoch(Epoch(seed, 200))) for device in devices)
        assert core == model, f"epoch {seed} differs from the model"


def test_some_of_the_lanes_equal_a_smaller_core():
    core = Core(SimulatedCore(CoreConfig(2), clocks_per_byte=4), lanes=1)
    assert transcript(core, 0) == transcript(Model(CoreConfig(1)), 0)


@pytest.mark.parametrize("loss", Loss)
@pytest.mark.parametrize("levels_back", [None, 2])
def test_a_long_epoch_over_many_tiles_improves_as_in_the_model(loss, levels_back):
    grid = replace(GRID, levels_back=levels_back)
    rules = Rules(grid, loss=loss, tolerance=0.5, max_active=10)
    parent = Program(np.zeros_like(PARENT.genes), (0.5,))
    reports = []
    for device in simulated(), Model(CoreConfig()):
        loaded(device, rows=200).set_rules(rules)
        device.set_parent(parent)
        reports += device.run_epoch(Epoch(1, 40))
    assert plain(reports[0]) == plain(reports[1])
    assert reports[0].generations == 40 and reports[0].score < device.score([parent])[0]


def test_work_ends_an_epoch_at_the_first_generation_that_reaches_it():
    ten = agreed_report(Rules(GRID), Epoch(1, 10))
    assert agreed_report(Rules(GRID), Epoch(1, 100, ten.node_evaluations)).generations == 10
    assert agreed_report(Rules(GRID), Epoch(1, 100, ten.node_evaluations + 1)).generations > 10


def test_a_goal_ends_an_epoch_when_it_is_met_exactly():
    score = agreed_report(Rules(GRID), Epoch(1, 20)).score
    assert agreed_report(Rules(GRID, goal=score), Epoch(1, 40)).generations <= 20
    assert agreed_report(Rules(GRID, goal=score - 1e-6), Epoch(1, 21)).generations == 21
    assert agreed_report(Rules(GRID, goal=1e30), Epoch(1, 40)).generations == 1
    assert agreed_report(Rules(GRID, goal=-1.0), Epoch(1, 3)).generations == 3


@pytest.mark.parametrize(("offspring", "mutations"), [(1023, 1), (40, 127)])
def test_the_largest_generations_fit(offspring, mutations):
    rules = Rules(GRID, offspring, mutations)
    assert agreed_report(rules, Epoch(1, 4), rows=1).generations == 4


def test_the_largest_score_is_exact():
    grid, format = Grid(inputs=1, functions=("add",)), Format()
    chain = Program((grid.choices - 1).astype(np.int16))
    core = simulated()
    core.set_rules(Rules(grid, node_cost=1e9))
    core.load_inputs(np.full((1, 256), 1e9))
    core.load_target(Target(np.full(256, -1e9)))
    core.push_subset(np.arange(256))
    raw = 256 * (format.highest - format.lowest) + 32 * format.highest
    assert core.score([chain]) == [raw / format.one]


def test_programs_are_scored_on_more_rows_than_the_pool_holds():
    rng = np.random.default_rng(1)
    columns, values = rng.uniform(-2, 2, (2, 600)), rng.normal(size=600)
    programs = [random_program(rng, GRID, Format()) for _ in range(4)]
    core, model = (
        loaded(device).score_rows(programs, columns, values).tolist()
        for device in (simulated(), Model(CoreConfig()))
    )
    assert core == model


def test_what_a_lane_holds_is_not_sent_again():
    core, written = loaded(simulated()), []
    core.run_epoch(Epoch(1, 1))
    write = core.pipe.write
    core.pipe.write = lambda data: (written.append(data), write(data))
    loaded(core).run_epoch(Epoch(1, 1))
    assert len(b"".join(written)) < 2 * len(PARENT.genes)


def test_a_lane_breeds_without_pause_through_epochs_in_flight_on_a_slow_link():
    core = loaded(
        Core(SimulatedCore(CoreConfig(), latency=0.002)), Rules(GRID, max_active=12), rows=12
    )
    core.load_target(Target(np.random.default_rng(0).normal(size=12)))
    core.run_epoch(Epoch(0, 500))
    start = core.cycles
    for seed in range(8):
        core.start_epoch(Epoch(seed, 500))
    reports = [core.finish_epoch()[0] for _ in range(8)]
    clocks = core.cycles - start
    # An offspring takes a clock for each node of the grid, and one for its output.
    assert clocks / sum(report.generations for report in reports) < 1.5 * 12 * 33


def test_the_order_of_a_subset_saves_clocks_and_changes_no_result():
    def run(reverse):
        core = simulated()
        push = core.push_subset
        core.push_subset = lambda rows: push(rows[::-1] if reverse else rows)
        settings = Settings("paper", loss="absolute", generations=1000, seed=0)
        return fit(*PROBLEMS["F4"][:2], settings, device=core)

    ordered, backwards = run(False), run(True)
    assert ordered.warm_state == backwards.warm_state and ordered.cycles < backwards.cycles


def test_skipping_idle_clocks_changes_neither_bytes_nor_their_times(monkeypatch):
    def run():
        core = Core(SimulatedCore(CoreConfig(), latency=0.001))
        return transcript(core, seed=1, epochs=3, rows=20), core.cycles

    skipping = run()
    monkeypatch.setattr("cocgp_sim.pipe.QUIET_CLOCKS", 2**62)
    assert run() == skipping


@pytest.mark.parametrize("scores", [False, True])
def test_an_epoch_that_is_given_up_on_still_runs_and_the_next_is_reported(scores):
    core, model = loaded(simulated()), loaded(Model(CoreConfig()))
    for device in core, model:
        device.start_epoch(Epoch(1, 50))
    start = core.cycles
    assert core.finish_in_time(lambda: core.cycles > start) == []
    assert core.cycles - start < 20_000
    model.finish_epoch()
    assert not scores or core.score([PARENT]) == model.score([PARENT])
    assert plain(*core.run_epoch(Epoch(2, 5))) == plain(*model.run_epoch(Epoch(2, 5)))


@pytest.mark.parametrize("preset", ["auto", "paper", "standard"])
def test_a_time_limit_holds_in_the_middle_of_a_simulated_epoch(preset, monkeypatch):
    """Time is counted in simulated clocks here, and every preset's epoch takes over 200,000."""
    core = simulated()
    monkeypatch.setattr(Clock, "now", staticmethod(lambda: core.cycles / 50_000))
    result = fit(*PROBLEMS["F4"][:2], Settings(preset, time=1), device=core)
    assert result.search_seconds < 1.3 and not result.stopped
    assert result.generations == 0 and np.isfinite(result.model.formula.error)


def test_an_old_core_is_told_apart(monkeypatch):
    pipe = SimulatedCore(CoreConfig(2))
    monkeypatch.setattr("cocgp_hdl.commands.VERSION", 1)
    with pytest.raises(
        DeviceError, match=r"another version.*cocgp build --board ulx3s-12f --program"
    ):
        Core(pipe)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda core: core.set_rules(Rules(GRID, offspring=1024)), "1 to 1023 offspring"),
        (lambda core: core.set_rules(Rules(GRID, 1, mutations=128)), "1 to 127 mutations"),
        (lambda core: core.set_rules(Rules(GRID, node_cost=-1)), "negative"),
        (lambda core: core.set_rules(Rules(Grid(1, functions=("add", "add")))), "only once"),
        (lambda core: core.set_rules(Rules(Grid(1, functions=("tanh",)))), "lacks the function"),
        (lambda core: core.set_rules(Rules(Grid(1, columns=33))), "at most 32 nodes"),
        (lambda core: core.load_inputs(np.zeros((2, 257))), "at most 256 rows"),
        (lambda core: core.push_subset(np.arange(0)), "at least one row"),
        (lambda core: core.set_parent(Program(PARENT.genes + 40, (0.5,))), "don't fit"),
        (lambda core: core.start_epoch(Epoch(1, 2**16)), "generations"),
        (lambda core: core.finish_epoch(), "no epoch"),
    ],
)
def test_a_refused_call_leaves_the_core_usable(misuse, message):
    core = loaded(simulated())
    with pytest.raises(InputError, match=message):
        misuse(core)
    (report,) = core.run_epoch(Epoch(1, 2))
    assert plain(report) == plain(loaded(Model(CoreConfig())).run_epoch(Epoch(1, 2))[0])


def test_an_epoch_on_rows_that_were_never_loaded_is_refused():
    core = loaded(simulated())
    core.load_target(Target(VALUES[:10]))
    with pytest.raises(InputError, match="at each row"):
        core.start_epoch(Epoch(1, 1))


def test_asking_for_another_core_is_refused():
    with pytest.raises(InputError, match=r"computes in Q16\.16, not Q8\.8"):
        simulated(format=Format(8, 8))
    with pytest.raises(InputError, match="at most 1 lanes, not 2"):
        Core(SimulatedCore(CoreConfig(1)), lanes=2)
