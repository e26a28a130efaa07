"""Scores a row by its absolute error, or by whether that is a miss."""

from amaranth import Module, Mux, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.lane.scorers.tally import TERM_LATENCY
from cocgp_hdl.lane.shapes import Shapes
from cocgp_hdl.opcodes import Loss
from cocgp_hdl.registers import below, delay


class Errors(wiring.Component):
    """Gives the `term` for an `output` and its `target`, or zero if the row isn't `counted`."""

    def __init__(self, shapes: Shapes) -> None:
        self._format = shapes.config.format
        word = signed(self._format.width)
        super().__init__(
            {
                "rules": In(shapes.rules),
                "counted": In(1),
                "output": In(word),
                "target": In(word),
                "term": Out(self._format.width),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rules, width = self.rules, self._format.width
        difference = delay(m, self.output - self.target)
        negative = difference[-1]
        error = delay(m, ((difference[:width] ^ negative.replicate(width)) + negative)[:width])
        miss = delay(m, ~below(error, rules.tolerance)) << self._format.fraction

        counted = delay(m, self.counted, TERM_LATENCY - 1)
        sums, counts = (delay(m, counted & (rules.loss == x)) for x in (Loss.ABSOLUTE, Loss.HITS))
        m.d.comb += self.term.eq(Mux(sums, delay(m, error), 0) | Mux(counts, miss, 0))
        return m
