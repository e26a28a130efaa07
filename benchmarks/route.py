"""Area and clock on a grade-6 ECP5 of a saved model's Verilog export, or of the lane's ALU."""

import argparse
import json
import tempfile
from pathlib import Path

from cocgp.export import render
from cocgp.storage import load_model
from cocgp_boards import toolchain
from cocgp_hdl.number import Format

CELLS = {"LUT4": "TRELLIS_COMB", "FF": "TRELLIS_FF", "MULT18": "MULT18X18D", "DP16KD": "DP16KD"}
LUTS_IN = {"LUT4": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6}
LUTS_PER_BLOCK = {"MULT18X18D": 500, "DP16KD": 400}  # each one's share of an LFE5U-85F


def report_of(source, *commands):
    """Runs tools on `top.v`, the last of which writes `report.json`."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "top.v").write_text(source)
        for command in commands:
            toolchain.run(command, folder, lambda line: None)
        return json.loads((folder / "report.json").read_text())


def area(source, options=""):
    """Of the module `formula`, in LUT4s: its logic or its flip-flops, plus its hard blocks."""
    script = f"synth_ecp5 {options} -top formula; tee -o report.json stat -json"
    cells = report_of(source, ["yosys", "-p", script, "top.v"])["design"]["num_cells_by_type"]
    logic, blocks = (
        sum(worth * cells.get(cell, 0) for cell, worth in kinds.items())
        for kinds in (LUTS_IN, LUTS_PER_BLOCK)
    )
    return max(logic, cells.get("TRELLIS_FF", 0)) + blocks


def registered(inputs, width):
    """A top level that feeds `formula` from registers, so that its first stage is timed too."""
    ports = "".join(f"input [{bits - 1}:0] {name}, " for name, bits in inputs.items())
    lines = [f"module top(input clk, {ports}output [{width - 1}:0] result);"]
    for name, bits in inputs.items():
        lines += [f"reg [{bits - 1}:0] {name}_q; always @(posedge clk) {name}_q <= {name};"]
    wires = "".join(f".{name}({name}_q), " for name in inputs)
    return "\n".join([*lines, f"formula f(.clk(clk), {wires}.result(result));", "endmodule"])


def route(source, inputs, width, seed=1):
    """The cells used, and the clock in MHz."""
    chip = "--25k --package CABGA381 --speed 6 --freq 200 --timing-allow-fail"
    report = report_of(
        source + registered(inputs, width),
        ["yosys", "-p", "synth_ecp5 -top top -json top.json", "top.v"],
        f"nextpnr-ecp5 {chip} --json top.json --report report.json --seed {seed}".split(),
    )
    used = {name: report["utilization"][cell]["used"] for name, cell in CELLS.items()}
    return used, min(clock["achieved"] for clock in report["fmax"].values())


def route_export(export, seed=1):
    inputs = {entry["port"]: entry["bits"] for entry in export.facts["inputs"]}
    return route(export.text, inputs, export.facts["output"]["bits"], seed)


def route_alu(format, seed):
    from amaranth.back import verilog

    from cocgp_hdl.units.alu import Alu

    alu = Alu(format)
    inputs = {"op": len(alu.op), "a": format.width, "b": format.width}
    return route(verilog.convert(alu, name="formula"), inputs, format.width, seed), alu.latency


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("model", nargs="?", help="without one, the ALU is routed")
    options.add_argument("--format")
    options.add_argument("--seed", type=int, default=1)
    args = options.parse_args()
    if args.model:
        export = render(load_model(args.model), "verilog", format=args.format)
        (used, clock), latency = route_export(export, args.seed), export.facts["latency"]
        print(f"worst error {export.facts['worst_error']:.3g} ({export.facts['proof']})")
        print(f"area {area(export.text)}, estimated as {export.facts['area']}")
    else:
        (used, clock), latency = route_alu(Format.parse(args.format or "Q16.16"), args.seed)
    cells = ", ".join(f"{count} {name}" for name, count in used.items())
    print(f"{cells}, {clock:.0f} MHz, latency {latency}")
