"""The benches' configurations. They lie either side of the default, which `sim` covers."""

from cocgp_hdl.config import CoreConfig
from cocgp_hdl.number import Format

LARGE = CoreConfig(format=Format(16, 20), nodes=64, inputs=16, pool_rows=512, subset_rows=128)
SMALL = CoreConfig(
    lanes=2,
    format=Format(8, 8),
    nodes=8,
    inputs=4,
    constants=16,
    pool_rows=128,
    subset_rows=64,
    queue_bytes=1024,
    reply_bytes=512,
)
