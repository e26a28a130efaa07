"""Holds the rows, fetches each instruction's operands, and computes it."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.commands import Kind, Space
from cocgp_hdl.lane.shapes import MARKS, TILE, TILE_BITS, Shapes
from cocgp_hdl.registers import BlockRam, LutRam, delay, register
from cocgp_hdl.units.alu import Alu

OPERANDS = 5  # the stage at which operands reach the ALU; an issue is stage 0


class Evaluator(wiring.Component):
    """Takes an `issue` on any clock, and never stalls.

    Each issue comes out as an `output` beside its row's `target`, and with its `marks`. The host
    fills the memories through `access`, between epochs.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self._word = signed(shapes.config.format.width)
        super().__init__(
            {
                "access": In(shapes.access),
                "valid": In(1),
                "issue": In(shapes.issue),
                "marks": Out(MARKS),
                "output": Out(self._word),
                "target": Out(self._word),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shapes, config, access = self._shapes, self._shapes.config, self.access
        m.submodules.alu = alu = Alu(config.format)
        result_stage = OPERANDS + alu.latency
        assert result_stage <= TILE, "a result must be stored before the next node reads it"

        issue = [self.issue]
        for _ in range(OPERANDS - 1):
            issue.append(delay(m, issue[-1]))
        first_valid = delay(m, self.valid, reset=True)
        finished = delay(m, first_valid, result_stage - 1, reset=True)

        subset = BlockRam(m, "subset", shapes.row_bits, config.subset_rows)
        subset.write(access.address, access.data, access.spaces[Space.SUBSET])
        pool_row = subset.read(issue[0].row)

        # The target is fetched early enough to meet the result.
        wait = result_stage - BlockRam.LATENCY - 2
        target_row, node, marks = self._trail(
            m, wait, pool_row, issue[2].instruction.node, issue[2].marks
        )
        targets = BlockRam(m, "targets", self._word, config.pool_rows)
        targets.write(access.address, access.data, access.spaces[Space.TARGET])
        node, marks = (delay(m, value, BlockRam.LATENCY) for value in (node, marks))

        # Each source gives zero unless it is the one wanted: a register's reset costs no logic.
        sources = (
            self._inputs(m, issue, pool_row),
            self._constants(m, issue),
            self._nodes(m, issue, first_valid, finished, node, alu.result),
        )
        for port, (from_input, from_constant, from_node) in zip(
            (alu.a, alu.b), zip(*sources, strict=True), strict=True
        ):
            m.d.comb += port.eq(delay(m, from_input | from_constant | from_node))
        m.d.comb += [
            alu.op.eq(delay(m, issue[4].instruction.genes.op)),
            self.output.eq(alu.result),
            self.target.eq(targets.read(target_row)),
            self.marks.eq(Mux(finished, marks, 0)),
        ]
        return m

    def _inputs(self, m: Module, issue: list[Value], pool_row: Value) -> tuple[Value, Value]:
        config, access = self._shapes.config, self.access
        pool = BlockRam(m, "pool", self._word, config.inputs * config.pool_rows)
        genes, loading = issue[2].instruction.genes, access.spaces[Space.INPUTS]
        # The first operand's port also does the writing, as a block RAM has only two.
        shared = Signal(range(config.inputs * config.pool_rows))
        m.d.comb += shared.eq(Mux(loading, access.address, Cat(pool_row, genes.first.index)))
        pool.write(shared, access.data, loading)
        first, second = (delay(m, source.kind == Kind.INPUT) for source in _sources(issue[2]))
        return pool.read(shared, first), pool.read(Cat(pool_row, genes.second.index), second)

    def _constants(self, m: Module, issue: list[Value]) -> tuple[Value, Value]:
        """One port reads both as an instruction starts, and registers keep them for its tile."""
        access = self.access
        constants = LutRam(m, "constants", self._word, self._shapes.config.constants)
        constants.write(access.address, access.data, access.spaces[Space.CONSTANTS])
        starts = issue[1].row[:TILE_BITS] == 0
        first, second = _sources(issue[1])
        word = constants.peek(delay(m, Mux(starts, first.index, second.index)))
        capture = delay(m, starts, 2)
        kept = register(self._word), register(self._word)
        for constant, value, source in zip(
            kept, (delay(m, word), word), _sources(issue[3]), strict=True
        ):
            with m.If(source.kind != Kind.CONSTANT):
                m.d.sync += constant.eq(0)
            with m.Elif(capture):
                m.d.sync += constant.eq(value)
        return kept

    def _nodes(
        self,
        m: Module,
        issue: list[Value],
        first_valid: Value,
        finished: Value,
        node: Value,
        result: Value,
    ) -> tuple[Value, Value]:
        """Even and odd rows have a bank each. The second operand is read a clock after the first,
        when the next row's first is in the other bank, so one read port a bank serves both."""
        slot = Signal(TILE_BITS)
        m.d.sync += slot.eq(slot + finished)
        first = Cat(issue[0].row[1:TILE_BITS], _sources(issue[0])[0].index)
        second = Cat(issue[1].row[1:TILE_BITS], _sources(issue[1])[1].index)
        words = []
        for parity in (0, 1):
            bank = BlockRam(m, f"bank{parity}", self._word, self._shapes.config.nodes * TILE // 2)
            bank.write(Cat(slot[1:], node), result, finished & (slot[0] == parity))
            wants_second = first_valid & (issue[1].row[0] == parity)
            words.append(bank.read(delay(m, Mux(wants_second, second, first))))

        def operand(stage: int, which: int) -> Value:
            wanted = delay(m, _sources(issue[stage - 1])[which].kind == Kind.NODE)
            return Mux(wanted, Mux(issue[stage].row[0], words[1], words[0]), 0)

        return delay(m, operand(3, 0)), operand(4, 1)

    def _trail(self, m: Module, clocks: int, *values: Value) -> list[Value]:
        """Delays values for as long as the ALU takes. A ring is smaller than registers."""
        entry = Cat(values)
        ring = LutRam(m, "trail", len(entry), TILE)
        head, behind = Signal(TILE_BITS, init=clocks - 1), Signal(TILE_BITS)
        m.d.sync += [head.eq(head + 1), behind.eq(behind + 1)]
        ring.write(head, entry, 1)
        delayed = [Signal(len(Value.cast(value))) for value in values]
        m.d.comb += Cat(delayed).eq(ring.read(behind))
        return delayed


def _sources(issue: Value) -> tuple[Value, Value]:
    return issue.instruction.genes.first, issue.instruction.genes.second
