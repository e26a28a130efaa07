#!/usr/bin/env bash
# From a ULX3S in its box to a bitstream, in build/ under the current folder. Needs the fpga extra.
# Options go to `cocgp build`: a full 85F takes about 30 minutes, and `--lanes 1` about two.
set -euo pipefail

# The core that will go on the chip, under Verilator, against the golden model.
cocgp selftest --device sim

# A fit on it. A board with as many lanes gives exactly this result, only sooner.
cocgp fit F2 --preset paper --device sim --generations 2000

cocgp build --board ulx3s-85f "$@"

echo "With the board on US1, add --program; then run 'cocgp selftest --device board'."
