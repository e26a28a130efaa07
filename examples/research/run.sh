#!/usr/bin/env bash
# Adds a function and a selection strategy to a copy of cocgp, and compares each with what was there.
# The copy and both studies go to the current folder. In your own clone, just make the same edits.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

mkdir -p copy
cp -R "$here/../../host" copy
(cd copy && GIT_CEILING_DIRECTORIES=$(dirname "$PWD") git apply "$here/additions.patch")
export PYTHONPATH=$PWD/copy/host

cocgp fit "$here/phase.csv" --functions add,mul,div,exp,atan --generations 50000 --out phase.json --force --quiet
cocgp export phase.json --to c

cocgp reproduce "$here/functions.toml" --out functions --jobs 1
cocgp reproduce "$here/strategies.toml" --out strategies --jobs 1
