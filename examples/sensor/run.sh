#!/usr/bin/env bash
# From a thermistor's calibration table to C and Verilog, written to the current folder.
# Needs the fpga extra and a C compiler.
set -euo pipefail
here=$(dirname "$0")

# A budget in generations gives the same formula on every run. The size limit keeps it cheap.
cocgp fit "$here/thermistor.csv" --max-size 20 --generations 100000 --out sensor.json --force

# Fixed-point C for a microcontroller, refused if it strays from the formula by 0.01 °C.
cocgp export sensor.json --to c --format Q16.16 --max-error 0.01 --out formula.c
cc -std=c99 -O2 -o celsius "$here/main.c" formula.c -lm
./celsius 500 2048 3500

# The same arithmetic as a pipeline, with a bench that prints PASS or FAIL.
cocgp export sensor.json --to verilog --max-error 0.01 --out rtl
python -m cocgp_sim --binary -MAKEFLAGS "OPT_FAST=-O0 OPT_GLOBAL=-O0" -j 2 \
    --top formula_tb rtl/formula.v rtl/formula_tb.v > verilator.log
obj_dir/Vformula_tb
