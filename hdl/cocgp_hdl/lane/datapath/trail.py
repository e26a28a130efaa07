"""Follows each issue down the pipeline."""

from amaranth import Module, Signal, Value

from cocgp_hdl.lane.shapes import TILE
from cocgp_hdl.registers import delay, register


class Trail:
    """A burst changes only once a tile, so one register delays it by up to a tile's clocks."""

    def __init__(self, m: Module, issue: Signal) -> None:
        self._m, self._issues, self._counted = m, {0: issue}, [issue.counted]
        self._rows: list[Value] = [issue.row]

    def at(self, stage: int) -> Signal:
        """The issue of `stage` clocks ago. Call it outside any `m.If`."""
        if stage not in self._issues:
            m, ticks = self._m, self._issues[0].ticks
            earlier = self.at((stage - 1) // TILE * TILE).burst
            burst, valid = register(earlier.shape()), Signal()
            with m.If(ticks[(stage - 1) % TILE]):
                m.d.sync += [burst.eq(earlier), valid.eq(earlier.valid)]
            for line, length in (self._counted, stage), (self._rows, stage % TILE):
                while len(line) <= length:
                    line.append(delay(m, line[-1]))
            issue = self._issues[stage] = Signal.like(self._issues[0], name=f"issue{stage}")
            m.d.comb += [
                issue.burst.eq(burst),
                issue.burst.valid.eq(valid),
                issue.ticks.eq(ticks.rotate_right(stage % TILE)),
                issue.row.eq(self._rows[stage % TILE]),
                issue.counted.eq(self._counted[stage]),
            ]
        return self._issues[stage]
