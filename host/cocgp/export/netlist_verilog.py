"""Prints a pipelined netlist as the body of a Verilog module.

Every operand is cut or extended to its operation's width, so nothing rests on Verilog's rules for
signs. A name ends in its stage.
"""

from bisect import bisect_right
from collections.abc import Callable, Mapping

from cocgp.circuits.netlist import Node
from cocgp.circuits.pipeline import Pipeline


def body(pipeline: Pipeline, ports: Mapping[int, str]) -> str:
    places = {node: place for place, node in enumerate(pipeline.nodes)}
    last, lines = pipeline.last_stages(), []
    for stage in range(pipeline.latency + 1):
        printer = _Stage(places, stage)
        lines += ["", f"// Stage {stage}"]
        held = [n for n in places if pipeline.stages[n] < stage <= last[n] and n.op != "constant"]
        lines += [f"reg [{node.bits - 1}:0] {printer.name(node)};" for node in held]
        if held:
            moves = [f"  {printer.name(n)} <= {_Stage(places, stage - 1).name(n)};" for n in held]
            lines += ["always @(posedge clk) begin", *moves, "end"]
        for node in places:
            if pipeline.stages[node] == stage and node.op != "constant":
                lines += printer.define(node, ports)
    lines.append(f"assign result = {printer.bits(pipeline.result, pipeline.result.bits)};")
    return "\n".join(lines)


def literal(value: int, bits: int) -> str:
    return f"{bits}'h{value % (1 << bits):x}"


TRUE, FALSE = literal(1, 1), literal(0, 1)


class _Stage:
    def __init__(self, places: Mapping[Node, int], stage: int) -> None:
        self._places, self._stage = places, stage

    def name(self, node: Node) -> str:
        return f"n{self._places[node]}_{self._stage}"

    def bits(self, node: Node, count: int, start: int = 0) -> str:
        """`count` bits of a node from `start` up, with zeros below it and its sign above."""
        if node.op == "constant":
            return literal(node.low >> start if start > 0 else node.low << -start, count)
        name, top = self.name(node), node.bits - 1
        below = min(max(-start, 0), count)
        first, last = max(start, 0), min(start + count - 1, top)
        inside = max(last - first + 1, 0)
        pieces = []
        if above := count - below - inside:
            pieces.append(f"{{{above}{{{name}[{top}]}}}}" if node.signed else literal(0, above))
        if inside:
            span = f"[{last}:{first}]" if inside > 1 else f"[{first}]"
            pieces.append(name if inside == node.bits else name + span)
        if below:
            pieces.append(literal(0, below))
        return pieces[0] if len(pieces) == 1 else f"{{{', '.join(pieces)}}}"

    def define(self, node: Node, ports: Mapping[int, str]) -> list[str]:
        declared = f"[{node.bits - 1}:0] {self.name(node)}"
        if node.op == "input":
            return [f"wire {declared} = {ports[node.numbers[0]]};"]
        if node.op == "rom":
            return [f"reg {declared};", *self._rom(node)]
        if node.op == "window":
            a, places = node.args
            wide, name = node.bits + (1 << places.bits) - 1, f"{self.name(node)}_shifted"
            shifted = f"{self.bits(a, wide)} >> {self.name(places)}"
            return [
                f"wire [{wide - 1}:0] {name} = {shifted};",
                f"wire {declared} = {name}[{node.bits - 1}:0];",
            ]
        value = self._value(node)
        if node.op in ("add", "sub"):
            # Yosys would merge a chain of adders into a tree of LUTs, at twice the area.
            return [f"(* keep *) wire {declared};", f"assign {self.name(node)} = {value};"]
        return [f"wire {declared} = {value};"]

    def _value(self, node: Node) -> str:
        width, (a, *_) = node.bits, node.args
        operands = [self.bits(arg, width) for arg in node.args]
        match node.op:
            case "add" | "sub" | "join":
                return {"add": " + ", "sub": " - ", "join": " | "}[node.op].join(operands)
            case "shift":
                return self.bits(a, width, -node.numbers[0])
            case "field":
                bias = node.numbers[1]
                return operands[0] + f" ^ {literal(bias, width)}" * bool(bias % (1 << width))
            case "multiple":
                least, places = node.numbers
                digit = node.args[1]
                return self._by_ranges(
                    digit,
                    list(range(digit.low + 1, digit.high + 1)),
                    lambda rank: self._times(a, least + digit.low + rank, places, width),
                )
            case "rank":
                return self._by_ranges(a, list(node.numbers), lambda rank: literal(rank, width))
            case "choose":
                return f"{self.name(a)} ? {operands[1]} : {operands[2]}"
        value = operands[0]
        if a.low < node.low:
            value = f"{self._reaches(a, node.low)} ? {value} : {literal(node.low, width)}"
        if node.high < a.high:
            value = f"{self._reaches(a, node.high + 1)} ? {literal(node.high, width)} : {value}"
        return value

    def _times(self, a: Node, factor: int, places: int, width: int) -> str:
        if not factor:
            return literal(0, width)
        return "~" * (factor < 0) + self.bits(a, width, 1 - abs(factor) - places)

    def _reaches(self, a: Node, threshold: int) -> str:
        return f"({self._by_ranges(a, [threshold], lambda rank: literal(rank, 1))})"

    def _by_ranges(self, a: Node, thresholds: list[int], value: Callable[[int], str]) -> str:
        """Tests one bit after another: a comparison would take a carry chain."""

        def between(start: int, bits: int) -> str:
            low, high = max(start, a.low), min(start + (1 << bits) - 1, a.high)
            if bisect_right(thresholds, low) == bisect_right(thresholds, high):
                return value(bisect_right(thresholds, low))
            middle = start + (1 << bits - 1)
            if not low < middle <= high:
                return between(middle if middle <= low else start, bits - 1)
            halves = [between(middle, bits - 1), between(start, bits - 1)]
            ones, zeros = (f"({half})" if set(half) & set("?&|") else half for half in halves)
            if middle == 0:
                ones, zeros = zeros, ones
            bit = self.bits(a, 1, bits - 1)
            if (ones, zeros) == (TRUE, FALSE):
                return bit
            if ones == TRUE or zeros == FALSE:
                return f"{bit} | {zeros}" if ones == TRUE else f"{bit} & {ones}"
            return f"{bit} ? {ones} : {zeros}"

        return between(-(1 << a.bits - 1) if a.signed else 0, a.bits)

    def _rom(self, node: Node) -> list[str]:
        # The index's low bits tell the entries apart, wherever its range starts.
        index, name = node.args[0], self.name(node)
        bits = (len(node.numbers) - 1).bit_length()
        cases = [
            f"{literal(place, bits)}: {name} = {literal(entry, node.bits)};"
            for place, entry in enumerate(node.numbers, index.low)
        ]
        cases += [f"default: {name} = {node.bits}'hx;"] * (len(cases) < 1 << bits)
        rows = ["  " + " ".join(cases[start : start + 3]) for start in range(0, len(cases), 3)]
        return [
            f'always @* (* rom_style = "logic" *) case ({self.bits(index, bits)})',
            *rows,
            "endcase",
        ]
