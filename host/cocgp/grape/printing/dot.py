"""A program as a Graphviz drawing."""

from cocgp.grape.interpreter.nodes import is_loop
from cocgp.grape.interpreter.program import Program
from cocgp.grape.printing.names import Names

SHAPES = ("oval", "box", "hexagon")  # by the number of exits


def to_dot(program: Program) -> str:
    names = Names(program)
    start = "\\n".join([f"program({names.parameters})", *names.setup])
    lines = [f'start [shape=oval, label="{start}"]', f"start -> n{program.start}"]
    for node in program.reachable(program.start):
        exits = program.exits(node)
        lines.append(f'n{node} [shape={SHAPES[len(exits)]}, label="{names.label(node)}"]')
        labels = ("next", "done") if is_loop(program.op(node)) else ("yes", "no")
        for label, target in zip(labels, exits, strict=False):
            lines.append(f"n{node} -> n{target}" + f' [label=" {label}"]' * (len(exits) == 2))
    body = "".join(f"    {line}\n" for line in ['node [fontname="monospace"]', *lines])
    return f"digraph program {{\n{body}}}\n"
