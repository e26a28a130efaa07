"""`python -m cocgp_sim ARGUMENTS` runs the Verilator that cocgp uses, fetching one if need be."""

import logging
import subprocess
import sys

from cocgp_hdl.errors import ToolError
from cocgp_sim import verilator

logging.basicConfig(level=logging.INFO, format="%(message)s")
try:
    tool = verilator.find()
except ToolError as error:
    sys.exit(f"cocgp: {error}")
sys.exit(subprocess.call([tool.program, *sys.argv[1:]], env=tool.environment()))
