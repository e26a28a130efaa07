"""The function tables and constants that the gateware, the golden model and exported C share."""

import math
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

import numpy as np
from numpy.typing import NDArray

from cocgp_hdl.number import Format


class Curve(IntEnum):
    """What is left of each function after range reduction. All rise from (0, 0) to (1, 1)."""

    RECIPROCAL = 0
    LOG = 1
    SINE = 2
    EXP = 3


_DEFINITIONS = {
    Curve.RECIPROCAL: lambda x: 2 - 2 / (1 + x),
    Curve.LOG: lambda x: np.log2(1 + x),
    Curve.SINE: lambda x: np.sin(x * np.pi / 2),
    Curve.EXP: lambda x: np.exp2(x) - 1,
}


@dataclass(frozen=True)
class Tables:
    """Straight segments that follow each curve as closely as `format` calls for.

    A curve's argument has `argument_bits` fraction bits: a segment's index above an offset into
    it. Its value has `value_bits`, and is `base + (slope * offset >> offset_bits - 1)`, except that
    the value at 0 is exactly 0. An entry holds the slope above the base: 36 bits, the width of a
    block RAM, for Q16.16.
    """

    format: Format

    @property
    def precision(self) -> int:
        """Results are within 2 LSB or 2^-precision of their size, whichever is more."""
        return max(min(self.format.width - 1, 18), self.format.fraction - 2)

    @property
    def index_bits(self) -> int:
        return (self.precision - 1) // 2

    @property
    def value_bits(self) -> int:
        return self.precision + 4

    @property
    def argument_bits(self) -> int:
        return self.value_bits + 1

    @property
    def offset_bits(self) -> int:
        return self.argument_bits - self.index_bits

    @property
    def slope_bits(self) -> int:
        return self.value_bits - self.index_bits

    @property
    def turn_bits(self) -> int:
        """Fraction bits of 2/π: enough to keep the phase of the largest argument."""
        return max(self.format.width + 1, self.log2_e_bits)

    @property
    def two_over_pi(self) -> int:
        return round(2 / math.pi * 2**self.turn_bits)

    @property
    def log2_e_bits(self) -> int:
        return self.value_bits + 4

    @property
    def log2_e(self) -> int:
        return round(math.log2(math.e) * 2**self.log2_e_bits)

    @property
    def ln_2_bits(self) -> int:
        return min(self.format.width - 1, self.log2_e_bits)

    @property
    def ln_2(self) -> int:
        return round(math.log(2) * 2**self.ln_2_bits)

    def entries(self, curve: Curve) -> NDArray[np.int64]:
        return _segments(curve, self.index_bits, self.value_bits)


@cache
def _segments(curve: Curve, index_bits: int, value_bits: int) -> NDArray[np.int64]:
    along = np.linspace(0, 1, 17)
    x = (np.arange(1 << index_bits)[:, None] + along) / (1 << index_bits)
    y = _DEFINITIONS[curve](x) * (1 << value_bits)
    slope = np.rint((y[:, -1] - y[:, 0]) / 2)
    gap = y - 2 * slope[:, None] * along
    # Centring each line on its curve halves the error; the half makes up for truncating.
    base = np.rint((gap.min(axis=1) + gap.max(axis=1)) / 2 + 0.5).clip(min=0)
    return slope.astype(np.int64) << value_bits | base.astype(np.int64)
