"""The built-in operators. Their kernels are in `kernels.py`, so that predicting needs no Numba."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import reduce
from typing import Any

import numpy as np

from cocgp.arrays import Floats
from cocgp.errors import InputError
from cocgp_hdl.opcodes import Opcode

MAX_MULTIPLIED_POWER = 8


class Shape(Enum):
    """How to bound a function of one argument on an interval."""

    MONOTONIC = auto()
    EVEN = auto()  # and monotonic in |x|
    WAVE = auto()  # sin and cos
    BRANCHED = auto()  # tan: rising between poles that lie π apart
    UNKNOWN = auto()  # written in Python, so it can only be sampled


@dataclass(frozen=True)
class Operator:
    name: str
    arity: int
    evaluate: Callable[..., Any]  # on NumPy arrays; it takes `out`, as a ufunc does
    shape: Shape | None = None  # None: `auto` writes it as a sum, product or power, or not at all
    nats: float = 3.0  # how surprising it is in a formula: minus the log of its prior probability
    spellings: Mapping[str, str] = field(default_factory=dict, hash=False)
    address: int = 0  # of the machine code of one that was written in Python

    @staticmethod
    def of(function: Callable[[float], float], c: str = "", python: str = "") -> "Operator":
        """From a Python function of one number, which Numba compiles. `c` and `python` spell a call
        for those exports, with {0} for the argument."""
        from cocgp.operators.own import compiled

        return compiled(function, c, python)

    @property
    def opcode(self) -> int:
        return list(OPERATORS).index(self.name)

    def spelling(self, language: str) -> str:
        """A call in `c` or `python`, with {0} and {1} standing for the arguments."""
        arguments = ", ".join(f"{{{place}}}" for place in range(self.arity))
        prefix = "np." if language == "python" else ""
        return self.spellings.get(language, f"{prefix}{self.name}({arguments})")


def _power(base: Any, exponent: Any, out: Floats | None = None) -> Any:
    if np.ndim(exponent) or exponent * 2 % 1 or not 0 < abs(exponent) <= MAX_MULTIPLIED_POWER:
        return np.power(base, exponent, out=out)
    whole, half = divmod(abs(exponent), 1)
    product = reduce(np.multiply, [base] * int(whole) + ([np.sqrt(base)] if half else []))
    return product if exponent > 0 else np.divide(1, product, out=out)


def _erf(x: Any, out: Floats | None = None) -> Any:
    from scipy.special import erf

    return erf(x, out=out)


def _sigmoid(x: Any, out: Floats | None = None) -> Any:
    return np.divide(1, 1 + np.exp(-x), out=out)


def _step(x: Any, out: Floats | None = None) -> Any:
    return np.heaviside(x, 0.0, out=out)


def _ramp(x: Any, out: Floats | None = None) -> Any:
    return np.maximum(x, 0.0, out=out)


def _spelt(c: str, python: str) -> dict[str, str]:
    return {"c": c, "python": python}


_MONOTONIC = Shape.MONOTONIC
_USUAL = [  # the core's functions come first, in the order of their opcodes
    Operator("add", 2, np.add),
    Operator("sub", 2, np.subtract),
    Operator("mul", 2, np.multiply),
    Operator("div", 2, np.divide),
    Operator("sin", 1, np.sin, Shape.WAVE),
    Operator("cos", 1, np.cos, Shape.WAVE),
    Operator("exp", 1, np.exp, _MONOTONIC, nats=1.5),
    Operator("log", 1, np.log, _MONOTONIC, nats=2.5),
    Operator("sqrt", 1, np.sqrt),
    Operator("square", 1, np.square),
    Operator("abs", 1, np.abs, Shape.EVEN, spellings={"c": "fabs({0})"}),
    Operator("tanh", 1, np.tanh, _MONOTONIC, nats=4.0),
    Operator("pow", 2, _power, spellings={"python": "np.power({0}, {1})"}),
]
_ON_REQUEST = [  # whoever asks for one expects it, so it is no surprise
    Operator("tan", 1, np.tan, Shape.BRANCHED, 1.5),
    Operator("atan", 1, np.arctan, _MONOTONIC, 1.5, {"python": "np.arctan({0})"}),
    Operator("asin", 1, np.arcsin, _MONOTONIC, 1.5, {"python": "np.arcsin({0})"}),
    Operator("erf", 1, _erf, _MONOTONIC, 1.5, {"python": "np.vectorize(math.erf)({0})"}),
    Operator(
        "sigmoid",
        1,
        _sigmoid,
        _MONOTONIC,
        1.5,
        _spelt("(1 / (1 + exp(-({0}))))", "(1 / (1 + np.exp(-({0}))))"),
    ),
    Operator(
        "step",
        1,
        _step,
        _MONOTONIC,
        1.5,
        _spelt("({0} > 0 ? 1.0 : {0} <= 0 ? 0.0 : NAN)", "np.heaviside({0}, 0)"),
    ),
    # C's fmin and fmax would hide an undefined argument.
    Operator(
        "min",
        2,
        np.minimum,
        None,
        1.5,
        _spelt("({0} < {1} || {0} != {0} ? {0} : {1})", "np.minimum({0}, {1})"),
    ),
    Operator(
        "max",
        2,
        np.maximum,
        None,
        1.5,
        _spelt("({0} > {1} || {0} != {0} ? {0} : {1})", "np.maximum({0}, {1})"),
    ),
    # `auto` writes min and max with this, and prints it as they are.
    Operator(
        "ramp", 1, _ramp, _MONOTONIC, 1.5, _spelt("({0} < 0 ? 0.0 : {0})", "np.maximum({0}, 0)")
    ),
]

OWN: dict[str, Operator] = {}  # those that this process has compiled from Python


class _Table(dict[str, Operator]):
    """It lists the built-in operators, but finds the others too."""

    def __missing__(self, name: str) -> Operator:
        return OWN[name]


OPERATORS = _Table({operator.name: operator for operator in (*_USUAL, *_ON_REQUEST)})
DEFAULT_FUNCTIONS = tuple(operator.name for operator in _USUAL)
CORE_FUNCTIONS = tuple(opcode.name.lower() for opcode in Opcode)


def plain_name(name: str) -> str:
    """A Python function's full name ends in a digest of what it computes."""
    return name.partition("#")[0]


def own_functions(functions: Iterable[Any] | None) -> list[Operator]:
    """Those that aren't names."""
    own = (each for each in functions or () if not isinstance(each, str))
    return [each if isinstance(each, Operator) else Operator.of(each) for each in own]


def checked_functions(names: Iterable[str]) -> tuple[str, ...]:
    """The named functions once each, in the table's order."""
    wanted = set(names)
    if unknown := sorted(wanted - set(OPERATORS)):
        raise InputError(f"unknown function {unknown[0]!r}; choose from {', '.join(OPERATORS)}")
    if not wanted:
        raise InputError(f"no functions given; choose from {', '.join(OPERATORS)}")
    return tuple(name for name in OPERATORS if name in wanted)
