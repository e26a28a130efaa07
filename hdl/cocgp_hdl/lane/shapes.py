"""What travels between lanes, and between the stages of one."""

from amaranth import Value
from amaranth.lib import data

from cocgp_hdl.commands import LOG_DEPTH, Layouts, Part, Space
from cocgp_hdl.config import CoreConfig
from cocgp_hdl.opcodes import Opcode

TILE_BITS = 5  # a tile of 32 rows outlasts the trip from reading operands to writing the result
TILE = 2**TILE_BITS
TICKETS = 16  # offspring that may be prepared ahead of selection

# What the scorer should do with a result.
MARKS = data.StructLayout(
    {
        "scored": 1,  # the output node, at a row that is no padding
        "closing": 1,  # the program's last such row
        "opening": 1,  # the program's very first issue
        "charged": 1,  # a node's first issue, which incurs its cost
    }
)


class Shapes(Layouts):
    def __init__(self, config: CoreConfig) -> None:
        super().__init__(config)
        self.config = config

        # One item of a command, as a lane sees it: a strobe for each space.
        self.access = data.StructLayout(
            {"spaces": max(Space) + 1, "address": self.address_bits, "data": self.data_bits}
        )
        # Each lane takes the lowest bit of `lanes`, and hands the rest on a clock later.
        self.bus = data.StructLayout(
            {
                "space": Space,
                "address": self.address_bits,
                "data": self.data_bits,
                "lanes": config.lanes,
                "abort": 1,
                "busy": 1,
                "replying": 1,
                "reply": 8,
            }
        )

        self.place = data.StructLayout({"node": self.node_bits, "part": Part})
        self.mutation = data.StructLayout(
            {"place": self.place, "value": self.source.size, "last": 1}
        )
        self.node = data.StructLayout({"op": Opcode, "first": self.source, "second": self.source})
        self.instruction = data.StructLayout({"genes": self.node, "node": self.node_bits})
        self.issue = data.StructLayout(
            {
                "instruction": self.instruction,
                "row": range(config.subset_rows),
                "marks": MARKS,
            }
        )
        self.log_position = range(LOG_DEPTH)

        # An offspring that waits for selection.
        self.ticket = data.StructLayout(
            {
                "changed": 1,
                "origin": self.log_position,  # where its mutations start
                "active": config.nodes,
            }
        )


def is_binary(op: Value) -> Value:
    return op.matches(*(code for code in Opcode if code.arity == 2))
