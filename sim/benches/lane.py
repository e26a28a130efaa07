"""Drives one lane's bus, with no link in between, and compares it with the golden model."""

import cocotb
import numpy as np
from clocking import clocks, start
from cocotb.triggers import FallingEdge
from configs import LARGE as CONFIG
from scenarios import plain, random_program, random_rules, random_subset, random_values

from cocgp.cgp.evolve import lane_seed
from cocgp.devices import Epoch, Target
from cocgp.devices.encoding import START, Encoding
from cocgp.devices.software import Model
from cocgp_hdl.commands import Space
from cocgp_hdl.lane.shapes import Shapes

ENCODING, SHAPES = Encoding(CONFIG), Shapes(CONFIG)
OFFSETS = {name: field.offset for name, field in SHAPES.bus}
ROWS = 24


class Bus:
    def __init__(self, dut):
        self.dut = dut

    async def reset(self):
        self.dut.left.value = 0
        await start(self.dut)

    async def step(self, **fields):
        """Holds these fields on the left for one clock."""
        self.dut.left.value = sum(value << OFFSETS[name] for name, value in fields.items())
        await FallingEdge(self.dut.clk)

    @property
    def right(self):
        return SHAPES.bus.from_bits(self.dut.right.value.to_unsigned())

    async def write(self, *writes, lanes=1):
        for space, items, size, address in writes:
            for index in range(len(items) // size):
                item = int.from_bytes(items[index * size :][:size], "little", signed=True)
                data = item % 2**SHAPES.data_bits
                await self.step(space=space, address=address + index, data=data, lanes=lanes)
        await self.step()

    async def read(self, space, count):
        replies = bytearray()
        for address in range(count + 8):
            await self.step(space=space, address=address, lanes=int(address < count))
            if (right := self.right).replying:
                replies.append(right.reply)
        return bytes(replies)

    async def run(self, epoch):
        await self.write(
            ENCODING.seed(lane_seed(epoch.seed, 0)), ENCODING.budget(epoch, self.rows), START
        )
        await self.step()
        while self.right.busy:
            await clocks(100)
        return await self.read(Space.READ_SUMMARY, SHAPES.summary.bytes)

    async def load(self, model, rng):
        """Gives the lane and the model the same random rules and rows."""
        rules = random_rules(rng, model.limits)
        target, *columns = random_values(rng, CONFIG.format, (1 + rules.grid.inputs, ROWS))
        subset = random_subset(rng, ROWS, CONFIG.subset_rows)
        self.rows = len(subset)
        model.set_rules(rules)
        model.load_inputs(np.array(columns))
        model.load_target(Target(target))
        model.push_subset(subset)
        await self.write(
            *ENCODING.rules(rules),
            *(ENCODING.words(Space.INPUTS, column, at) for at, column in enumerate(columns)),
            *ENCODING.target(Target(target), rules.loss, subset),
            ENCODING.subset(subset),
        )
        return rules

    async def set_parent(self, grid, program, lanes=1):
        constants = ENCODING.words(Space.CONSTANTS, program.constants)
        await self.write(constants, *ENCODING.genes(grid, program.genes), lanes=lanes)


@cocotb.test(timeout_time=5, timeout_unit="ms")
async def random_programs_and_chains_score_as_in_the_model(dut):
    bus, model, rng = Bus(dut), Model(CONFIG), np.random.default_rng(1)
    await bus.reset()
    for _ in range(16):
        grid = (rules := await bus.load(model, rng)).grid
        for _ in range(3):
            program = random_program(rng, grid, CONFIG.format)
            await bus.set_parent(grid, program)
            await bus.set_parent(grid, random_program(rng, grid, CONFIG.format), lanes=0)
            assert [ENCODING.score(await bus.run(Epoch(0, 0)), rules)] == model.score([program])


@cocotb.test(timeout_time=10, timeout_unit="ms")
async def epochs_equal_the_model_even_after_an_abort(dut):
    bus, model, rng = Bus(dut), Model(CONFIG), np.random.default_rng(2)
    await bus.reset()
    for seed in range(8):
        grid = (rules := await bus.load(model, rng)).grid
        parent = random_program(rng, grid, CONFIG.format)
        await bus.set_parent(grid, parent)
        await bus.write(ENCODING.seed(1), ENCODING.budget(Epoch(0, 1000), 1), START)
        await clocks(int(rng.integers(1, 1000)))
        await bus.step()
        for _ in range(2):  # the dispatcher's abort is far longer
            await bus.step(abort=1)

        await bus.set_parent(grid, parent)
        model.set_parent(parent)
        epoch = Epoch(seed, generations=8, work=10_000)
        raw = await bus.run(epoch)
        raw += await bus.read(Space.READ_GENES, grid.nodes * SHAPES.node_bytes)
        (expected,) = model.run_epoch(epoch)
        assert plain(ENCODING.report(raw, rules, parent.constants, bus.rows)) == plain(expected)
