import pkgutil

import pytest
from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from cocgp_boards import BOARDS
from cocgp_boards.uart import Receiver, Transmitter
from cocgp_sim.bench import run_bench

CLOCKS_PER_BIT = {
    pkgutil.resolve_name(board.platform)().default_clk_frequency / board.baud
    for board in BOARDS.values()
}


class Uart(wiring.Component):
    rx: In(1, init=1)
    tx: Out(1, init=1)
    send: In(stream.Signature(8))
    byte: Out(8)
    valid: Out(1)

    def __init__(self, clocks_per_bit):
        self.clocks_per_bit = clocks_per_bit
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        m.submodules.receiver = receiver = Receiver(self.clocks_per_bit)
        m.submodules.sender = sender = Transmitter(self.clocks_per_bit)
        m.d.comb += [receiver.pin.eq(self.rx), self.tx.eq(sender.pin)]
        wiring.connect(m, wiring.flipped(self.send), sender.data)
        m.d.comb += [self.byte.eq(receiver.byte), self.valid.eq(receiver.valid)]
        return m


@pytest.mark.parametrize("clocks_per_bit", sorted(CLOCKS_PER_BIT))
def test_uart(clocks_per_bit):
    run_bench(Uart(clocks_per_bit), "uart.py", {"CLOCKS_PER_BIT": str(clocks_per_bit)})
