"""Operands that probe the arithmetic, for the units' benches and the golden model's tests."""

import math

import numpy as np

from cocgp_hdl.number import Format
from cocgp_hdl.opcodes import Opcode


def edge_words(format: Format) -> np.ndarray:
    """Zero, the limits, and the words on both sides of each place where a unit changes course."""
    powers = [2.0**exponent for exponent in range(-format.fraction, format.integer)]
    exp_limits = [math.log(2) * n for n in (format.integer - 1, format.integer - 2)]
    exp_limits += [math.log(2) * (format.fraction + n) for n in range(3)]
    quadrants = [math.pi / 2 * n for n in range(1, 6)]
    centres = format.encode([0, *powers, *exp_limits, *quadrants])
    words = centres[:, None] + [-1, 0, 1]
    return np.unique(np.clip([words, -words], format.lowest, format.highest))


def random_words(format: Format, count: int, rng: np.random.Generator) -> np.ndarray:
    """Every magnitude is equally likely."""
    words = rng.integers(format.lowest, format.highest, count, endpoint=True)
    return words >> rng.integers(format.width, size=count)


def operands(format: Format, opcode: Opcode, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each edge word against the most awkward ones, both ways round, then `count` random pairs."""
    rng = np.random.default_rng(opcode)
    awkward = [0, -1, format.one, format.lowest, format.highest] if opcode.arity == 2 else [-1]
    edges, partners = (grid.ravel() for grid in np.meshgrid(edge_words(format), awkward))
    a, b = [edges, random_words(format, count, rng)], [partners, random_words(format, count, rng)]
    if opcode.arity == 2:
        a, b = [*a, partners], [*b, edges]
    return np.concatenate(a), np.concatenate(b)
