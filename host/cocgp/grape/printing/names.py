"""Names for a program's registers, and each node as a line of Python."""

import itertools
import re
from functools import reduce
from operator import or_

from cocgp.grape.interpreter.nodes import (
    EXITS,
    FIRST_LIST,
    FUNCTIONS,
    LIST,
    A,
    B,
    C,
    Op,
    gene,
    is_loop,
    reads,
    writes,
)
from cocgp.grape.interpreter.program import Program

LIST_NAMES = ("xs", "ys", "zs", "ws")
INTEGER_NAMES = ("n", "m", "p", "q", "r", "s", "t", "u")
LOOP_NAMES = ("i", "x", "j", "y", "k", "z")
# What a guard against a zero divisor looks like when the divisor is a number other than zero
NEEDLESS_GUARD = re.compile(r" if -?[1-9]\d* else .*$|^-?[1-9]\d* and ")


class Names:
    """A register that is never written appears as the number or the input that it holds."""

    def __init__(self, program: Program) -> None:
        self.program = program
        data, nodes = program.data, program.reachable(program.start)
        words = [program.words[node] for node in nodes]
        self.read = reduce(or_, map(reads, words))
        self.written = reduce(or_, map(writes, words))
        lists, integers = iter(LIST_NAMES), iter(INTEGER_NAMES)
        self.inputs = [next(lists if is_list else integers) for is_list in data.is_list]
        self.parameters = ", ".join(self.inputs)
        self.lists = [self.inputs[place] for place in data.list_inputs] + ["result"]

        self.setup = [
            f"{name} = {'[]' if name == 'result' else f'list({name})'}"
            for which, name in enumerate(self.lists)
            if (self.written | self.read * (name == "result")) >> FIRST_LIST + which & 1
        ]
        self.registers: dict[int, str] = {}
        for node in filter(lambda node: is_loop(program.op(node)), nodes):
            for field in (B, C):
                register = gene(program.words[node], field)
                self.registers[register] = LOOP_NAMES[register]
        letters = itertools.chain("abcdefgh", (f"v{number}" for number in itertools.count(9)))
        for register in range(len(data.registers)):
            if (self.read | self.written) >> register & 1:
                value, steady = self._first_value(register)
                if steady and not self.written >> register & 1:
                    self.registers[register] = value
                    continue
                name = self.registers[register] = self.registers.get(register) or next(letters)
                if self._read_before_written(register):
                    self.setup.append(f"{name} = {value}")

    def _first_value(self, register: int) -> tuple[str, bool]:
        """An expression for it, and whether the expression keeps that value throughout."""
        kind, value = self.program.data.registers[register]
        if kind == "number":
            return str(value), True
        name = self.inputs[value]
        if kind == "input":
            return name, True
        if kind == "length":
            ops = {self.program.op(node) for node in self.program.reachable(self.program.start)}
            return f"len({name})", not ops & {Op.APPEND, Op.PREPEND}
        return f"len({name}) - 1" if kind == "last index" else f"{name}[0] if {name} else 0", False

    def _read_before_written(self, register: int) -> bool:
        unwritten = [self.program.start]
        for node in unwritten:
            word, exits = self.program.words[node], self.program.exits(node)
            if reads(word) >> register & 1:
                return True
            if writes(word) >> register & 1:
                exits = exits[1:]  # a loop that runs out writes nothing
            unwritten += [each for each in exits if each not in unwritten]
        return False

    def _fill(self, template: str, node: int) -> str:
        word = self.program.words[node]
        a, b, c = (self.registers.get(gene(word, field)) for field in (A, B, C))
        line = template.format(a=a, b=b, c=c, l=self.lists[gene(word, LIST)])
        return NEEDLESS_GUARD.sub("", line)

    def test(self, node: int, negated: bool = False) -> str:
        function = FUNCTIONS[self.program.op(node)]
        if negated and not function.negated:
            return f"not ({self.test(node)})"
        return self._fill(function.negated if negated else function.python, node)

    def statement(self, node: int) -> str:
        op, word = self.program.op(node), self.program.words[node]
        if op == Op.DIVMOD and gene(word, A) == gene(word, C):
            op = Op.MOD  # the remainder is written last
        if not is_loop(op):
            return self._fill(FUNCTIONS[op].python, node)
        if not self.read >> gene(word, B) & 1:
            if op == Op.COUNT and not self.read >> gene(word, C) & 1:
                return self._fill("for _ in range({a})", node)
            return self._fill(f"for {{c}} in {FUNCTIONS[op].python}", node)
        if op == Op.COUNT and not self.read >> gene(word, C) & 1:
            return self._fill("for {b} in range({a})", node)
        return self._fill(f"for {{b}}, {{c}} in enumerate({FUNCTIONS[op].python})", node)

    def label(self, node: int) -> str:
        op = self.program.op(node)
        return (
            f"{self.test(node)} ?" if EXITS[op] == 2 and not is_loop(op) else self.statement(node)
        )
