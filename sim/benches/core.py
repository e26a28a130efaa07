"""Runs the host's driver against the whole core, stalling both streams at random."""

import random
from collections import deque

import cocotb
from clocking import clocks, start
from cocotb.task import bridge, resume
from cocotb.triggers import FallingEdge, RisingEdge
from configs import SMALL as CONFIG
from scenarios import transcript

from cocgp.devices.core import Core
from cocgp.devices.software import Model

CLOCKS_A_SECOND = 400_000  # so that the driver's timeouts pass quickly
POLL_CLOCKS = 200


class StallingPipe:
    """The driver's pipe. The driver runs in a thread, and simulated time passes while it reads."""

    cycles, baud = None, 0

    def __init__(self, dut):
        self.dut, self.outgoing, self.incoming = dut, deque(), bytearray()
        cocotb.start_soon(self.feed())
        cocotb.start_soon(self.drain())

    async def stall(self):
        if count := random.choices([0, 1, 7, 300], [70, 20, 9.5, 0.5])[0]:
            await clocks(count)

    async def feed(self):
        dut = self.dut
        while True:
            await clocks(POLL_CLOCKS)
            while self.outgoing:
                dut.rx__valid.value, dut.rx__payload.value = 1, self.outgoing.popleft()
                for _ in range(4):
                    ready = dut.rx__ready.value
                    await FallingEdge(dut.clk)
                    if ready:
                        break
                assert ready, "the core kept a byte waiting, which a UART would lose"
                dut.rx__valid.value, dut.rx__payload.value = 0, random.randrange(256)
                await self.stall()

    async def drain(self):
        dut = self.dut
        while True:
            if not dut.tx__valid.value:
                await RisingEdge(dut.tx__valid)
                await FallingEdge(dut.clk)
            byte = int(dut.tx__payload.value)
            await self.stall()
            assert dut.tx__valid.value and dut.tx__payload.value == byte, "a stalled byte changed"
            self.incoming.append(byte)
            dut.tx__ready.value = 1
            await FallingEdge(dut.clk)
            dut.tx__ready.value = 0

    def write(self, data):
        self.outgoing += data

    @resume
    async def read(self, count, timeout):
        for _ in range(round(timeout * CLOCKS_A_SECOND / POLL_CLOCKS)):
            if len(self.incoming) >= count:
                break
            await clocks(POLL_CLOCKS)
        data, self.incoming = bytes(self.incoming[:count]), self.incoming[count:]
        return data

    def close(self):
        pass


@cocotb.test(timeout_time=20, timeout_unit="ms")
async def epochs_equal_the_model_whatever_the_stalls(dut):
    dut.rx__valid.value, dut.tx__ready.value = 0, 0
    await start(dut)
    await clocks(100)
    assert not dut.tx__valid.value and not dut.busy.value

    core = await bridge(Core)(StallingPipe(dut))
    assert core.config == CONFIG
    for seed in range(2):
        work = {"seed": seed, "work": 3000, "rows": CONFIG.pool_rows}
        assert await bridge(transcript)(core, **work) == transcript(Model(CONFIG), **work)
    assert core.link.recoveries == 0
