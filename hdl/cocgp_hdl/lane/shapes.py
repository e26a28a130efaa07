"""What travels between lanes, and between the stages of one."""

from enum import IntEnum

from amaranth import Value
from amaranth.lib import data
from amaranth.utils import exact_log2

from cocgp_hdl.commands import Layouts, Part, Space
from cocgp_hdl.config import CoreConfig
from cocgp_hdl.opcodes import Opcode

TILE_BITS = 3
TILE = 2**TILE_BITS  # rows that an instruction is issued for at a time
TURNS = 4  # tiles that are issued before the first one's results can be read
CACHED_TILES = 2  # the parent's values are kept if the subset is no longer than this
TICKETS = 16  # offspring are numbered modulo this, so one fewer may await selection


class Kind(IntEnum):
    """Where an operand comes from."""

    ZERO = 0
    INPUT = 1
    CONSTANT = 2
    RESULT = 3
    TARGET = 4  # index 0 is the target, and 1 the weight
    SUM = 5  # from the correlation scorer


class Step(IntEnum):
    """What an issue computes. Only a correlation goes past the program's own nodes."""

    NODE = 0
    WEIGH = 1
    MEAN = 2
    MATCH = 3
    SQUARE = 4  # the last step at each row; the rest run once for a program
    LESS_MEAN = 5
    LOG_SPREAD = 6
    LESS_MATCH = 7
    LOG_LEFT = 8


class Shapes(Layouts):
    def __init__(self, config: CoreConfig) -> None:
        super().__init__(config)
        self.config = config
        self.ring_bits = self.node_bits + 1
        self.tile_bits = exact_log2(config.subset_rows) - TILE_BITS
        self.row = range(config.subset_rows)
        self.size = range(config.nodes + 1)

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
            {
                "place": self.place,
                "value": self.source.size,
                "last": 1,  # of its offspring
                "closing": 1,  # that offspring is the last of its generation
            }
        )
        # A genome's nodes lie in a slot of the breeder's memory, so this stands for all of it.
        self.genome = data.StructLayout({"slot": range(2 * TICKETS), "output": self.source})
        self.ticket = data.StructLayout(
            {
                "genome": self.genome,
                "size": self.size,  # active nodes
                "changed": 1,  # an active gene differs from the parent's
                "runs": 1,  # it is to be evaluated
                "closing": 1,
            }
        )
        self.active_node = data.StructLayout(
            {
                "genes": self.genes,
                "node": self.node_bits,
                "altered": 1,  # it differs from the parent's node, or that one is inactive
                "lone": 1,  # the output is a terminal, which runs as `genes.first` + 0
            }
        )
        # A fresh operand is the result of the instruction at `index`. Any other is a source.
        self.renamed = data.StructLayout(
            {"index": max(self.ring_bits, self.source.size), "fresh": 1}
        )
        self.instruction = data.StructLayout(
            {
                "op": Opcode,
                "first": self.renamed,
                "second": self.renamed,
                "node": self.node_bits,
                "lone": 1,
                "last": 1,
            }
        )
        self.job = data.StructLayout(
            {"ticket": range(TICKETS), "start": self.ring_bits, "tile": self.tile_bits}
        )

        # Results are stored in tiles too: TURNS for each node.
        self.result_bits = self.node_bits + exact_log2(TURNS)
        self.operand = data.StructLayout(
            {"index": max(self.result_bits, self.index_bits), "kind": Kind}
        )
        # One instruction on one tile. It holds still while `ticks` counts the rows, one-hot.
        self.burst = data.StructLayout(
            {
                "valid": 1,
                "job": self.job,
                "step": Step,
                "op": Opcode,
                "first": self.operand,
                "second": self.operand,
                "stored": 1,
                "destination": self.result_bits,
                "scored": 1,  # the tally takes this burst's terms
                "opening": 1,  # and they are the job's first
                "final": 1,  # or its last
            }
        )
        self.issue = data.StructLayout(
            {"burst": self.burst, "ticks": TILE, "row": TILE_BITS, "counted": 1}
        )


def is_binary(op: Value) -> Value:
    return op.matches(*(code for code in Opcode if code.arity == 2))
