"""Holds the rows, fetches each instruction's operands, and computes it."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.commands import Space
from cocgp_hdl.lane.datapath.trail import Trail
from cocgp_hdl.lane.shapes import TILE, TURNS, Kind, Shapes, Step
from cocgp_hdl.registers import BlockRam, LutRam, delay, register
from cocgp_hdl.units.alu import Alu

OPERANDS = 5  # the stage at which operands reach the ALU; an issue is stage 0


class Evaluator(wiring.Component):
    """Takes an `issue` on every clock, and never stalls.

    Its `output` comes at `result_stage`, beside its row's `target` unless the lane `correlates`.
    A multiplication's unrounded `product` comes at `product_stage`. `sums` are the operands of the
    kind SUM. The host fills the memories through `access`, between epochs.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, self._alu = shapes, Alu(shapes.config.format)
        self._word = signed(shapes.config.format.width)
        self.product_stage = OPERANDS + self._alu.product_latency
        self.result_stage = OPERANDS + self._alu.latency
        assert self.result_stage <= TURNS * TILE, "a result is stored before its job's next turn"
        super().__init__(
            {
                "access": In(shapes.access),
                "correlates": In(1),
                "issue": In(shapes.issue),
                "sums": In(self._word).array(2),
                "product": Out(self._alu.product.shape()),
                "output": Out(self._word),
                "target": Out(self._word),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, access, trail = self._shapes.config, self.access, Trail(m, self.issue)
        m.submodules.alu = alu = self._alu

        # One port also does the writing, as a block RAM has only two.
        subset = BlockRam(m, "subset", self._shapes.row_bits, config.subset_rows)
        pool_row = subset.read(_row(trail.at(0)))
        loading, shared = access.spaces[Space.SUBSET], Signal(self._shapes.row)
        late = trail.at(self.result_stage - 2 * BlockRam.LATENCY)
        m.d.comb += shared.eq(Mux(loading, access.address, _row(late)))
        subset.write(shared, access.data, loading)

        targets = BlockRam(m, "targets", self._word, 2 * config.pool_rows)
        targets.write(access.address, access.data, access.spaces[Space.TARGET])
        operand_address = Cat(pool_row, delay(m, trail.at(1).burst.step != Step.MATCH))
        target = targets.fetch(Mux(self.correlates, operand_address, subset.read(shared)))

        # Each source gives zero unless it is the one wanted: a register's reset costs no logic.
        first, second = _wanted(m, trail, Kind.SUM)[0], _wanted(m, trail, Kind.TARGET)[1]
        sources = (
            self._inputs(m, trail, pool_row),
            self._constants(m, trail),
            self._results(m, trail),
            (delay(m, Mux(first, self.sums[0], 0)), delay(m, Mux(second, target, 0))),
        )
        for port, (a, b, c, d) in zip((alu.a, alu.b), zip(*sources, strict=True), strict=True):
            m.d.comb += port.eq(delay(m, a | b | c | d))
        m.d.comb += [
            alu.op.eq(trail.at(OPERANDS).burst.op),
            self.product.eq(alu.product),
            self.output.eq(alu.result),
            self.target.eq(delay(m, target)),
        ]
        return m

    def _inputs(self, m: Module, trail: Trail, pool_row: Value) -> tuple[Value, Value]:
        config, access = self._shapes.config, self.access
        pool = BlockRam(m, "pool", self._word, config.inputs * config.pool_rows)
        burst, loading = trail.at(2).burst, access.spaces[Space.INPUTS]
        shared = Signal(range(config.inputs * config.pool_rows))
        m.d.comb += shared.eq(Mux(loading, access.address, Cat(pool_row, burst.first.index)))
        pool.write(shared, access.data, loading)
        first, second = _wanted(m, trail, Kind.INPUT)
        return pool.read(shared, first), pool.read(Cat(pool_row, burst.second.index), second)

    def _constants(self, m: Module, trail: Trail) -> tuple[Value, Value]:
        """One port reads both as a burst starts, and registers keep them for its tile. The second
        register serves the second sum too."""
        access, issue = self.access, trail.at(1)
        constants = LutRam(m, "constants", self._word, self._shapes.config.constants)
        constants.write(access.address, access.data, access.spaces[Space.CONSTANTS])
        index = Mux(issue.ticks[0], issue.burst.first.index, issue.burst.second.index)
        word = constants.peek(delay(m, index))
        first, second = _wanted(m, trail, Kind.CONSTANT)
        is_sum = _wanted(m, trail, Kind.SUM)[1]
        kept = register(self._word), register(self._word)
        values = delay(m, word), Mux(is_sum, self.sums[1], word)
        for constant, value, wanted in zip(kept, values, (first, second | is_sum), strict=True):
            with m.If(~wanted):
                m.d.sync += constant.eq(0)
            with m.Elif(issue.ticks[2]):
                m.d.sync += constant.eq(value)
        return kept

    def _results(self, m: Module, trail: Trail) -> tuple[Value, Value]:
        """Even and odd rows have a bank each. The second operand is read a clock after the first,
        when the next row's first is in the other bank, so one read port a bank serves both."""
        now, before, done = trail.at(0), trail.at(1), trail.at(self.result_stage)
        first = Cat(now.row[1:], now.burst.first.index)
        second = Cat(before.row[1:], before.burst.second.index)
        stored = done.burst.valid & done.burst.stored
        words = []
        for parity in (0, 1):
            bank = BlockRam(m, f"bank{parity}", self._word, 2**self._shapes.result_bits * TILE // 2)
            address = Cat(done.row[1:], done.burst.destination)
            bank.write(address, self._alu.result, stored & (done.row[0] == parity))
            words.append(bank.read(delay(m, Mux(now.row[0] == parity, first, second))))

        def operand(stage: int, wanted: Value) -> Value:
            return Mux(wanted, Mux(trail.at(stage).row[0], words[1], words[0]), 0)

        wants_first, wants_second = _wanted(m, trail, Kind.RESULT)
        return delay(m, operand(3, wants_first)), operand(4, delay(m, wants_second))


def _row(issue: Signal) -> Value:
    return Cat(issue.row, issue.burst.job.tile)


def _wanted(m: Module, trail: Trail, kind: Kind) -> list[Signal]:
    """Whether each operand is of this kind, at stage 3."""
    burst = trail.at(2).burst
    return [delay(m, operand.kind == kind) for operand in (burst.first, burst.second)]
