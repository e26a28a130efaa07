"""Turns rules, rows and programs into the core's commands, and its replies into reports."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cocgp.arrays import Indices
from cocgp.cgp.correlation import unit_words
from cocgp.cgp.genome import Grid, Program
from cocgp.devices.base import MAX_GENERATIONS, MAX_WORK, Epoch, Loss, Report, Rules, Target
from cocgp.errors import InputError
from cocgp_hdl.commands import MUTATIONS_BITS, OFFSPRING_BITS, SEED_BITS, Layouts, Space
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

    table: NDArray[np.int64]  # where each gene's half of the tables starts
    codes: NDArray[np.int64]
    values: NDArray[np.int16]


class Encoding:
    def __init__(self, config: CoreConfig) -> None:
        self._config, self._format = config, config.format
        self.layouts = Layouts(config)
        self._gene_codes = lru_cache(GRIDS_REMEMBERED)(self._find_gene_codes)
        fields = [field for _, field in self.layouts.genes]
        self._shifts = np.array([[field.offset] for field in fields])
        self._masks = np.array([[2**field.width - 1] for field in fields])
        self._node = np.dtype(f"<u{self.layouts.node_bytes}")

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

    def read_report(self, lane: int, grid: Grid) -> bytes:
        genes = self._read(Space.READ_GENES, grid.nodes * self.layouts.node_bytes, lane)
        return self.read_summary(lane) + genes

    def report_bytes(self, grid: Grid) -> int:
        return self.layouts.summary.bytes + grid.nodes * self.layouts.node_bytes

    def rules(self, rules: Rules) -> list[Write]:
        _check(rules)
        grid, layouts = rules.grid, self.layouts
        goal = rules.raw_goal(self._format)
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
            loss=rules.loss,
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
        return self._integers(space, self._format.encode(values), column)

    def target(self, target: Target, loss: Loss, subset: Indices) -> list[Write]:
        if loss != Loss.PROJECTED:
            return [self.words(Space.TARGET, target.values)]
        vectors = unit_words(self._format, target.values, target.weight, subset)
        return [self._integers(Space.TARGET, words, at) for at, words in enumerate(vectors)]

    def subset(self, rows: Indices) -> Write:
        size = whole_bytes(self.layouts.row_bits)
        return Write(Space.SUBSET, _little_endian(rows, size), size)

    def genes(self, grid: Grid, genes: NDArray[np.int16]) -> list[Write]:
        coding = self._gene_codes(grid)
        codes = coding.codes[coding.table + genes]
        nodes = (codes[:-1].reshape(-1, grid.nodes) << self._shifts).sum(axis=0)
        size = whole_bytes(self.layouts.genes.size)
        return [
            Write(Space.GENES, _little_endian(nodes, size), size),
            Write(Space.OUTPUT, bytes([codes[-1]])),
        ]

    def seed(self, seed: int) -> Write:
        return Write(Space.SEED, seed.to_bytes(SEED_BITS // 8, "little"), SEED_BITS // 8)

    def budget(self, epoch: Epoch, rows: int) -> Write:
        if not (0 <= epoch.generations <= MAX_GENERATIONS and 0 <= epoch.work <= MAX_WORK):
            raise InputError(
                f"an epoch has at most {MAX_GENERATIONS} generations and {MAX_WORK} of work"
            )
        nodes = -(-epoch.work // rows)
        return Write(
            Space.BUDGET, self.layouts.budget.pack(generations=epoch.generations, nodes=nodes)
        )

    def score(self, summary: bytes, rules: Rules) -> float:
        return self._score(self.layouts.summary.unpack(summary)["score"], rules)

    def report(self, raw: bytes, rules: Rules, constants: tuple[float, ...], rows: int) -> Report:
        summary, coding = self.layouts.summary, self._gene_codes(rules.grid)
        score, generations, evaluations, nodes, output = summary.unpack(raw).values()
        codes = np.frombuffer(raw, self._node, offset=summary.bytes) >> self._shifts & self._masks
        genes = coding.values[coding.table + np.concatenate([*codes, [output]])]
        counts = generations, evaluations, nodes * rows
        return Report(Program(genes, constants), self._score(score, rules), *counts)

    def _score(self, word: float, rules: Rules) -> float:
        return word / self._format.one - rules.zero(self._format)

    def _integers(self, space: Space, words: NDArray[np.int64], column: int) -> Write:
        """The core extends an item's sign, so a column takes the bytes that its largest needs."""
        size = whole_bytes(int((words ^ words >> 63).max(initial=0)).bit_length() + 1)
        return Write(space, _little_endian(words, size), size, column * self._config.pool_rows)

    def _read(self, space: Space, count: int, lane: int) -> bytes:
        return self.layouts.command.pack(
            space=space, item_bytes=0, address=0, last=count - 1, lanes=1 << lane
        )

    def _find_gene_codes(self, grid: Grid) -> GeneCodes:
        constant, node = 1 << self.layouts.index_bits - 1, 1 << self.layouts.index_bits
        starts = {0: grid.inputs, constant: grid.constants, node: grid.nodes}
        sources = [start + index for start, count in starts.items() for index in range(count)]
        codes, values = np.zeros((2, 256), np.int64), np.zeros((2, 256), np.int16)
        for half, used in enumerate((grid.opcodes.tolist(), sources)):
            codes[half, : len(used)] = used
            values[half, used] = np.arange(len(used))
        table = np.where(np.arange(len(grid.choices)) < grid.nodes, 0, 256)
        return GeneCodes(table, codes.ravel(), values.ravel())


def _little_endian(integers: NDArray[np.int64], size: int) -> bytes:
    return np.ascontiguousarray(integers, "<i8").view(np.uint8).reshape(-1, 8)[:, :size].tobytes()


def _check(rules: Rules) -> None:
    for name, bits in ("offspring", OFFSPRING_BITS), ("mutations", MUTATIONS_BITS):
        if not 1 <= (count := getattr(rules, name)) < 2**bits:
            raise InputError(f"the core takes 1 to {2**bits - 1} {name}, not {count}")
    if len(set(rules.grid.functions)) < len(rules.grid.functions):
        raise InputError("the core takes each function only once")
    if not all(value >= 0 for value in (rules.tolerance, rules.node_cost, rules.max_active or 0)):
        raise InputError("the core takes no negative tolerance, node cost or limit of size")
