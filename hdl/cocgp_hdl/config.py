"""The parameters of a generated core."""

from dataclasses import dataclass, field

from cocgp_hdl.errors import ConfigError
from cocgp_hdl.number import Format

MAX_LANES = 64

# Each of these sizes is a power of two in its range.
SIZE_RANGES = {
    "nodes": (4, 64),
    "inputs": (2, 16),
    "constants": (2, 16),
    "pool_rows": (32, 1024),
    "subset_rows": (64, 1024),
    "queue_bytes": (1024, 16384),
    "reply_bytes": (512, 16384),
}


@dataclass(frozen=True)
class CoreConfig:
    lanes: int = 1
    format: Format = field(default_factory=Format)
    nodes: int = 32
    inputs: int = 8
    constants: int = 8
    pool_rows: int = 256
    subset_rows: int = 256
    queue_bytes: int = 16384  # commands that wait on the chip while lanes run
    reply_bytes: int = 4096  # replies that the host has yet to acknowledge

    def check(self) -> None:
        """Refuses a configuration that the gateware can't be generated for."""
        if not 1 <= self.lanes <= MAX_LANES:
            raise ConfigError(f"a core has 1 to {MAX_LANES} lanes, not {self.lanes}")
        for name, (least, most) in SIZE_RANGES.items():
            size = getattr(self, name)
            if not least <= size <= most or size.bit_count() != 1:
                raise ConfigError(
                    f"a core's {name} is a power of two from {least} to {most}, not {size}"
                )
