#!/usr/bin/env bash
# Adds a function and a selection strategy, with no change to cocgp, and compares each with what was
# there. The model and both studies go to the current folder.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

cocgp fit "$here/phase.csv" --functions add,mul,div,exp --define "phase(a, b) = atan(a*b)" \
    --generations 50000 --out phase.json --force --quiet
cocgp export phase.json --to c

cocgp reproduce "$here/functions.toml" --out functions --jobs 1
python "$here/greedy.py" reproduce "$here/strategies.toml" --out strategies --jobs 1
