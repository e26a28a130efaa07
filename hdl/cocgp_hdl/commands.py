"""What the command and reply streams hold. A command reads or writes one space of some lanes."""

import zlib
from enum import IntEnum

from amaranth.lib import data
from amaranth.utils import exact_log2

from cocgp_hdl.config import SIZE_RANGES, CoreConfig
from cocgp_hdl.number import Format
from cocgp_hdl.opcodes import Opcode
from cocgp_hdl.record import Record, whole_bytes

VERSION = 1  # raise it with any change to what the core computes

SEED_BITS = 32
MUTATIONS_BITS = 7
BEST_CORRELATION = 8  # a correlation's score is this plus a log, and never below zero
LOG_DEPTH = 1024  # mutations that a lane remembers
MAX_GENERATION_MUTATIONS = 1000  # a generation's must all fit, with a little to spare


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


class Part(IntEnum):
    """Which gene of a node. A gene's address is its part times the core's nodes, plus its node."""

    FUNCTION = 0
    FIRST = 1
    SECOND = 2
    OUTPUT = 3


class Kind(IntEnum):
    """What a source names."""

    INPUT = 0
    CONSTANT = 1
    NODE = 2
    ZERO = 3  # never in a genome; a program that is one terminal runs as terminal + 0


# The first reply after a hello. Its layout is the same for every configuration.
IDENTITY = Record(fingerprint=32, lanes=8, integer=8, fraction=8, **dict.fromkeys(SIZE_RANGES, 16))


class Layouts:
    """The layouts whose widths follow from a configuration."""

    def __init__(self, config: CoreConfig) -> None:
        config.check()
        width = config.format.width
        terminals = config.inputs + config.constants
        self.genes = 3 * config.nodes + 1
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
            genes=self.genes.bit_length(),
            inputs=config.inputs.bit_length(),
            terminals=terminals.bit_length(),
            sources=source_bits,
            functions=len(Opcode).bit_length(),
            opcodes=3 * len(Opcode),
            offspring=MAX_GENERATION_MUTATIONS.bit_length(),
            mutations=MUTATIONS_BITS,
            max_active=config.nodes.bit_length(),
            count_misses=1,
            tolerance=width - 1,
            node_cost=width - 1,
            has_goal=1,
            goal=self.score_bits,
        )
        self.reach = Record(choices=source_bits, skip=self.node_bits)
        self.budget = Record(generations=16, work=32)
        self.summary = Record(
            score=self.score_bits, generations=16, evaluations=26, node_evaluations=33
        )
        self.index_bits = exact_log2(max(config.nodes, config.inputs, config.constants))
        self.source = data.StructLayout({"index": self.index_bits, "kind": Kind})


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
