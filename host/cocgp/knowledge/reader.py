"""Reads the formulas that users type. Python parses them, and nothing is ever run."""

import ast
import keyword
import math
import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from itertools import islice
from typing import NamedTuple, NoReturn

import numpy as np

from cocgp.errors import InputError
from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression, call, column, number, substituted
from cocgp.knowledge.columns import name_and_unit, places_of
from cocgp.operators import OPERATORS, Operator

MAX_CHARACTERS, MAX_DEPTH, MAX_NODES, MAX_CONSTANTS = 2000, 30, 2000, 40
FIRST_PART = 10**6  # the input that stands for a template's first part
LEAST_TYPO = 3  # characters; shorter names resemble each other by chance

_KNOWN = (
    "add(a,b)=a+b; sub(a,b)=a-b; mul(a,b)=a*b; div(a,b)=a/b; pow(a,b)=a**b; square(u)=u**2; "
    "sqrt(u)=u**0.5; cbrt(u)=u**(1/3); ln(u)=log(u); log2(u)=log(u)/log(2); "
    "log10(u)=log(u)/log(10); arctan(u)=atan(u); arcsin(u)=asin(u); acos(u)=pi/2-asin(u); "
    "arccos(u)=acos(u); sinh(u)=(exp(u)-exp(-u))/2; cosh(u)=(exp(u)+exp(-u))/2; "
    "asinh(u)=log(u+sqrt(u**2+1)); erfc(u)=1-erf(u); Abs(u)=abs(u); Min(a,b)=min(a,b); "
    "Max(a,b)=max(a,b); Heaviside(u)=step(u)"
)
_TOKEN = re.compile(r"\[[^\]]*\]|(?:np|numpy|math)\.|[^\W²³]+|\S")
_RESPELT = {"^": "**", "²": "**2", "³": "**3", "\u2212": "-", "·": "*", "\u00d7": "*", "÷": "/"}
_RESPELT |= dict.fromkeys(("np.", "numpy.", "math."), "")
_DEFINITION = re.compile(r"\s*(\w+)\s*\(([\w\s,]*)\)\s*=(.*)", re.DOTALL)


class Definition(NamedTuple):
    arity: int
    body: Expression  # whose inputs are the arguments

    @classmethod
    def of(cls, function: Operator) -> "Definition":
        return cls(function.arity, call(function.name, *map(column, range(function.arity))))


class Part(NamedTuple):
    """A function of a template that is to be searched for."""

    name: str
    args: tuple[Expression, ...]


class Template(NamedTuple):
    """Its constants are the inputs −1, −2, …, and its parts the inputs from FIRST_PART on."""

    expression: Expression
    constants: tuple[str, ...]
    parts: tuple[Part, ...]


Definitions = Mapping[str, Definition]


def constant(index: int) -> Expression:
    return column(-1 - index)


def read_definitions(texts: Sequence[str]) -> dict[str, Definition]:
    """Each is written as `name(a, b) = formula`, and may use those before it."""
    return _definitions(texts, _built_in())


def read_template(
    role: str, text: str, columns: Sequence[str], target: str, defined: Definitions
) -> Template:
    """A name that is no column is a constant, and an unknown function is a part."""
    targets = "|".join(map(re.escape, (target, name_and_unit(target)[0])))
    text = re.sub(rf"^\s*(y|\[?({targets})\]?)(\([\w, ]*\))?\s*=(?!=)", "", text)
    reader = _Reader(role, text, columns, {**_built_in(), **defined})
    template = reader.read()
    used = {place for name in reader.names for place in places_of(name, columns)}
    unused = [name_and_unit(name)[0] for place, name in enumerate(columns) if place not in used]
    for name in template.constants:
        if places_of(name, [target]):
            reader.refuse(f"{name!r} is the target, so it can't be used", reader.names[name])
        if len(name) >= LEAST_TYPO or len(unused) == len(columns):
            reader.refuse_typo(name, unused, "column")
    if len(unused) == len(columns) and template.constants[1:]:
        reader.refuse(f"it uses none of the columns ({', '.join(columns[:8])})")
    return template


@cache
def _built_in() -> dict[str, Definition]:
    texts = _KNOWN.split("; ")
    plain = {name: Definition.of(OPERATORS[name]) for name in OPERATORS}
    for text in texts:
        plain.pop(text.partition("(")[0], None)
    return plain | _definitions(texts, plain)


