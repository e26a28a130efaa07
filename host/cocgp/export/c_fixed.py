"""The formula in C99 integer arithmetic, bit for bit what the Verilog computes."""

from typing import TYPE_CHECKING, Any

from cocgp.circuits.deployment import Deployment
from cocgp.circuits.netlist import ordered
from cocgp.circuits.synthesis import Circuit
from cocgp.export import Export
from cocgp.export.netlist_c import Table, statements, storage_type
from cocgp.export.summary import summary
from cocgp.export.text import fill
from cocgp_hdl.opcodes import Opcode
from cocgp_hdl.tables import Curve, Tables

if TYPE_CHECKING:
    from cocgp.circuits.program import Program

_CURVES = {
    Opcode.DIV: Curve.RECIPROCAL,
    Opcode.LOG: Curve.LOG,
    Opcode.SIN: Curve.SINE,
    Opcode.COS: Curve.SINE,
    Opcode.EXP: Curve.EXP,
}


def render(deployment: Deployment) -> Export:
    circuit, facts = deployment.circuit, deployment.facts()
    widest = max(
        port.bits + (not port.signed) for port in (*circuit.inputs.values(), circuit.output)
    )
    if isinstance(circuit, Circuit):
        tables, lines, result = statements(ordered(circuit.result))
        core = {"tables": tables, "lines": lines, "result": result, "used": ()}
        widest = max(widest, 32)  # so that a reading out of range arrives whole, to be clamped
    else:
        core = _from_units(circuit.program)
    source = fill(
        "formula_fixed.c.jinja",
        deployment=deployment,
        summary=summary(facts),
        ports={column: f"x[{column}]" for column in circuit.inputs},
        word_bits=next(size for size in (16, 32, 64) if widest <= size),
        **core,
    )
    return Export(source, facts)


def _from_units(program: "Program") -> dict[str, Any]:
    from cocgp.circuits.program import Constant, Input

    lines, opcodes, curves = [], set(), Tables(program.format)
    for place, node in enumerate(program.nodes):
        if isinstance(node, Input):
            value = f"x[{node.column}]"
        elif isinstance(node, Constant):
            value = str(node.word)
        else:
            opcodes.add(node.opcode)
            operands = ", ".join(f"n{read}" for read in (node.a, node.b)[: node.opcode.arity])
            value = f"fixed_{node.opcode.name.lower()}({operands})"
        lines.append(f"const formula_word n{place} = {value};")
    entry = storage_type(0, (1 << curves.value_bits + curves.slope_bits) - 1)
    tables = [
        Table(f"{curve.name}_CURVE", curves.entries(curve).tolist(), entry)
        for curve in sorted({_CURVES[opcode] for opcode in opcodes & _CURVES.keys()})
    ]
    return {
        "tables": tables,
        "lines": lines,
        "result": f"n{len(lines) - 1}",
        "used": {opcode.name for opcode in opcodes},
        "format": program.format,
        "curves": curves,
    }
