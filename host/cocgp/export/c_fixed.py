"""The formula in C99 integer arithmetic, bit for bit what the core computes."""

import textwrap

from cocgp.export import Export
from cocgp.export.fixed_point import Deployment
from cocgp.export.text import fill
from cocgp.formula.circuit import Constant, Input, Node, Operation
from cocgp_hdl.opcodes import Opcode
from cocgp_hdl.tables import Curve, Tables

_CURVES = {
    Opcode.DIV: Curve.RECIPROCAL,
    Opcode.LOG: Curve.LOG,
    Opcode.SIN: Curve.SINE,
    Opcode.COS: Curve.SINE,
    Opcode.EXP: Curve.EXP,
}


def render(deployment: Deployment) -> Export:
    nodes, tables = deployment.circuit.nodes, Tables(deployment.format)
    opcodes = {node.opcode for node in nodes if isinstance(node, Operation)}
    curves = {
        curve.name: textwrap.fill(", ".join(map(str, tables.entries(curve))), 96)
        for curve in sorted({_CURVES[opcode] for opcode in opcodes & _CURVES.keys()})
    }
    source = fill(
        "formula_fixed.c.jinja",
        deployment=deployment,
        ports={column: f"x[{column}]" for column in deployment.circuit.columns},
        format=deployment.format,
        tables=tables,
        curves=curves,
        used={opcode.name for opcode in opcodes},
        values=[_value(node) for node in nodes],
    )
    return Export(source, deployment.facts())


def _value(node: Node) -> str:
    if isinstance(node, Input):
        return f"x[{node.column}]"
    if isinstance(node, Constant):
        return str(node.word)
    operands = ", ".join(f"n{place}" for place in (node.a, node.b)[: node.opcode.arity])
    return f"fixed_{node.opcode.name.lower()}({operands})"
