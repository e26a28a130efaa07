"""Turns rules, rows and programs into the core's commands, and its replies into reports."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cocgp.cgp.genome import Grid, Program
from cocgp.devices.base import MAX_GENERATIONS, MAX_WORK, Epoch, Loss, Report, Rules
from cocgp.errors import InputError
from cocgp_hdl.commands import (
    MAX_GENERATION_MUTATIONS,
    MUTATIONS_BITS,
    SEED_BITS,
    Kind,
    Layouts,
    Part,
    Space,
)
from cocgp_hdl.config import CoreConfig
from cocgp_hdl.record import whole_bytes

GRIDS_REMEMBERED = 256


class Write(NamedTuple):
    """Items for consecutive addresses of a space."""

    space: Space
    items: bytes
    item_bytes: int = 1
    address: int = 0


START = Write(Space.START, b"\0")


class GeneCodes(NamedTuple):
    """A grid's genes on the chip. Tables hold 256 functions and then 256 sources."""

    addresses: NDArray[np.int64]
    table: NDArray[np.int64]  # where each gene's half of the tables starts
    codes: NDArray[np.uint8]
    values: NDArray[np.int16]


class Encoding:
    def __init__(self, config: CoreConfig) -> None:
        self._config, self._format = config, config.format
        self.layouts = Layouts(config)
        self._gene_codes = lru_cache(GRIDS_REMEMBERED)(self._find_gene_codes)
        self.report_bytes = self.layouts.summary.bytes + self.layouts.genes

    def command(self, write: Write, lanes: Iterable[int]) -> bytes:
        header = self.layouts.command.pack(
            space=write.space,
            item_bytes=write.item_bytes,
            address=write.address,
            last=len(write.items) // write.item_bytes - 1,
            lanes=sum(1 << lane for lane in set(lanes)),
        )
        return header + write.items

    def read_summary(self, lane: int) -> bytes:
        return self._read(Space.READ_SUMMARY, self.layouts.summary.bytes, lane)

    def read_report(self, lane: int) -> bytes:
        return self.read_summary(lane) + self._read(Space.READ_GENES, self.layouts.genes, lane)

    def rules(self, rules: Rules) -> list[Write]:
        _check(rules)
        grid, layouts = rules.grid, self.layouts
        goal = -math.inf if rules.goal is None else rules.goal * self._format.one
        max_active = grid.nodes if rules.max_active is None else rules.max_active
        packed = layouts.rules.pack(
            nodes=grid.nodes,
            genes=len(grid.choices),
            inputs=grid.inputs,
            terminals=grid.terminals,
            sources=grid.choices[-1],
            functions=len(grid.functions),
            opcodes=sum(code << 3 * index for index, code in enumerate(grid.opcodes.tolist())),
            offspring=rules.offspring,
            mutations=rules.mutations,
            max_active=min(max_active, grid.nodes),
            count_misses=rules.loss == Loss.HITS,
            tolerance=int(self._format.encode(rules.tolerance)),
            node_cost=int(self._format.encode(rules.node_cost)),
            has_goal=goal >= 0,
            goal=math.floor(min(max(goal, 0), 2**layouts.score_bits - 1)),
        )
        first_sources = slice(grid.nodes, 2 * grid.nodes)
        reaches = b"".join(
            layouts.reach.pack(choices=choices, skip=skip)
            for choices, skip in zip(
                grid.choices[first_sources].tolist(),
                grid.skips[first_sources].tolist(),
                strict=True,
            )
        )
        return [Write(Space.RULES, packed), Write(Space.REACH, reaches, layouts.reach.bytes)]

    def words(self, space: Space, values: ArrayLike, column: int = 0) -> Write:
        size = self.layouts.word_bytes
        items = _little_endian(self._format.encode(values), size)
        return Write(space, items, size, column * self._config.pool_rows)

    def subset(self, rows: NDArray[np.int64]) -> Write:
        size = whole_bytes(self.layouts.row_bits)
        return Write(Space.SUBSET, _little_endian(rows, size), size)

    def genes(self, grid: Grid, genes: NDArray[np.int16]) -> Write:
        coding = self._gene_codes(grid)
        image = np.zeros(self.layouts.genes, np.uint8)
        image[coding.addresses] = coding.codes[coding.table + genes]
        return Write(Space.GENES, image.tobytes())

    def seed(self, seed: int) -> Write:
        return Write(Space.SEED, seed.to_bytes(SEED_BITS // 8, "little"), SEED_BITS // 8)

    def budget(self, epoch: Epoch) -> Write:
        if not (0 <= epoch.generations <= MAX_GENERATIONS and 0 <= epoch.work <= MAX_WORK):
            raise InputError(
                f"an epoch has at most {MAX_GENERATIONS} generations and {MAX_WORK} of work"
            )
        packed = self.layouts.budget.pack(generations=epoch.generations, work=epoch.work)
        return Write(Space.BUDGET, packed)

    def score(self, summary: bytes) -> float:
        return self.layouts.summary.unpack(summary)["score"] / self._format.one

    def report(self, raw: bytes, grid: Grid, constants: tuple[float, ...]) -> Report:
        summary, coding = self.layouts.summary, self._gene_codes(grid)
        counts = summary.unpack(raw)
        image = np.frombuffer(raw, np.uint8, offset=summary.bytes)
        program = Program(coding.values[coding.table + image[coding.addresses]], constants)
        return Report(program, counts.pop("score") / self._format.one, **counts)

    def _read(self, space: Space, count: int, lane: int) -> bytes:
        return self.layouts.command.pack(
            space=space, item_bytes=0, address=0, last=count - 1, lanes=1 << lane
        )

    def _find_gene_codes(self, grid: Grid) -> GeneCodes:
        counts = {Kind.INPUT: grid.inputs, Kind.CONSTANT: grid.constants, Kind.NODE: grid.nodes}
        sources = [
            self.layouts.source.const({"kind": kind, "index": index}).as_bits()
            for kind, count in counts.items()
            for index in range(count)
        ]
        codes, values = np.zeros((2, 256), np.uint8), np.zeros((2, 256), np.int16)
        for half, used in enumerate((grid.opcodes.tolist(), sources)):
            codes[half, : len(used)] = used
            values[half, used] = np.arange(len(used))
        parts, nodes = np.divmod(np.arange(len(grid.choices)), grid.nodes)
        table = np.where(parts == Part.FUNCTION, 0, 256)
        return GeneCodes(parts * self._config.nodes + nodes, table, codes.ravel(), values.ravel())


def _little_endian(integers: NDArray[np.int64], size: int) -> bytes:
    return np.ascontiguousarray(integers, "<i8").view(np.uint8).reshape(-1, 8)[:, :size].tobytes()


def _check(rules: Rules) -> None:
    most = 2**MUTATIONS_BITS - 1
    if not 1 <= rules.mutations <= most:
        raise InputError(
            f"the core makes 1 to {most} mutations an offspring, not {rules.mutations}"
        )
    if not 1 <= rules.offspring * rules.mutations <= MAX_GENERATION_MUTATIONS:
        raise InputError(
            f"on the core, offspring × mutations is 1 to {MAX_GENERATION_MUTATIONS}, "
            f"not {rules.offspring} × {rules.mutations}"
        )
    if len(set(rules.grid.functions)) < len(rules.grid.functions):
        raise InputError("the core takes each function only once")
    if not all(value >= 0 for value in (rules.tolerance, rules.node_cost, rules.max_active or 0)):
        raise InputError("the core takes no negative tolerance, node cost or limit of size")
