import pytest
from configs import LARGE, SMALL

from cocgp_hdl.commands import pack_identity, unpack_identity
from cocgp_hdl.config import CoreConfig
from cocgp_hdl.core import Core
from cocgp_hdl.errors import ConfigError
from cocgp_hdl.lane import Lane
from cocgp_sim.bench import run_bench


def test_a_lane_equals_the_golden_model():
    run_bench(Lane(LARGE), "lane.py")


def test_the_core_equals_the_golden_model_under_stalls():
    run_bench(Core(SMALL), "core.py")


@pytest.mark.parametrize("config", [CoreConfig(lanes=64), LARGE, SMALL])
def test_an_identity_gives_the_configuration_back(config):
    assert unpack_identity(pack_identity(config)) == config


@pytest.mark.parametrize("sizes", [{"lanes": 0}, {"lanes": 65}, {"nodes": 24}, {"pool_rows": 2048}])
def test_an_impossible_core_is_refused_by_name(sizes):
    with pytest.raises(ConfigError, match=next(iter(sizes))):
        CoreConfig(**sizes).check()
