"""Sums a program's errors, or counts its misses, and adds the cost of its nodes."""

from amaranth import Module, Mux, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.lane.shapes import MARKS, Shapes
from cocgp_hdl.registers import delay, register


class Scorer(wiring.Component):
    """Takes the evaluator's results. A program's `score` is valid for the one clock of `done`."""

    def __init__(self, shapes: Shapes) -> None:
        self._format = shapes.config.format
        word = signed(self._format.width)
        super().__init__(
            {
                "rules": In(shapes.rules),
                "marks": In(MARKS),
                "output": In(word),
                "target": In(word),
                "done": Out(1),
                "score": Out(shapes.score_bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rules, width = self.rules, self._format.width
        marks = [self.marks]
        for _ in range(4):
            marks.append(delay(m, marks[-1], reset=True))

        difference = delay(m, self.output - self.target)
        negative = difference[-1]
        error = delay(m, ((difference[:width] ^ negative.replicate(width)) + negative)[:width])
        miss = delay(m, error >= rules.tolerance) << self._format.fraction

        # The output node's slots all carry errors, so each node's cost goes in just before its
        # first slot, and the first node's is what the sum starts from.
        costs = delay(m, marks[1].charged & ~marks[1].opening)
        sums, counts = (delay(m, marks[2].scored & (rules.count_misses == flag)) for flag in (0, 1))
        term = delay(
            m,
            Mux(sums, delay(m, error), 0) | Mux(counts, miss, 0) | Mux(costs, rules.node_cost, 0),
        )
        total = register(len(self.score))
        start = Mux(marks[4].charged, rules.node_cost, 0)
        m.d.sync += [
            total.eq(Mux(marks[4].opening, start, total) + term),
            self.done.eq(marks[4].closing),
        ]
        m.d.comb += self.score.eq(total)
        return m
