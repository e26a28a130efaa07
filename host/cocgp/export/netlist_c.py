"""Prints a netlist as C statements, in 32-bit integers wherever they will do."""

from collections.abc import Sequence
from typing import NamedTuple

from cocgp.circuits.netlist import Node, bits_for


class Table(NamedTuple):
    name: str
    entries: Sequence[int]
    type: str

    def at(self, index: str) -> str:
        return f"read_{self.type}(&{self.name}[{index}])"


def storage_type(low: int, high: int) -> str:
    bits = next(size for size in (8, 16, 32, 64) if bits_for(low, high) <= size)
    return f"{'u' * (low >= 0 and bits < 64)}int{bits}_t"


def integer_type(*nodes: Node, more: int = 0) -> str:
    """The signed type that holds the nodes' values, and `more` bits besides."""
    return "int32_t" if max(n.bits + (not n.signed) for n in nodes) + more <= 32 else "int64_t"


def statements(nodes: Sequence[Node]) -> tuple[list[Table], list[str], str]:
    """The tables, the lines that compute each node, and the result."""
    names = {n: str(n.low) if n.op == "constant" else f"n{place}" for place, n in enumerate(nodes)}
    names |= {node: f"x[{node.numbers[0]}]" for node in nodes if node.op == "input"}
    tables, lines = [], []
    for node in nodes:
        if node.op in ("constant", "input"):
            continue
        name, type, entries = names[node], integer_type(node), node.numbers or (0,)
        table = Table(f"{name}_table", entries, storage_type(min(entries), max(entries)))
        operands = [names[arg] for arg in node.args]
        if node.op == "rank" and len(node.numbers) > 1:
            count = len(node.numbers)
            passed = f"({integer_type(node.args[0])}){table.at(f'{name} + step - 1')}"
            tables.append(table)
            lines += [
                f"{type} {name} = 0;",
                f"for (int step = {1 << count.bit_length() - 1}; step; step >>= 1)",
                f"    if ({name} + step <= {count} && {operands[0]} >= {passed})",
                f"        {name} += step;",
            ]
            continue
        if node.op == "rom":
            tables.append(table)
            value = f"({type}){table.at(_less(operands[0], node.args[0].low))}"
        else:
            growth = 2 + max(node.numbers[1], 0) if node.op == "multiple" else 0
            wide = max(integer_type(node, *node.args), integer_type(node.args[0], more=growth))
            if node.op == "window" and node.args[1].high > 31:
                wide = "int64_t"
            # A bare literal may be a 16-bit int.
            if node.op != "clamp" and (
                node.args[0].op == "constant" or wide != integer_type(node.args[0])
            ):
                operands[0] = f"({wide}){operands[0]}"
            value = _value(node, *operands)
            value = value if wide == type and node.op != "clamp" else f"({type})({value})"
        lines.append(f"const {type} {name} = {value};")
    return tables, lines, names[nodes[-1]]


def _value(node: Node, a: str, b: str = "", c: str = "") -> str:
    numbers = node.numbers
    match node.op:
        case "add" | "join":
            return f"{a} + {b}".replace("+ -", "- ")
        case "sub":
            return f"{a} - {b}"
        case "shift":  # shifting a negative number left is undefined
            places = numbers[0]
            return (
                f"{a} * {1 << places}"
                if places > 0
                else f"{a} >> {min(-places, node.args[0].bits - 1)}"
            )
        case "field":
            low_bits = f"{a} & {(1 << numbers[0]) - 1}"
            return _less(f"({low_bits})", numbers[1]) if numbers[1] else low_bits
        case "window":
            return f"{a} >> {b} & {(1 << numbers[0]) - 1}"
        case "multiple":
            least, places = numbers
            factor = f"({_less(b, -least)})" if least else b
            row = f"{a} * {factor}" + f" * {1 << max(places, 0)}" * (places > 0)
            row += f" - ({factor} < 0)" * (least + node.args[1].low < 0)
            return f"({row}) >> {min(-places, node.args[0].bits + 1)}" if places < 0 else row
        case "rank":
            return f"{a} >= {numbers[0]}"
        case "choose":
            return f"{a} ? {b} : {c}"
    return f"{a} < {node.low} ? {node.low} : {a} > {node.high} ? {node.high} : {a}"


def _less(value: str, amount: int) -> str:
    return f"{value} {'-' if amount > 0 else '+'} {abs(amount)}" if amount else value
