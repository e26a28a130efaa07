"""The strategies by name. An entry added here reaches the command line and the studies."""

from cocgp.selection.eacp import EACP
from cocgp.selection.mgg import MGG
from cocgp.selection.sga import SGA
from cocgp.selection.spea2 import SPEA2

STRATEGIES = {"sga": SGA, "mgg": MGG, "spea2": SPEA2, "eacp": EACP}
