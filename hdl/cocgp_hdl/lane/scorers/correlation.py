"""Scores a program by its weighted correlation with the target, whatever its scale and offset.

The ALU does the multiplying and takes the logs, in steps that follow the program's own nodes:

    WEIGH       q = output × weight
    MEAN        mean += q × weight          LESS_MEAN    squares −= mean²
    MATCH       match += q × target         LOG_SPREAD   spread = log squares
    SQUARE      squares += q × q            LESS_MATCH   squares −= match²
                                            LOG_LEFT     score = log squares − spread

The host sends the weight and the target as unit vectors at right angles, so that is log(1 − r²).
"""

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.lane.scorers.tally import TERM_LATENCY
from cocgp_hdl.lane.shapes import Shapes, Step
from cocgp_hdl.opcodes import BEST_CORRELATION
from cocgp_hdl.registers import delay, held, register

LOG_INTEGER_BITS = 6  # the log of any word lies within ±32


class Correlation(wiring.Component):
    """Adds up each `product` of the issue `multiplied`, and gives the `sums` that the step now
    `issued` reads. From the `output` of the issue `finished` it makes the program's one `term`."""

    def __init__(self, shapes: Shapes) -> None:
        self._format = shapes.config.format
        word = signed(self._format.width)
        super().__init__(
            {
                "issued": In(shapes.issue),
                "sums": Out(word).array(2),
                "multiplied": In(shapes.issue),
                "product": In(signed(2 * word.width)),
                "finished": In(shapes.issue),
                "output": In(word),
                "term": Out(self._format.fraction + LOG_INTEGER_BITS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        width, fraction = self._format.width, self._format.fraction
        burst = self.issued.burst
        clear = delay(m, (burst.step == Step.WEIGH) & (burst.job.tile == 0))
        product = delay(m, self.product)

        def total(bits: int, *steps: Step) -> Signal:
            added, value = delay(m, _counts(self.multiplied, *steps)), register(signed(bits))
            with m.If(clear):
                m.d.sync += value.eq(0)
            with m.Elif(added):
                m.d.sync += value.eq(value + product[:bits])
            return value

        mean, match = (total(width + fraction + 1, step) for step in (Step.MEAN, Step.MATCH))
        squares = total(2 * width, Step.SQUARE, Step.LESS_MEAN, Step.LESS_MATCH)

        # Flipping a negative sum's bits rounds it towards zero, so no square is overstated.
        takes_mean = delay(m, burst.step == Step.LESS_MEAN)
        takes_log = delay(m, burst.step.matches(Step.LOG_SPREAD, Step.LOG_LEFT))
        signed_sum = Mux(takes_mean, mean, match)
        flipped = signed_sum[fraction:][: width - 1] ^ delay(m, signed_sum[-1]).replicate(width - 1)
        size = delay(m, Mux(takes_log, 0, flipped))
        window = self._window(m, squares, delay(m, burst.step == Step.LOG_SPREAD), takes_log)
        m.d.comb += [self.sums[0].eq(window | size), self.sums[1].eq(delay(m, 0 - size))]

        log = Signal(signed(len(self.term)))
        m.d.comb += log.eq(self.output)
        spread = held(m, log, _counts(self.finished, Step.LOG_SPREAD))
        score = delay(m, delay(m, log - spread) + (BEST_CORRELATION << fraction))
        is_score = delay(m, _counts(self.finished, Step.LOG_LEFT), TERM_LATENCY - 1)
        m.d.comb += self.term.eq(delay(m, Mux(is_score & ~score[-1], score, 0)))
        return m

    def _window(self, m: Module, squares: Signal, choose: Value, wanted: Value) -> Value:
        """An odd word from the lowest of three places in `squares` at which the spread fits."""
        width = self._format.width
        step = -(-width // 2)
        low, middle, high = ((squares >> n * step)[:width] for n in range(3))
        past_low, past_middle = (
            held(m, squares[n * step + width - 1 :].any(), choose) for n in range(2)
        )
        lower = Mux(wanted & ~past_middle, Mux(past_low, middle, low), 0)
        return delay(m, lower) | delay(m, Mux(wanted & past_middle, high, 0)) | wanted


def _counts(issue: Signal, *steps: Step) -> Value:
    return issue.burst.valid & issue.counted & issue.burst.step.matches(*steps)