def _definitions(texts: Sequence[str], known: Definitions) -> dict[str, Definition]:
    found: dict[str, Definition] = {}
    for text in texts:
        match = _DEFINITION.fullmatch(text[: MAX_CHARACTERS + 100])
        args = match[2].replace(",", " ").split() if match else []
        if not (match and args and len(set(args)) == len(args)):
            raise InputError(f"define: write it as name(a, b) = formula, not {text[:80]!r}")
        if match[1] in known or match[1] in found:
            raise InputError(f"define: {match[1]!r} is a function already")
        reader = _Reader("define", match[3], args, {**known, **found})
        body, constants, parts = reader.read()
        for name in (*constants, *(part.name for part in parts)):
            reader.refuse(f"{name!r} is no argument or known function", reader.names[name])
        found[match[1]] = Definition(len(args), body)
    return found


class _Reader:
    def __init__(self, role: str, text: str, columns: Sequence[str], known: Definitions) -> None:
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"{role}: a formula may have {MAX_CHARACTERS:,} characters at most")
        text = re.sub(r"\s", " ", text).strip()
        self._text = _TOKEN.sub(lambda token: _RESPELT.get(token[0], token[0]), text)
        self._role, self._columns, self._known = role, [*columns], known
        self._constants: list[str] = []
        self._parts: list[Part] = []
        self.names: dict[str, int] = {}  # and where each first stands

    def read(self) -> Template:
        try:
            tree = ast.parse(_TOKEN.sub(_masked, self._text), mode="eval")
        except SyntaxError as error:
            place = (error.offset or len(self._text) + 1) - 1
            self.refuse(error.msg.partition(". Perhaps")[0], place)
        except (MemoryError, RecursionError, ValueError):
            self.refuse("it can't be read as a formula")
        return Template(self._node(tree.body, 0), (*self._constants,), (*self._parts,))

    def refuse(self, problem: str, place: int | None = None) -> NoReturn:
        where = ""
        if place is not None:
            before, after = self._text[max(place - 30, 0) : place], self._text[place : place + 30]
            where = f", at character {place + 1}: {before + '▸' + after!r}"
        raise InputError(f"{self._role}: {problem}{where}")

    def refuse_typo(self, name: str, others: Sequence[str], kind: str) -> None:
        spellings = {other.lower(): other for other in others}
        likeness = 0.66 if kind == "function" and len(name) == LEAST_TYPO else 0.74
        for close in get_close_matches(name.lower(), spellings, 1, likeness):
            problem = f"there is no {kind} {name!r}; did you mean {spellings[close]!r}?"
            self.refuse(f"{problem} If not, name it otherwise", self.names[name])

    def _node(self, node: ast.expr, depth: int) -> Expression:
        if depth > MAX_DEPTH:
            self.refuse(f"a formula may be nested {MAX_DEPTH} deep at most", self._place(node))
        result = self._built(node, depth + 1)
        nodes = [*islice(result.walk(), MAX_NODES + 1)]
        if len(nodes) > MAX_NODES or _depth(result) > 3 * MAX_DEPTH:
            self.refuse("it is too large once its functions are written out", self._place(node))
        if all(each.op != "input" for each in nodes):
            nodes = [result := number(evaluate(result, np.empty((1, 0)))[0])]
        if not all(math.isfinite(each.value) for each in nodes):
            self.refuse("this has no finite value", self._place(node))
        return result

    def _built(self, node: ast.expr, depth: int) -> Expression:
        match node:
            case ast.Constant(int() | float() as value) if not isinstance(value, bool):
                return number(value if value < 1e308 else math.inf)
            case ast.Name():
                return self._named(node)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._node(operand, depth)
            case ast.UnaryOp(ast.USub(), operand):
                return _negated(self._node(operand, depth))
            case ast.BinOp(base, ast.Pow(), exponent):
                is_e = (
                    isinstance(base, ast.Name)
                    and base.id == "e"
                    and not places_of("e", self._columns)
                )
                if is_e and not isinstance(exponent, ast.Constant):
                    return call("exp", self._node(exponent, depth))
                return call("pow", self._node(base, depth), self._node(exponent, depth))
            case ast.Compare():
                self.refuse("write a comparison such as a > b as step(a - b)", self._place(node))
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                terms = self._chain(node, depth, ast.Add, ast.Sub)
                return _joined("add", [_negated(t) if minus else t for t, minus in terms])
            case ast.BinOp(op=ast.Mult() | ast.Div()):
                factors = self._chain(node, depth, ast.Mult, ast.Div)
                return _joined("mul", [_inverse(f) if below else f for f, below in factors])
            case ast.Call(ast.Name() as function, args, []):
                return self._called(function, [self._node(arg, depth) for arg in args])
        self.refuse("only numbers, names, functions and + - * / ** are allowed", self._place(node))

    def _chain(
        self, node: ast.expr, depth: int, plain: type, inverse: type
    ) -> list[tuple[Expression, bool]]:
        """The operands of a + b − c, which is no nesting, and whether each is inverted."""
        links = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, plain | inverse):
            links.append((node.right, isinstance(node.op, inverse)))
            node = node.left
        return [(self._node(each, depth), flag) for each, flag in [(node, False), *links[::-1]]]

    def _named(self, node: ast.Name) -> Expression:
        name, place = self._name(node), self._place(node)
        if places := places_of(name, self._columns):
            if places[1:]:
                meant = " or ".join(f"[{self._columns[each]}]" for each in places)
                self.refuse(f"{name!r} may be {meant}", place)
            return column(places[0])
        if name in ("pi", "π"):
            return number(math.pi)
        if self._text[place] == "[":
            self.refuse_typo(name, self._columns, "column")
            self.refuse(f"there is no column {name!r}", place)
        if name not in self._constants:
            self._constants.append(name)
        if len(self._constants) > MAX_CONSTANTS:
            self.refuse(f"a formula may have {MAX_CONSTANTS} constants at most", place)
        return constant(self._constants.index(name))

    def _called(self, function: ast.Name, args: list[Expression]) -> Expression:
        name, place = self._name(function), self._place(function)
        if known := self._known.get(name):
            if len(args) != known.arity:
                self.refuse(f"{name} takes {known.arity} argument{'s' * (known.arity > 1)}", place)
            return substituted(known.body, dict(enumerate(args)))
        if name in self._columns or name in self._constants:
            self.refuse(f"{name!r} is no function; put a * after it", place)
        if places_of(name, self._columns):
            self.refuse(f"{name!r} is a column; leave out its unit, or put a * after it", place)
        if len(name) >= LEAST_TYPO:
            self.refuse_typo(name, [*self._known], "function")
        inputs = [each.value for arg in args for each in arg.walk() if each.op == "input"]
        if inputs and max(inputs) < 0:
            wrong = self._constants[-1 - int(inputs[0])]
            self.refuse_typo(wrong, self._columns, "column")
            problem = f"there is no column {wrong!r} for the unknown function {name}"
            self.refuse(problem, self.names[wrong])
        if not 0 <= max(inputs, default=-1) < FIRST_PART:
            self.refuse(f"the unknown function {name} needs columns, and no part, inside it", place)
        if (part := Part(name, (*args,))) not in self._parts:
            if any(other.name == name for other in self._parts):
                self.refuse(f"{name} must have the same arguments each time", place)
            self._parts.append(part)
        return column(FIRST_PART + self._parts.index(part))

    def _name(self, node: ast.Name) -> str:
        name = self._text.encode()[node.col_offset : node.end_col_offset].decode()
        name = name.removeprefix("[").removesuffix("]")
        self.names.setdefault(name, self._place(node))
        return name

    def _place(self, node: ast.expr) -> int:
        return len(self._text.encode()[: node.col_offset].decode())


