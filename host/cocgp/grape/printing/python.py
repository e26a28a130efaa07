"""A program as stand-alone Python, which computes what the interpreter does with no step limit."""

import inspect
import re
from collections.abc import Iterable

from cocgp.grape.interpreter.nodes import is_loop
from cocgp.grape.interpreter.program import Program
from cocgp.grape.printing import runtime
from cocgp.grape.printing.names import Names

MAX_LINES = 120  # nested code may repeat nodes; past this, a state machine reads better
MAX_NESTING = 12
NOWHERE = -1


class _Tangled(Exception):
    """The graph can't be written briefly with `if`, `while`, `break` and `continue`."""


def to_python(program: Program) -> str:
    """Source that defines `program(*inputs)`."""
    names = Names(program)
    try:
        body = _Nester(program, names).block(program.start, NOWHERE, ())
    except _Tangled:
        body = _state_machine(program, names)
    source = "\n".join([f"def program({names.parameters}):", *_indent(names.setup + body)]) + "\n"
    helpers: list[str] = []
    for helper in runtime.HELPERS:
        if re.search(rf"\b{helper.__name__}\(", source + "".join(helpers)):
            helpers.append(inspect.getsource(helper))
    return "\n\n".join([source, *helpers])


def _indent(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines] or ["    pass"]


class _Nester:
    """Recovers nested statements. `loops` holds the (head, way out) of each enclosing loop."""

    def __init__(self, program: Program, names: Names) -> None:
        self.program, self.names, self.written = program, names, 0

    def block(
        self, node: int, end: int, loops: tuple[tuple[int, int], ...], entering: bool = False
    ) -> list[str]:
        """The code from a node until control reaches `end`."""
        lines: list[str] = []
        while node != end or entering:
            self.written += 1
            if self.written > MAX_LINES or len(loops) > MAX_NESTING:
                raise _Tangled
            if not entering:
                if loops and node in loops[-1]:
                    return [*lines, "continue" if node == loops[-1][0] else "break"]
                if any(node == head for head, _ in loops):
                    raise _Tangled
                body = self._cycle(node, {end, *(each for loop in loops for each in loop)})
                if body or is_loop(self.program.op(node)):
                    code, node = self._loop(node, body, loops)
                    lines += code
                    if node == NOWHERE:
                        return lines
                    continue
            entering, exits = False, self.program.exits(node)
            if len(exits) == 2:
                join = self._join(node, end, loops)
                lines += self._branch(node, *(self.block(each, join, loops) for each in exits))
                if join == NOWHERE:
                    return lines
                node = join
            else:
                lines.append(self.names.statement(node))
                if not exits:
                    return lines
                node = exits[0]
        return lines

    def _ahead(self, starts: Iterable[int], walls: set[int]) -> list[int]:
        """The nodes that these lead to, nearest first, up to and including the walls."""
        found = list(dict.fromkeys(starts))
        for node in found:
            if node not in walls:
                found += [
                    each for each in dict.fromkeys(self.program.exits(node)) if each not in found
                ]
        return found

    def _cycle(self, head: int, walls: set[int]) -> set[int]:
        """The nodes on a way from the head back to it."""
        ahead = self._ahead(self.program.exits(head), walls | {head})
        return {node for node in ahead if node not in walls and head in self._ahead([node], walls)}

    def _join(self, test: int, end: int, loops: tuple[tuple[int, int], ...]) -> int:
        """Where a test's two ways meet again: the node that leaves them least in common."""
        walls = {end, *(each for loop in loops for each in loop)}
        yes, no = self.program.exits(test)

        def shared(join: int) -> int:
            one, other = (set(self._ahead([way], walls | {join})) for way in (yes, no))
            return len((one & other) - walls - {join})

        both = [node for node in self._ahead([yes], walls) if node in self._ahead([no], walls)]
        return min((node for node in both if node not in walls), key=shared, default=end)

    def _branch(self, test: int, yes: list[str], no: list[str]) -> list[str]:
        if not yes and not no:
            return []
        flipped = not yes or (_leaves(no) and (not _leaves(yes) or len(no) < len(yes)))
        first, second = (no, yes) if flipped else (yes, no)
        lines = [f"if {self.names.test(test, negated=flipped)}:", *_indent(first)]
        return lines + (second if _leaves(first) or not second else ["else:", *_indent(second)])

    def _loop(
        self, head: int, body: set[int], loops: tuple[tuple[int, int], ...]
    ) -> tuple[list[str], int]:
        """A loop's code, and the node that follows it."""
        exits = self.program.exits(head)
        if is_loop(self.program.op(head)):
            inside = self.block(exits[0], head, (*loops, (head, exits[1])))
            return [f"{self.names.statement(head)}:", *_indent(inside)], exits[1]
        if len(exits) == 2 and (exits[0] in body) != (exits[1] in body):
            stay, leave = exits if exits[0] in body else exits[::-1]
            inside = self.block(stay, head, (*loops, (head, leave)))
            return [f"while {self.names.test(head, stay != exits[0])}:", *_indent(inside)], leave
        ways_out = [
            to for node in sorted(body) for to in self.program.exits(node) if to not in body
        ]
        leave = max(ways_out, key=lambda to: len(self.program.reachable(to)), default=NOWHERE)
        inside = self.block(head, head, (*loops, (head, leave)), entering=True)
        return ["while True:", *_indent(inside)], leave


def _leaves(lines: list[str]) -> bool:
    return bool(lines) and lines[-1].startswith(("return", "break", "continue"))


def _state_machine(program: Program, names: Names) -> list[str]:
    """Any graph of the paper's functions: a state for each node that has several ways in."""
    nodes = program.reachable(program.start)
    entries = [program.start] + [to for node in nodes for to in program.exits(node)]
    states = [node for node in nodes if entries.count(node) > 1 or node == program.start]

    def code(node: int, jumping: bool = True) -> list[str]:
        if jumping and node in states:
            return [f"state = {states.index(node)}"]
        exits = [code(to) for to in program.exits(node)]
        if len(exits) == 2:
            return [f"if {names.test(node)}:", *_indent(exits[0]), "else:", *_indent(exits[1])]
        return [names.statement(node), *(exits[0] if exits else [])]

    cases = []
    for state, node in enumerate(states):
        cases += [f"{'elif' if state else 'if'} state == {state}:", *_indent(code(node, False))]
    return ["state = 0", "while True:", *_indent(cases)]
