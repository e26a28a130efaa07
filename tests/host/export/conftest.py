import ctypes
import re
import subprocess

import numpy as np
import pytest
from amaranth.sim import Simulator

from cocgp.export.amaranth import FormulaCircuit
from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression, call, column, number
from cocgp.model import Formula, Model, Scale
from cocgp.operators import OPERATORS
from cocgp.specification import Specification
from cocgp_sim import verilator

STRICT_C = ["-std=c99", "-O1", "-pedantic", "-Wall", "-Wextra", "-Werror", "-ffp-contract=off"]


@pytest.fixture
def awkward_names():
    return (
        *("N", "E", "I", "e", "lambda", "exec", "reg", "wire", "flow rate", "flow_rate", "clk"),
        *("np", "columns", "t0", "x", "2nd", "温度", "µ (m/s²)", "", "result", "x18", "valid"),
        *('"""\nraise SystemExit #', "*/ oops /*", "ends in \\", "??/", "`define A $finish;"),
        *("{{ 1 / 0 }} {0} %s", r"\input{a} & 50% ^_~", "a\rb\u2028c\0"),
    )


@pytest.fixture
def make_model():
    """A model whose front is the given searched expressions, trained on `rows` in scaled units."""

    def make(*searched, rows=None, names=None, format=None, shift=0.0, unit=1.0):
        if rows is None:
            rows = np.random.default_rng(0).uniform(-2, 2, (200, len(names or "abc")))
        X = shift + unit * rows

        def unscaled(node):
            if node.op == "input" and (shift, unit) != (0, 1):
                return call("div", call("sub", node, number(shift)), number(unit))
            args = tuple(map(unscaled, node.args))
            return Expression(
                node.op, (call("abs", *args),) if node.op == "log" else args, node.value
            )

        printed = [unscaled(expression) for expression in searched]
        if (shift, unit) != (0, 1):
            printed = [call("add", call("mul", number(unit), p), number(shift)) for p in printed]
        y = np.nan_to_num(evaluate(printed[0], X))
        return Model(
            features=names or tuple("abc"[: X.shape[1]]),
            target=names[-1] if names else "y",
            front=tuple(Formula(*pair, 1.0, 0.0) for pair in zip(printed, searched, strict=True)),
            chosen=0,
            input_scales=tuple(Scale(float(x.min()), float(x.max()), shift, unit) for x in X.T),
            target_scale=Scale(float(y.min()), float(y.max()), shift, unit),
            format=format,
            sample=tuple(map(tuple, X.tolist())),
        )

    return make


@pytest.fixture
def random_program():
    """A graph over three columns that applies each of `ops` once, to any earlier nodes."""

    def make(seed, ops):
        rng = np.random.default_rng(seed)
        nodes = [number(rng.normal()), column(0), column(1), column(2)]
        for op in rng.permutation(ops).tolist():
            arity = OPERATORS[op].arity if op in OPERATORS else 1 + (op == "unless_zero")
            args = tuple(nodes[place] for place in rng.integers(len(nodes), size=arity))
            nodes.append(Expression(op, args, 0.0 if op in OPERATORS else 1.5))
        read = {arg for node in nodes for arg in node.args}
        return call("add", nodes[1], *(node for node in nodes[4:] if node not in read))

    return make


@pytest.fixture
def run_c(tmp_path_factory):
    """Compiles a source with every warning an error, and calls its `formula` on each row."""

    def run(source, X, *flags):
        folder = tmp_path_factory.mktemp("c")
        (folder / "f.c").write_text(source)
        command = ["cc", *STRICT_C, *flags, "-shared", "-fPIC", "f.c", "-o", "f.so", "-lm"]
        subprocess.run(command, cwd=folder, check=True)
        formula = ctypes.CDLL(str(folder / "f.so")).formula
        formula.restype = ctypes.c_double
        return np.array([formula((ctypes.c_double * len(row))(*row)) for row in X])

    return run


@pytest.fixture
def fitted():
    """A model of one expression with a specification, for a table of columns and a target."""

    def make(expression, columns, max_error, y=None):
        X = np.column_stack(columns).astype(float)
        y = evaluate(expression, X) if y is None else y
        residuals = y - evaluate(expression, X)
        errors = float(np.sqrt(np.mean(residuals**2))), float(np.abs(residuals).max())
        return Model(
            features=tuple("abc"[: X.shape[1]]),
            target="y",
            front=(Formula(expression, expression, 1.0, *errors),),
            chosen=0,
            input_scales=tuple(Scale(float(x.min()), float(x.max())) for x in X.T),
            target_scale=Scale(float(y.min()), float(y.max())),
            format=None,
            sample=tuple(map(tuple, X[:: len(X) // 64 + 1].tolist())),
            specification=Specification.measure(X, y, expression, max_error),
        )

    return make


@pytest.fixture
def assert_bit_exact():
    """Streams a deployment's first kept rows through its Amaranth component."""

    def check(deployment, rows):
        circuit, results = FormulaCircuit(deployment), []
        words = deployment.encode(deployment.sample[:rows])

        async def stream(context):
            for clock in range(rows + circuit.latency):
                context.set(circuit.valid_in, clock < rows)
                for place, port in circuit.ports.items():
                    context.set(getattr(circuit, port), int(words[place][clock % rows]))
                if context.get(circuit.valid_out):
                    results.append(context.get(circuit.result))
                await context.tick()

        simulator = Simulator(circuit)
        simulator.add_clock(1e-8)
        simulator.add_testbench(stream)
        simulator.run()
        expected = deployment.predict(deployment.sample[:rows])
        assert deployment.decode(results).tolist() == expected.tolist()

    return check


@pytest.fixture
def simulate(tmp_path):
    return lambda exports: _simulate(tmp_path, exports)


def _simulate(folder, exports):
    """What each export's test bench prints. One build holds them all, as building is the cost."""
    for place, files in enumerate(exports):
        for name, text in files.items():
            text = re.sub(r"^( *|module )(formula(_tb)?)\b", rf"\1\2_{place}", text, flags=re.M)
            (folder / f"{place}_{name}").write_text(
                text.replace('$display("', f'$display("{place} ')
            )
    benches = "".join(f"formula_tb_{place} bench_{place}();\n" for place in range(len(exports)))
    (folder / "top.v").write_text(f"module top;\n{benches}endmodule\n")
    tool = verilator.find()
    unoptimised = "VM_PARALLEL_BUILDS=0 OPT_FAST=-O0 OPT_GLOBAL=-O0"
    sources = sorted(folder.glob("*.v"))
    tool.run(folder, tool.program, "--binary", "--top", "top", "-MAKEFLAGS", unoptimised, *sources)
    output = subprocess.check_output([folder / "obj_dir" / "Vtop"], text=True, timeout=60)
    verdicts = dict(re.findall(r"^(\d+) (PASS|FAIL)$", output, flags=re.M))
    return [verdicts.get(str(place)) for place in range(len(exports))]
