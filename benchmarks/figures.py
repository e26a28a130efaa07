"""Prints every figure in the docs, group by group. All of it takes hours."""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent.resolve()
LAWS = {"feynman": "fifty Feynman laws", "hard": "ten harder ones", "wide": "laws over wide ranges"}

# A line names a script of this folder, or else a cocgp command.
GROUPS = {
    "targets": ["targets.py"],
    "interfaces": ["interfaces.py", "options.py"],
    "regression": [
        "regression.py {tables}",
        "regression.py {tables} --tools cocgp --seconds 2",
    ],
    "laws": [
        *(
            f"laws.py {options} --first-seed 7"
            for options in (
                "{wide} --rows 200 --relative 0.01 --useless 2 --seconds 5 {every_tool}",
                "{curves} --only unseen --seconds 5 {every_tool}",
                "{curves} --only seen --seconds 5 --tools cocgp",
                "{feynman} --equal 0.1 --seconds 5 --tools cocgp",
                "{wide} --rows 200 --tools cocgp",
                "{hard} --tools cocgp",
            )
        ),
        "intervals.py",
    ],
    "problems": ["problems.py"],
    "million": ["million.py --tools cocgp", "million.py --tools operon --seeds 1"],
    "node-rate": ["node_rate.py"],
    "ablation": ["ablation.py {tables} {laws} --rows 200 --relative 0.01 --seeds 2"],
    "reading": ["tables.py scratch --repeats 1"],
    "knowledge": ["knowledge.py units classes rates own", "nist.py {nist}"],
    "circuits": [
        "circuits.py",
        "hard_region.py --first-seed 2 --seeds 3 --seconds 5",
        "deployed_format.py {tables} --seeds 2 --seconds 3",
    ],
    "alu": [f"route.py --format {format}" for format in ("Q8.8", "Q16.16", "Q16.20")],
    "boards": [
        *(f"build --board {board}" for board in ("ulx3s-85f", "ulx3s-12f", "ecpix5-85f")),
        "board.py rate --seeds 3 --epochs 3",
        "board.py solve --seeds 20 --only F4 --seconds 5",
        "board.py solve --seeds 20 --only F5 --seconds 12",
        "board.py laws {wide}",
        "board.py laws {hard} --rows 1000",
        "demo.py",
    ],
    "grape": [
        "grape_auto.py problems",
        "grape_luck.py --seeds 8",
        "grape_auto.py shipped --seeds 2",
        "grape_auto.py others --seeds 1 --evaluations 6e6",
        *(
            f"grape_auto.py sorting --first --seeds 40 --subset {subset}"
            for subset in ("coevolved", "random", "all")
        ),
    ],
    "papers": [
        "reproduce coevolution --out coevolution",
        "reproduce eacp --out eacp",
        "grape_rate.py eacp",
    ],
    "scaling": ["scaling.py", "study_scaling.py local 100", "study_scaling.py dask 2000"],
    "interrupts": ["interrupts.py"],
}


def command(line, args):
    """The words to run, or the option that the line needs and wasn't given."""
    paths = {name: getattr(args, name) for name in ("tables", "nist", *LAWS)}
    paths |= {"laws": HERE / "engineering_laws.csv", "curves": HERE / "curves.csv"}
    for name, path in paths.items():
        if path is None and f"{{{name}}}" in line:
            return f"--{name}"
    first, *rest = shlex.split(
        line.format(
            every_tool="--tools cocgp,operon,rils_rols,eggp",
            **{name: path and shlex.quote(str(path.resolve())) for name, path in paths.items()},
        )
    )
    start = [HERE / first] if first.endswith(".py") else ["-m", "cocgp", first]
    return [sys.executable, *start, *rest]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--tables", type=Path, help="a folder of CSV tables, the target last")
    parser.add_argument("--nist", type=Path, help="a folder of NIST's nonlinear regression files")
    for name, what in LAWS.items():
        parser.add_argument(f"--{name}", type=Path, help=f"{what}, laid out as forms.py says")
    parser.add_argument("--out", type=Path, default=Path("build/figures"), help="for what is built")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    failed = False
    for group in args.only:
        for line in GROUPS[group]:
            print(f"\n== {group}: {line}", flush=True)
            if isinstance(words := command(line, args), str):
                print(f"skipped: it needs {words}")
            else:
                failed |= subprocess.call(words, cwd=args.out) != 0
    sys.exit(failed)
