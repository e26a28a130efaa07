import ctypes
import subprocess

import numpy as np
import pytest

from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression, call, column, number
from cocgp.model import Formula, Model, Scale
from cocgp.operators import OPERATORS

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

    def run(source, X):
        folder = tmp_path_factory.mktemp("c")
        (folder / "f.c").write_text(source)
        command = ["cc", *STRICT_C, "-shared", "-fPIC", "f.c", "-o", "f.so", "-lm"]
        subprocess.run(command, cwd=folder, check=True)
        formula = ctypes.CDLL(str(folder / "f.so")).formula
        formula.restype = ctypes.c_double
        return np.array([formula((ctypes.c_double * len(row))(*row)) for row in X])

    return run