def _masked(token: re.Match[str]) -> str:
    """A name of as many bytes, for one that Python wouldn't take, such as [flow rate] or lambda."""
    is_odd = (token[0][0] == "[" and token[0][-1] == "]") or keyword.iskeyword(token[0])
    return "_" * len(token[0].encode()) if is_odd else token[0]


def _depth(node: Expression) -> int:
    return 1 + max(map(_depth, node.args), default=0)


def _joined(op: str, operands: list[Expression]) -> Expression:
    """A flat sum or product, with its numbers as one."""
    flat = [each for node in operands for each in (node.args if node.op == op else [node])]
    numbers = [node.value for node in flat if node.op == "number"]
    rest = [node for node in flat if node.op != "number"]
    value, neutral = (sum(numbers), 0) if op == "add" else (math.prod(numbers), 1)
    rest = [number(value)] * (value != neutral or not rest) + rest
    return call(op, *rest) if len(rest) > 1 else rest[0]


def _negated(node: Expression) -> Expression:
    return _joined("mul", [number(-1), node])


def _inverse(node: Expression) -> Expression:
    if node.op == "number":
        return number(1 / node.value if node.value else math.inf)
    if node.op == "mul":
        return _joined("mul", [*map(_inverse, node.args)])
    if node.op == "pow" and node.args[1].op == "number":
        return call("pow", node.args[0], number(-node.args[1].value))
    return call("pow", node, number(-1))
