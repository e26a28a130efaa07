"""Prints a netlist as C statements, in 32-bit integers wherever they will do."""

from collections.abc import Sequence
from typing import NamedTuple

from cocgp.circuits.area import storage_bits
from cocgp.circuits.netlist import Node, bits_for

LINE_BYTES = 16  # of code on a Cortex-M0, to add a line to a table


class Table(NamedTuple):
    name: str
    entries: Sequence[int]
    type: str

    def at(self, index: str) -> str:
        return f"read_{self.type}(&{self.name}[{index}])"


def storage_type(low: int, high: int) -> str:
    bits = storage_bits(bits_for(low, high))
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
        name, type, operands = names[node], integer_type(node), [names[arg] for arg in node.args]
        if node.op == "rom" or (node.op == "rank" and len(node.numbers) > 1):
            entries, line = _less_a_line(node)
            table = Table(f"{name}_table", entries, storage_type(min(entries), max(entries)))
            tables.append(table)
            if node.op == "rom":
                lines += _look_up(node, name, table, line, *operands)
            else:
                lines += _search(node, name, table, *operands)
        elif node.op == "rows":
            lines += _rows(node, name, *operands)
        elif node.op == "clamp":  # an input may hold any word of its type
            lines.append(f"const {type} {name} = ({type})({_value(node, *operands)});")
        elif node.args:
            wide = _working_type(node)
            # A bare literal may be a 16-bit int.
            if node.args[0].op == "constant" or wide != integer_type(node.args[0]):
                operands[0] = f"({wide}){operands[0]}"
            value = _value(node, *operands)
            lines.append(
                f"const {type} {name} = {value if wide == type else f'({type})({value})'};"
            )
    return tables, lines, names[nodes[-1]]


def _working_type(node: Node) -> str:
    if node.op == "window" and node.args[1].high > 31:
        return "int64_t"
    growth = 2 + max(node.numbers[1], 0) if node.op == "multiple" else 0
    return max(integer_type(node, *node.args), integer_type(node.args[0], more=growth))


def _less_a_line(node: Node) -> tuple[Sequence[int], tuple[int, int] | None]:
    """A table's entries, less a slope and a start if they then take a narrower type."""
    entries = node.numbers
    if node.op != "rom" or node.bits > 29:
        return entries, None
    slope = round((entries[-1] - entries[0]) / max(len(entries) - 1, 1))
    rest = [entry - slope * place for place, entry in enumerate(entries)]
    start = min(rest)
    wide, narrow = bits_for(min(entries), max(entries)), bits_for(0, max(rest) - start)
    if len(entries) * (storage_bits(wide) - storage_bits(narrow)) // 8 <= LINE_BYTES:
        return entries, None
    return [entry - start for entry in rest], (slope, start)


def _look_up(
    node: Node, name: str, table: Table, line: tuple[int, int] | None, index: str
) -> list[str]:
    type, place = integer_type(node), _less(index, node.args[0].low)
    value = f"({type}){table.at(place)}"
    if line:
        value = _less(f"{value} + ({type})({place}) * {line[0]}", -line[1])
    return [f"const {type} {name} = {value};"]


def _search(node: Node, name: str, table: Table, a: str) -> list[str]:
    count = len(node.numbers)
    threshold = f"({integer_type(node.args[0])}){table.at(f'{name} + step - 1')}"
    return [
        f"int32_t {name} = 0;",
        f"for (int step = {1 << count.bit_length() - 1}; step; step >>= 1)",
        f"    if ({name} + step <= {count} && {a} >= {threshold})",
        f"        {name} += step;",
    ]


def _rows(node: Node, name: str, a: str, digits: str) -> list[str]:
    """The first operand is scaled up so that every row shifts right."""
    least, places, count = node.numbers
    raised = max(places + 2 * count - 2, 0)
    wide = max(integer_type(node), integer_type(node.args[0], more=raised + 2))
    wide = "int64_t" if raised - places > 31 else wide
    scaled = f"({wide}){a}" + f" * {1 << raised}" * bool(raised)
    first, type = raised - places, integer_type(node)
    start = f"{integer_type(node.args[1])} digits = {digits}, drop = {first}"
    return [
        f"{type} {name} = 0;",
        f"for ({start}; drop > {first - 2 * count}; digits >>= 2, drop -= 2) {{",
        f"    const int digit = (int)(digits & 3) - {-least};",
        f"    {name} += ({type})(({scaled} * digit - (digit < 0)) >> drop);",
        "}",
    ]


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
