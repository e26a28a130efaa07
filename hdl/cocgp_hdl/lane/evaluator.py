"""Holds the rows, fetches each instruction's operands, and computes it."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.commands import Kind, Space
from cocgp_hdl.lane.shapes import TILE_BITS, Shapes
from cocgp_hdl.registers import BlockRam, LutRam, delay, register
from cocgp_hdl.units.alu import Alu

OPERANDS = 5  # the stage at which operands reach the ALU; an issue is stage 0


class Evaluator(wiring.Component):
    """Takes an `issue` on any clock, and never stalls.

    For each scored row it gives the program's `output` and the row's `target`, with `scored` high,
    and `closing` too at the last. The host fills its memories through `access`, between epochs.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self._word = signed(shapes.config.format.width)
        super().__init__(
            {
                "access": In(shapes.access),
                "valid": In(1),
                "issue": In(shapes.issue),
                "scored": Out(1),
                "closing": Out(1),
                "output": Out(self._word),
                "target": Out(self._word),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shapes, config, access = self._shapes, self._shapes.config, self.access
        m.submodules.alu = alu = Alu(config.format)
        result_stage = OPERANDS + alu.latency
        assert result_stage <= 2**TILE_BITS, "a result must be stored before the next node reads it"

        issue = [self.issue]
        for _ in range(OPERANDS - 1):
            issue.append(delay(m, issue[-1]))
        genes = [stage.instruction.genes for stage in issue]
        valid = [self.valid]
        for _ in range(result_stage):
            valid.append(delay(m, valid[-1], reset=True))

        subset = BlockRam(m, "subset", shapes.row_bits, config.subset_rows)
        subset.write(access.address, access.data, access.spaces[Space.SUBSET])
        pool_row = subset.read(issue[0].row)

        # The first operand's port also does the writing, as a block RAM has only two.
        pool = BlockRam(m, "pool", self._word, config.inputs * config.pool_rows)
        loading = access.spaces[Space.INPUTS]
        shared = Signal(range(config.inputs * config.pool_rows))
        m.d.comb += shared.eq(Mux(loading, access.address, Cat(pool_row, genes[2].first.index)))
        pool.write(shared, access.data, loading)
        inputs = pool.read(shared), pool.read(Cat(pool_row, genes[2].second.index))

        constants = LutRam(m, "constants", self._word, config.constants)
        constants.write(access.address, access.data, access.spaces[Space.CONSTANTS])

        # The target is fetched early enough to meet the result.
        trail, pool_row = self._trail(m, issue[2], pool_row, result_stage - BlockRam.LATENCY - 2)
        targets = BlockRam(m, "targets", self._word, config.pool_rows)
        targets.write(access.address, access.data, access.spaces[Space.TARGET])
        target = targets.read(pool_row)
        trail = delay(m, trail, BlockRam.LATENCY)

        # Even and odd rows have a bank each. The second operand is read a clock after the first,
        # when the next row's first is in the other bank, so one read port a bank serves both.
        banks = []
        for parity in (0, 1):
            bank = BlockRam(m, f"bank{parity}", self._word, config.nodes << TILE_BITS - 1)
            stored = valid[result_stage] & (trail.slot[0] == parity)
            bank.write(Cat(trail.slot[1:], trail.node), alu.result, stored)
            first = Cat(issue[0].row[1:TILE_BITS], genes[0].first.index)
            second = Cat(issue[1].row[1:TILE_BITS], genes[1].second.index)
            wants_second = valid[1] & (issue[1].row[0] == parity)
            banks.append(bank.read(delay(m, Mux(wants_second, second, first))))
        nodes = [Mux(issue[stage].row[0], banks[1], banks[0]) for stage in (3, 4)]
        nodes[0] = delay(m, nodes[0])

        for port, name, from_input, from_node in zip(
            (alu.a, alu.b), ("first", "second"), inputs, nodes, strict=True
        ):
            from_constant = constants.read(genes[3][name].index)
            operand = register(self._word, name)
            with m.Switch(genes[4][name].kind):
                for kind, word in zip(Kind, (from_input, from_constant, from_node, 0), strict=True):
                    with m.Case(kind):
                        m.d.sync += operand.eq(word)
            m.d.comb += port.eq(operand)

        m.d.comb += [
            alu.op.eq(delay(m, genes[4].op)),
            self.output.eq(alu.result),
            self.target.eq(target),
            self.scored.eq(valid[result_stage] & trail.scored),
            self.closing.eq(valid[result_stage] & trail.closing),
        ]
        return m

    def _trail(self, m: Module, issue: Value, row: Value, clocks: int) -> tuple[Value, Value]:
        """Delays what a result needs when it leaves the ALU. A ring is smaller than registers."""
        layout = data.StructLayout(
            {"slot": TILE_BITS, "node": self._shapes.node_bits, "scored": 1, "closing": 1}
        )
        entry = Signal(layout)
        m.d.comb += [
            entry.slot.eq(issue.row),
            entry.node.eq(issue.instruction.node),
            entry.scored.eq(issue.scored),
            entry.closing.eq(issue.closing),
        ]
        ring = LutRam(m, "trail", layout.size + len(row), 2**TILE_BITS)
        head, behind = Signal(TILE_BITS, init=clocks - 1), Signal(TILE_BITS)
        m.d.sync += [head.eq(head + 1), behind.eq(behind + 1)]
        ring.write(head, Cat(entry, row), 1)
        word = ring.read(behind)
        return layout(word[: layout.size]), word[layout.size :]
