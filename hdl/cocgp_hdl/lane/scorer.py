"""Sums a program's errors, or counts its misses, over the subset."""

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.lane.shapes import Shapes
from cocgp_hdl.registers import delay


class Scorer(wiring.Component):
    """Takes the evaluator's rows. A program's `loss` is valid for the one clock of `done`."""

    def __init__(self, shapes: Shapes) -> None:
        self._format = shapes.config.format
        word = signed(self._format.width)
        super().__init__(
            {
                "rules": In(shapes.rules),
                "scored": In(1),
                "closing": In(1),
                "output": In(word),
                "target": In(word),
                "done": Out(1),
                "loss": Out(shapes.score_bits - 1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        width = self._format.width
        difference = delay(m, self.output - self.target)
        negative = difference[-1]
        error = delay(m, ((difference[:width] ^ negative.replicate(width)) + negative)[:width])
        missed = delay(m, error >= self.rules.tolerance)

        term = Signal(width)
        loss = Mux(self.rules.count_misses, missed << self._format.fraction, delay(m, error))
        m.d.sync += term.eq(Mux(delay(m, self.scored, 3, reset=True), loss, 0))

        m.d.sync += [
            self.loss.eq(Mux(self.done, 0, self.loss) + term),
            self.done.eq(delay(m, self.closing, 4, reset=True)),
        ]
        return m
