"""The UART against bits that are timed here, by a host whose baud rate is off."""

import os
import random

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge, RisingEdge, Timer

CLOCK_PS = 10_000
BIT_PS = CLOCK_PS * float(os.environ["CLOCKS_PER_BIT"])
MISMATCHES = [0.98, 1.0, 1.02]


async def start(dut):
    """Returns the list that received bytes are added to."""
    dut.rx.value = 1
    dut.send__valid.value = 0
    Clock(dut.clk, CLOCK_PS, "ps", impl="gpi").start()
    await wait(20)
    received = []

    async def collect():
        while True:
            await RisingEdge(dut.valid)
            await FallingEdge(dut.clk)
            received.append(int(dut.byte.value))

    cocotb.start_soon(collect())
    return received


async def wait(bits):
    await Timer(round(bits * BIT_PS), "ps")


async def drive(dut, byte, mismatch=1.0, stop=1):
    for level in [0, *(byte >> bit & 1 for bit in range(8)), stop]:
        dut.rx.value = level
        await wait(mismatch)


@cocotb.test()
@cocotb.parametrize(mismatch=MISMATCHES)
async def receives_every_byte(dut, mismatch):
    received = await start(dut)
    for byte in range(256):
        await drive(dut, byte, mismatch)
        if random.random() < 0.3:
            await wait(random.uniform(0.01, 2))
    await wait(2)
    assert received == list(range(256))


@cocotb.test()
async def ignores_a_glitch_and_a_break(dut):
    received = await start(dut)
    dut.rx.value = 0
    await wait(0.25)
    dut.rx.value = 1
    await wait(12)
    await drive(dut, 0x55, stop=0)
    await wait(35)
    dut.rx.value = 1
    await wait(1)
    await drive(dut, 0xA7)
    await wait(12)
    assert received == [0xA7]


@cocotb.test()
@cocotb.parametrize(mismatch=MISMATCHES)
async def sends_back_to_back(dut, mismatch):
    await start(dut)
    data = random.randbytes(40)

    async def offer():
        await RisingEdge(dut.clk)
        dut.send__valid.value = 1
        for byte in data:
            dut.send__payload.value = byte
            await RisingEdge(dut.clk)
            while not dut.send__ready.value:
                await RisingEdge(dut.clk)
        dut.send__valid.value = 0

    cocotb.start_soon(offer())
    starts = []
    for byte in data:
        await FallingEdge(dut.tx)
        starts.append(cocotb.simtime.get_sim_time("ps"))
        levels = []
        for bits in [0.5] + [1] * 9:
            await wait(bits * mismatch)
            levels.append(int(dut.tx.value))
        assert levels == [0, *(byte >> bit & 1 for bit in range(8)), 1]
    assert abs((starts[-1] - starts[0]) / (len(data) - 1) / (10 * BIT_PS) - 1) < 0.001
