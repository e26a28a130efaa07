"""The core's saturating fixed-point number format."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cocgp_hdl.errors import ConfigError

MIN_INTEGER_BITS = 4
MAX_INTEGER_BITS = 24
MIN_FRACTION_BITS = 4
MAX_FRACTION_BITS = 24
MAX_WIDTH = 36


@dataclass(frozen=True)
class Format:
    """Two's complement Q`integer`.`fraction`; the sign bit counts as an integer bit."""

    integer: int = 16
    fraction: int = 16

    def __post_init__(self) -> None:
        if not (
            MIN_INTEGER_BITS <= self.integer <= MAX_INTEGER_BITS
            and MIN_FRACTION_BITS <= self.fraction <= MAX_FRACTION_BITS
            and self.width <= MAX_WIDTH
        ):
            raise ConfigError(
                f"format {self} is not supported: it needs {MIN_INTEGER_BITS} to "
                f"{MAX_INTEGER_BITS} integer bits, {MIN_FRACTION_BITS} to {MAX_FRACTION_BITS} "
                f"fraction bits and at most {MAX_WIDTH} in all"
            )

    @classmethod
    def parse(cls, text: str) -> "Format":
        match = re.fullmatch(r"[Qq](\d{1,3})\.(\d{1,3})", text.strip())
        if not match:
            raise ConfigError(f"{text!r} is not a number format; write it like Q16.16")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"Q{self.integer}.{self.fraction}"

    @property
    def width(self) -> int:
        return self.integer + self.fraction

    @property
    def one(self) -> int:
        return 1 << self.fraction

    @property
    def lowest(self) -> int:
        return -(1 << self.width - 1)

    @property
    def highest(self) -> int:
        return (1 << self.width - 1) - 1

    def encode(self, values: ArrayLike) -> NDArray[np.int64]:
        """The nearest raw words, saturated."""
        scaled = np.rint(np.asarray(values, dtype=np.float64) * self.one)
        return np.clip(scaled, self.lowest, self.highest).astype(np.int64)

    def decode(self, words: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(words, dtype=np.float64) / self.one
