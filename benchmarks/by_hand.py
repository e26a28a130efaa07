"""What an engineer would build by hand, to set exported circuits against: a table of equal straight
segments for one input, and CORDIC for an angle or a magnitude. Each has its narrowest words."""

import itertools
from typing import NamedTuple

import numpy as np


def signed_bits(values):
    return int(np.abs(values).max()).bit_length() + 1


class LineTable(NamedTuple):
    """The result is bases[i] + (slopes[i] · offset >> offset_bits), in segment i."""

    bases: list[int]
    slopes: list[int]
    offset_bits: int

    def verilog(self):
        low, index = self.offset_bits, (len(self.bases) - 1).bit_length()
        base, slope = signed_bits(self.bases), signed_bits(self.slopes)
        entries = "\n".join(
            f"      {place}: begin base <= {pair[0]}; slope <= {pair[1]}; end"
            for place, pair in enumerate(zip(self.bases, self.slopes, strict=True))
        )
        return f"""module formula(
  input clk, input [{index + low - 1}:0] x, output reg signed [{base}:0] result
);
  reg signed [{base - 1}:0] base, late_base;
  reg signed [{slope - 1}:0] slope;
  reg signed [{low}:0] offset;
  reg signed [{slope + low}:0] rise;
  always @(posedge clk) begin
    case (x >> {low})
{entries}
    endcase
    offset <= x % {1 << low};
    rise <= slope * offset;
    late_base <= base;
    result <= late_base + (rise >>> {low});
  end
endmodule
"""

    def c(self):
        def array(name, values):
            signed = min(values) < 0
            bits = next(size for size in (8, 16, 32) if signed_bits(values) - (not signed) <= size)
            numbers = ", ".join(map(str, values))
            return f"static const {'u' * (not signed)}int{bits}_t {name}[] = {{{numbers}}};"

        return f"""#include <stdint.h>
{array("bases", self.bases)}
{array("slopes", self.slopes)}
int32_t formula_fixed(int32_t x)
{{
    const int32_t i = x >> {self.offset_bits}, offset = x & {(1 << self.offset_bits) - 1};
    return bases[i] + (slopes[i] * offset >> {self.offset_bits});
}}
"""


def line_tables(targets, error):
    """Those that meet the error, the shortest first, for a target at each of 2^n inputs."""
    for offset_bits in reversed(range(1, len(targets).bit_length() - 1)):
        lines, offsets = targets.reshape(-1, 1 << offset_bits), np.arange(1 << offset_bits)
        chords = (lines[:, -1] - lines[:, 0]) * len(offsets) / offsets[-1]
        for guard in range(7):
            step = 2.0 ** (np.floor(np.log2(2 * error)) - guard)
            slopes = np.rint(chords / step).astype(int)
            gaps = lines / step - (np.outer(slopes, offsets) >> offset_bits)
            bases = np.rint((gaps.min(1) + gaps.max(1)) / 2).astype(int)
            if step * np.abs(gaps.T - bases).max() <= error:
                yield LineTable(bases.tolist(), slopes.tolist(), offset_bits)
                break


class Cordic:
    """Turns (x, y), both positive, onto the x axis, with a register after each turn.

    For an angle, small inputs are first shifted up together. A magnitude ends with the shifts and
    adds that undo the turns' gain. Each register is as wide as the given inputs make it.
    """

    def __init__(self, x, y, angle, turns, guard, result_bits):
        self.lines, self.latency = [], 0
        self.input_bits = bits = int(max(x.max(), y.max())).bit_length()
        self.step = 2.0**-result_bits
        self._stage(x=("in_x", x), y=("in_y", y), combinational=True)
        for places in (8, 4, 2, 1) if angle else ():
            small, test = (x | y) >> bits - places == 0, f"(@x | @y) < {1 << bits - places}"
            x, y = x << small * places, y << small * places
            self._stage(
                x=(f"{test} ? @x << {places} : @x", x), y=(f"{test} ? @y << {places} : @y", y)
            )
        x, y, z = (x + y) << guard, (y - x) << guard, np.full(len(x), round(45 / self.step))
        self._stage(x=(f"(@x + @y) <<< {guard}", x), y=(f"(@y - @x) <<< {guard}", y))
        angle_text = str(z[0])
        for turn in range(1, turns):
            below, size = -(y < 0).astype(int), round(np.degrees(np.arctan(2.0**-turn)) / self.step)
            x, y, z = (
                x + (y >> turn ^ below),
                y + (x >> turn ^ ~below),
                z + np.where(below, -size, size),
            )
            self._stage(
                x=(f"@x + (@y < 0 ? ~(@y >>> {turn}) : @y >>> {turn})", x),
                y=(f"@y + (@y < 0 ? @x >>> {turn} : ~(@x >>> {turn}))", y),
                z=(f"{angle_text} + (@y < 0 ? -{size} : {size})", z),
            )
            angle_text = "@z"
        if angle:
            self.words, self._result = z, f"z{self.latency}"
            return
        self.step = 2.0**-guard
        gain, total, text = np.prod(np.hypot(1, 2.0 ** -np.arange(turns))), 0, "0"
        missing = 1 / gain
        for _ in range(result_bits):
            sign, places = int(np.sign(missing)), -int(np.floor(np.log2(abs(missing) * 4 / 3)))
            missing, total = missing - sign * 2.0**-places, total + sign * (x >> places)
            self._stage(
                x=("@x", x), t=(f"{text} {'+' if sign > 0 else '-'} (@x >>> {places})", total)
            )
            text = "@t"
        self.words, self._result = total, f"t{self.latency}"

    def _stage(self, combinational=False, **signals):
        source = self.latency
        self.latency += not combinational
        for name, (text, values) in signals.items():
            for each in "xyzt":
                text = text.replace(f"@{each}", f"{each}{source}")
            bits = int(max(values.max(), ~values.min())).bit_length() + 1
            declared = f"signed [{bits - 1}:0] {name}{self.latency}"
            text = text.replace(f"y{source} < 0", f"y{source}[$bits(y{source}) - 1]")
            self.lines += [
                f"wire {declared} = {text};"
                if combinational
                else f"reg {declared}; always @(posedge clk) {name}{self.latency} <= {text};"
            ]

    def verilog(self):
        inputs = f"input clk, input [{self.input_bits - 1}:0] in_x, in_y"
        output = f"output [{signed_bits(self.words) - 1}:0] result"
        lines = [f"module formula({inputs}, {output});", *self.lines]
        return "\n".join([*lines, f"assign result = {self._result};", "endmodule\n"])


def cordic(x, y, targets, error, angle):
    """The one with the fewest turns, and then the fewest bits, that meets the error after its mean
    error is taken off."""
    some = np.r_[0 : len(x) : len(x) // 4999, np.flatnonzero(np.maximum(x, y) < 32)]
    for turns, guard, result_bits in itertools.product(range(4, 16), range(5), range(3, 9)):
        for rows in some, slice(None):
            design = Cordic(x[rows], y[rows], angle, turns, guard, result_bits)
            if np.ptp(design.words * design.step - targets[rows]) > 2 * error:
                break
        else:
            return design
    raise ValueError("no CORDIC meets the error")
