"""The parameters of a generated core."""

from dataclasses import dataclass, field

from cocgp_hdl.number import Format


@dataclass(frozen=True)
class CoreConfig:
    lanes: int = 1
    format: Format = field(default_factory=Format)
    nodes: int = 32
    inputs: int = 8
    constants: int = 8
    pool_rows: int = 256
    subset_rows: int = 256
