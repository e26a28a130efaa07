#!/usr/bin/env bash
# From a thermistor's calibration table to C and Verilog, written to the current folder.
# Needs the fpga extra and a C compiler.
set -euo pipefail
here=$(dirname "$0")

# Every row must be within 0.25 °C. The model keeps that, and each export meets it or is refused.
# A budget in generations gives the same formula on every run.
cocgp fit "$here/thermistor.csv" --max-error 0.25 --generations 100000 --out sensor.json --force

# Integer C for a microcontroller, proved on every reading.
cocgp export sensor.json --to c --format auto --out formula.c
cc -std=c99 -O2 -o celsius "$here/main.c" formula.c -lm
./celsius 500 2048 3500

# The same bits from a pipeline, with a bench that prints PASS or FAIL.
cocgp export sensor.json --to verilog --out rtl
python -m cocgp_sim --binary -MAKEFLAGS "OPT_FAST=-O0 OPT_GLOBAL=-O0" -j 2 \
    --top formula_tb rtl/formula.v rtl/formula_tb.v > verilator.log
obj_dir/Vformula_tb
