"""From a table alone to a circuit: its area, clock and code size, beside those made by hand.

The specifications are a CSV file of name, formula, variables (name:low:high:int;…) and max_error.
A table with one input has a row for each value; one with two has random rows. The exported Verilog
is simulated on every input, and its error is taken from the true function, in units of max_error.
Needs Verilator, the `fpga` extra and arm-none-eabi-gcc.
"""

import argparse
import csv
import itertools
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import by_hand
import numpy as np
import route
import searching
import sympy

from cocgp import Settings
from cocgp.errors import InputError
from cocgp.export import render
from cocgp.storage import load_model, save
from cocgp_sim import verilator

RANDOM_ROWS = 20_000


def specifications(args):
    """Each one's name, inputs' names, axes, targets on their grid, and error."""
    for path, error in args.table:
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        yield Path(path).stem, ["x"], [table[:, 0].astype(int)], table[:, 1], float(error)
    for row in csv.DictReader(args.specifications.read_text().splitlines()):
        variables = [variable.split(":") for variable in row["variables"].split(";")]
        names = [name for name, *_ in variables]
        axes = [np.arange(int(low), int(high) + 1) for _, low, high, _ in variables]
        function = sympy.lambdify(names, sympy.sympify(row["formula"]))
        targets = function(*np.meshgrid(*(axis * 1.0 for axis in axes), indexing="ij"))
        yield row["name"], names, axes, targets, float(row["max_error"])


def fitted(path, names, axes, targets, error, seconds):
    if not path.exists():
        rows = np.arange(targets.size)
        if len(axes) > 1:
            rows = np.random.default_rng(0).integers(targets.size, size=RANDOM_ROWS)
        places = np.unravel_index(rows, targets.shape)
        columns = [axis[place] for axis, place in zip(axes, places, strict=True)]
        settings = Settings(max_error=error, time=seconds)
        X = np.column_stack(columns)
        save(path, searching.fit(X, targets[places], settings, features=names).model)
    return load_model(path)


def simulate(source, ports, axes, output_bits, latency):
    """The result's bits for every input, the last input changing fastest."""
    loops = "".join(
        f"for ({name} = {axis[0]}; {name} <= {axis[-1]}; {name}++) "
        for name, axis in zip(ports, axes, strict=True)
    )
    bench = f"""module sweep;
  reg clk = 0; integer file, {", ".join(ports)}; wire [{output_bits - 1}:0] result;
  formula circuit(.clk(clk), .result(result), {", ".join(f".{name}({name})" for name in ports)});
  task tick; #1 clk = 1; #1 clk = 0; $fwrite(file, "%u", 32'(result)); endtask
  initial begin
    file = $fopen("results", "wb"); {loops} tick; repeat ({latency - 1}) tick; $fclose(file);
  end
endmodule
"""
    tool = verilator.find()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "sweep.sv").write_text(source + bench)
        options = "--binary -Wno-fatal --top sweep -MAKEFLAGS VM_PARALLEL_BUILDS=0 sweep.sv"
        tool.run(folder, tool.program, *options.split())
        subprocess.run(["obj_dir/Vsweep"], cwd=folder, check=True, capture_output=True)
        return np.fromfile(folder / "results", np.uint32)[latency - 1 :].astype(np.int64)


def worst_error(export, axes, targets):
    facts, output = export.facts, export.facts["output"]
    ports = [entry["port"] for entry in facts["inputs"]]
    words = simulate(export.text, ports, axes, output["bits"], facts["latency"])
    words -= output["signed"] * (words >> output["bits"] - 1 << output["bits"])
    return np.abs(output["shift"] + output["step"] * words - targets.ravel()).max()


def cortex_m0_bytes(source):
    """Code and tables, with whatever they need of the compiler's own library."""
    options = "-mcpu=cortex-m0 -mthumb -Os -DFORMULA_INTEGERS_ONLY -ffreestanding -nostdlib"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "f.c").write_text(source)
        command = f"arm-none-eabi-gcc {options} -e formula_fixed f.c -lgcc -o f"
        subprocess.run(command.split(), cwd=folder, check=True)
        sizes = subprocess.check_output(["arm-none-eabi-size", "f"], cwd=folder, text=True)
    return sum(map(int, sizes.splitlines()[1].split()[:2]))


def handmade(name, axes, targets, error):
    """The area and bytes of the best design by hand, where there is one."""
    if len(axes) == 1:
        first, last = int(axes[0][0]), int(axes[0][-1])
        unused = first, (1 << last.bit_length()) - 1 - last  # filled so that the slope doesn't jump
        targets = np.pad(targets, unused, "reflect", reflect_type="odd")
        tables = list(itertools.islice(by_hand.line_tables(targets, error), 3))
        options = itertools.product(tables, ["", "-nodsp", "-nodsp -nobram"])
        area = min(route.area(table.verilog(), flags) for table, flags in options)
        return area, min(cortex_m0_bytes(table.c()) for table in tables)
    if name not in ("angle", "magnitude"):
        return None, None
    x, y = (grid.ravel() for grid in np.meshgrid(*axes, indexing="ij"))
    design = by_hand.cordic(x, y, targets.ravel(), error, name == "angle")
    source, bits = design.verilog(), by_hand.signed_bits(design.words)
    assert (
        simulate(source, ["in_x", "in_y"], axes, bits, design.latency) == design.words % (1 << bits)
    ).all()
    return route.area(source), None


def measure(name, names, axes, targets, error, args):
    model = fitted(args.models / f"{name}.json", names, axes, targets, error, args.seconds)
    start = time.process_time()
    export = render(model, "verilog")
    row = {"export s": round(time.process_time() - start, 1)}
    row["error"] = round(worst_error(export, axes, targets) / error, 3)
    row |= {"latency": export.facts["latency"], "MHz": round(route.route_export(export)[1])}
    row |= {"estimate": export.facts["area"], "area": route.area(export.text)}
    row["bytes"] = cortex_m0_bytes(render(model, "c", format="auto").text)
    if not args.no_baselines:
        row["hand area"], row["hand bytes"] = handmade(name, axes, targets, error)
        if len(axes) > 1:
            named = render(model, "verilog", format="Q16.16", max_error=np.inf)
            row["Q16.16 estimate"], row["Q16.16 area"] = named.facts["area"], route.area(named.text)
    return row


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    here = Path(__file__).parent
    options.add_argument("specifications", type=Path, nargs="?", default=here / "circuit_specs.csv")
    options.add_argument("--table", nargs=2, action="append", default=[], metavar=("CSV", "ERROR"))
    options.add_argument("--only", nargs="+")
    options.add_argument("--seconds", type=float, default=10, help="of CPU time for each fit")
    options.add_argument("--models", type=Path, help="a folder that keeps the fits for next time")
    options.add_argument("--no-baselines", action="store_true")
    args, ratios = options.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        args.models = args.models or Path(scratch)
        for name, names, *rest in specifications(args):
            if args.only and name not in args.only:
                continue
            try:
                row = measure(name, names, *rest, args)
            except InputError as refusal:
                print(f"{name:14}refused: {refusal}")
                continue
            print(f"{name:14}" + ", ".join(f"{k} {v}" for k, v in row.items() if v), flush=True)
            if len(names) == 1 and not args.no_baselines:
                ratios.append(row["area"] / row["hand area"])
    if ratios:
        print(f"one input: {statistics.geometric_mean(ratios):.2f} of the table's area")
