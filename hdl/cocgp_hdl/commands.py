"""What the command and reply streams hold. A command reads or writes one space of some lanes."""

import zlib
from enum import IntEnum

from amaranth.lib import data
from amaranth.utils import exact_log2

from cocgp_hdl.config import SIZE_RANGES, CoreConfig
from cocgp_hdl.number import Format
from cocgp_hdl.opcodes import Loss, Opcode
from cocgp_hdl.record import Record, whole_bytes

VERSION = 2  # raise it with any change to what the core computes

SEED_BITS = 32
MUTATIONS_BITS = 7
OFFSPRING_BITS = 10


class Space(IntEnum):
    NONE = 0
    RULES = 1
    REACH = 2
    INPUTS = 3
    TARGET = 4
    CONSTANTS = 5
    SUBSET = 6
    GENES = 7
    SEED = 8
    BUDGET = 9
    START = 10
    READ_GENES = 11
    READ_SUMMARY = 12
    OUTPUT = 13


class Part(IntEnum):
    """Which gene of a node. A gene's number is its part times the grid's nodes, plus its node."""

    FUNCTION = 0
    FIRST = 1
    SECOND = 2
    OUTPUT = 3


# The first reply after a hello. Its layout is the same for every configuration.
IDENTITY = Record(fingerprint=32, lanes=8, integer=8, fraction=8, **dict.fromkeys(SIZE_RANGES, 16))


class Layouts:
    """The layouts whose widths follow from a configuration."""

    def __init__(self, config: CoreConfig) -> None:
        config.check()
        width = config.format.width
        terminals = config.inputs + config.constants
        self.node_bits = exact_log2(config.nodes)
        self.row_bits = exact_log2(config.pool_rows)
        self.word_bytes = whole_bytes(width)
        self.data_bits = max(width, SEED_BITS)
        self.address_bits = max(exact_log2(config.inputs) + self.row_bits, 10)
        # Each error is under 2^width, and all the node costs together are less than all the errors.
        self.score_bits = width + exact_log2(config.subset_rows) + 1
        source_bits = (terminals + config.nodes).bit_length()

        self.command = Record(
            space=4,
            item_bytes=3,
            address=self.address_bits,
            last=self.address_bits,  # the number of items, less one
            lanes=config.lanes,
        )
        self.rules = Record(
            nodes=config.nodes.bit_length(),
            genes=(3 * config.nodes + 1).bit_length(),
            inputs=config.inputs.bit_length(),
            terminals=terminals.bit_length(),
            sources=source_bits,
            functions=len(Opcode).bit_length(),
            opcodes=3 * len(Opcode),
            offspring=OFFSPRING_BITS,
            mutations=MUTATIONS_BITS,
            max_active=config.nodes.bit_length(),
            loss=max(Loss).bit_length(),
            tolerance=width - 1,
            node_cost=width - 1,
            has_goal=1,
            goal=self.score_bits,
        )
        self.reach = Record(choices=source_bits, skip=self.node_bits)
        self.budget = Record(generations=16, nodes=32)

        # A terminal's top index bit is 0 for an input, and 1 for a constant.
        self.index_bits = exact_log2(max(config.nodes, 2 * config.inputs, 2 * config.constants))
        self.source = data.StructLayout({"index": self.index_bits, "is_node": 1})
        self.genes = data.StructLayout({"op": Opcode, "first": self.source, "second": self.source})
        self.node = data.StructLayout({"genes": self.genes, "active": 1})
        self.node_bytes = 2 if self.node.size <= 16 else 4
        self.summary = Record(
            score=self.score_bits,
            generations=16,
            evaluations=16 + OFFSPRING_BITS,
            nodes=16 + OFFSPRING_BITS + self.node_bits,  # the active nodes of those programs
            output=self.source.size,
        )


def fingerprint() -> int:
    """Changes with the version and with the layouts, so that a stale bitstream is noticed."""
    layouts = Layouts(CoreConfig())
    records = (layouts.command, layouts.rules, layouts.reach, layouts.budget, layouts.summary)
    spaces = [(space.name, space.value) for space in Space]
    return zlib.crc32(repr((VERSION, spaces, [record.spans for record in records])).encode())


def pack_identity(config: CoreConfig) -> bytes:
    return IDENTITY.pack(
        fingerprint=fingerprint(),
        lanes=config.lanes,
        integer=config.format.integer,
        fraction=config.format.fraction,
        **{name: getattr(config, name) for name in SIZE_RANGES},
    )


def unpack_identity(raw: bytes) -> CoreConfig | None:
    """The core's configuration, or None if its gateware is of another version."""
    fields = IDENTITY.unpack(raw)
    if fields.pop("fingerprint") != fingerprint():
        return None
    return CoreConfig(format=Format(fields.pop("integer"), fields.pop("fraction")), **fields)
