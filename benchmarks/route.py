"""Area and clock on a grade-6 ECP5 of a saved model's Verilog export, or of the lane's ALU."""

import argparse
import json
import tempfile
from pathlib import Path

from amaranth.back import verilog

from cocgp.export import render
from cocgp.storage import load_model
from cocgp_boards import toolchain
from cocgp_hdl.number import Format
from cocgp_hdl.units.alu import Alu

CELLS = {"LUT4": "TRELLIS_COMB", "FF": "TRELLIS_FF", "MULT18": "MULT18X18D", "DP16KD": "DP16KD"}


def registered(inputs, width):
    """A top level that feeds `formula` from registers, so that its first stage is timed too."""
    ports = "".join(f"input [{bits - 1}:0] {name}, " for name, bits in inputs.items())
    lines = [f"module top(input clk, {ports}output [{width - 1}:0] result);"]
    for name, bits in inputs.items():
        lines += [f"reg [{bits - 1}:0] {name}_q; always @(posedge clk) {name}_q <= {name};"]
    wires = "".join(f".{name}({name}_q), " for name in inputs)
    return "\n".join([*lines, f"formula f(.clk(clk), {wires}.result(result));", "endmodule"])


def route(source, inputs, width, seed):
    synthesise = ["yosys", "-p", "synth_ecp5 -top top -json top.json", "top.v"]
    chip = "--25k --package CABGA381 --speed 6 --freq 200 --timing-allow-fail"
    place = f"nextpnr-ecp5 {chip} --json top.json --report report.json --seed {seed}".split()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "top.v").write_text(source + registered(inputs, width))
        for command in synthesise, place:
            toolchain.run(command, folder, lambda line: None)
        report = json.loads((folder / "report.json").read_text())
    used = ", ".join(f"{report['utilization'][c]['used']} {name}" for name, c in CELLS.items())
    return f"{used}, {min(clock['achieved'] for clock in report['fmax'].values()):.0f} MHz"


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("model", nargs="?", help="without one, the ALU is routed")
    options.add_argument("--format", type=Format.parse, default=Format())
    options.add_argument("--seed", type=int, default=1)
    args = options.parse_args()
    width = args.format.width
    if args.model:
        source, facts, _ = render(load_model(args.model), "verilog", format=args.format)
        inputs, latency = {entry["port"]: width for entry in facts["inputs"]}, facts["latency"]
        print(f"worst error {facts['worst_error']:.3g}")
    else:
        alu = Alu(args.format)
        source = verilog.convert(alu, name="formula")
        inputs, latency = {"op": len(alu.op), "a": width, "b": width}, alu.latency
    print(f"{args.format}: {route(source, inputs, width, args.seed)}, latency {latency}")
